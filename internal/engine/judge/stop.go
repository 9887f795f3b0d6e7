package judge

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/kalku/action/internal/engine/coverage"
	"github.com/kalku/action/internal/engine/selection"
	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/internal/report"
)

// checkStop is for a cast that hung or died. untried are the tests that may kill and had not passed before it.
func (t *trial) checkStop(ctx context.Context, r reply, untried []*coverage.Test) (finding, error) {
	if r.CompileTimedOut {
		return finding{Verdict: Verdict{Outcome: report.Timeout, Why: "Compiling the change did not end.", Momentary: true}}, nil
	}
	unfinished := slices.DeleteFunc(slices.Clone(r.chosen.Tests), func(test *coverage.Test) bool { return slices.Contains(r.Ran, test.ID) })
	named := find(r.chosen.Tests, r.Test)
	f := finding{Verdict: stopVerdict(r), blamed: named, evidence: r.chosen}
	if named == nil && len(unfinished) > 0 && (len(r.Ran) > 0 || len(unfinished) == 1) {
		f.blamed = unfinished[0]
	}
	if f.blamed != nil && !t.input.RunsWhole(f.blamed.Suite) {
		f.evidence = r.ranUpTo(f.blamed)
	}

	// A deadline gets its control in the second trial, where that also sets the time allowed.
	if r.Status != protocol.Aborted || (t.first != nil && !t.retriesTimeout()) {
		if _, doubt, err := t.soundControl(ctx, f.evidence, f.blamed == nil || !f.blamed.Hermetic); err != nil || doubt.then != goOn {
			return doubt, err
		}
	}
	if !t.searched {
		others := slices.DeleteFunc(untried, func(test *coverage.Test) bool {
			ended := test == f.blamed || (slices.Contains(r.chosen.Tests, test) && !slices.Contains(unfinished, test) && f.blamed != nil)
			return ended || (r.AtStart && test.Suite == cmp.Or(f.blamed, r.chosen.Tests[0]).Suite)
		})
		if found, err := t.findKiller(ctx, others); err != nil || found.then != goOn {
			return found, err
		}
		t.searched = true
	}

	if t.first == nil && r.Status != protocol.Looped && !r.OutOfMemory {
		f.then = tryAlone
		// The test that hung has a shorter deadline by itself, and other workers wait while it is tried again.
		if r.Status == protocol.Aborted && len(unfinished) > 0 {
			f.evidence = selection.Selection{Tests: []*coverage.Test{cmp.Or(f.blamed, unfinished[0])}}
		}
	}
	return f, nil
}

func stopVerdict(r reply) Verdict {
	switch r.Status {
	case protocol.Looped:
		return Verdict{Outcome: report.Timeout, Why: cmp.Or(r.Message, "A loop ran far longer than it does without the change.")}
	case protocol.Aborted:
		return Verdict{Outcome: report.Timeout, Why: fmt.Sprintf("The tests were still running after %v.", r.limit.Round(time.Millisecond)), Momentary: true}
	default:
		return Verdict{Outcome: report.Crashed, Why: r.Message}
	}
}

// findKiller casts tests one by one, so that a wekufe that fails one test and stops another is killed whichever ran first.
func (t *trial) findKiller(ctx context.Context, tests []*coverage.Test) (finding, error) {
	deadline := time.Now().Add(t.options.KillerSearch + selection.Slack*coverage.UsualTime(tests))
	neverStarts := map[*coverage.Suite]bool{}
	for i, test := range tests {
		if time.Now().After(deadline) {
			break
		}
		if neverStarts[test.Suite] || !t.input.RunsApart(test) {
			continue
		}
		r, err := t.cast(ctx, selection.Selection{Tests: tests[i : i+1]}, selection.SearchLimits(test, t.options.TimeoutFloor))
		if err != nil {
			return finding{}, err
		}
		if r.Status == protocol.Failed && !r.Teardown {
			return t.checkFailure(ctx, r)
		}
		neverStarts[test.Suite] = r.AtStart || r.CompileTimedOut
	}
	return finding{then: goOn}, nil
}
