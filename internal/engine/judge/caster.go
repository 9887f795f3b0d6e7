package judge

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/kalku/action/internal/engine/coverage"
	"github.com/kalku/action/internal/engine/selection"
	"github.com/kalku/action/internal/process"
	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/internal/report"
)

// caster sends the casts and controls of one site to one worker.
type caster struct {
	worker  Worker
	site    protocol.Site
	history *history
	// slowPath is set once a cast has needed a build of its own. A control then takes that path too.
	slowPath bool
	trace    Trace
	// others are on together with site. counts asks how often each of them runs.
	others []protocol.Site
	counts bool
}

// reply is a worker's answer to a cast of the wekufe.
type reply struct {
	process.Result
	chosen selection.Selection
	limit  time.Duration
	// clean are the tests that had passed a control just before.
	clean testSet
}

func (c *caster) cast(ctx context.Context, chosen selection.Selection, limits selection.Limits) (r reply, err error) {
	r = reply{chosen: chosen, limit: limits.Time, clean: c.history.takeClean()}
	// Another worker's control may pass while this cast runs.
	defer c.history.takeClean()
	cast := protocol.Cast{Site: c.site, Tests: coverage.IDs(chosen.Tests), InOrder: chosen.InOrder, Loop: limits.Loop, Others: c.others, Count: c.counts}
	r.Result, err = c.worker.Cast(ctx, cast, limits.Time)
	if r.Status == protocol.Aborted && selection.RanAway(r.Result.Result) {
		r.Status = protocol.Looped
		r.Message = fmt.Sprintf("This code had run %d times when time ran out; the whole suite runs it %d times without the change.", r.Hits, r.UsualHits)
	}
	c.slowPath = c.slowPath || r.SlowPath
	c.trace.add(r)
	return r, err
}

func find(tests []*coverage.Test, id string) *coverage.Test {
	if i := slices.IndexFunc(tests, func(t *coverage.Test) bool { return t.ID == id }); i >= 0 {
		return tests[i]
	}
	return nil
}

// ranUpTo returns the tests that ran, with the one that ended the cast.
func (r reply) ranUpTo(last *coverage.Test) selection.Selection {
	asked := make(map[string]*coverage.Test, len(r.chosen.Tests))
	for _, test := range r.chosen.Tests {
		asked[test.ID] = test
	}
	ran := selection.Selection{InOrder: r.chosen.InOrder}
	for _, id := range append(slices.Clip(r.Ran), last.ID) {
		if test := asked[id]; test != nil {
			ran.Tests = append(ran.Tests, test)
			delete(asked, id)
		}
	}
	if ran.InOrder {
		coverage.InOrder(ran.Tests)
	}
	return ran
}

// controlKey stands for a selection of tests, and the path that a worker takes to run it.
type controlKey [sha256.Size]byte

// controlResult is how tests did with no wekufe.
type controlResult struct {
	// failed is a test that failed, hung, died or skipped itself, and hung says which.
	failed *coverage.Test
	hung   bool
	// teardown says that the tests passed and a check after them failed.
	teardown bool
	// ran is false for a result that was remembered.
	ran  bool
	took time.Duration
}

// control runs tests with no wekufe. Unless fresh is set, an earlier pass will do.
func (c *caster) control(ctx context.Context, chosen selection.Selection, fresh bool) (controlResult, error) {
	ids := coverage.IDs(chosen.Tests)
	key := controlKey(sha256.Sum256(fmt.Appendf(nil, "%t %t %q", c.slowPath, chosen.InOrder, ids)))
	if earlier, passed := c.history.passedControl(key); passed && !fresh {
		return earlier, nil
	}
	r, err := c.worker.Cast(ctx, protocol.Cast{Site: c.site, Tests: ids, InOrder: chosen.InOrder, Control: true}, selection.ControlLimits(chosen.Tests).Time)
	result := controlResult{teardown: r.Status == protocol.Failed && r.Teardown}
	switch {
	case err != nil:
		return controlResult{}, err
	case (r.Status == protocol.Passed || result.teardown) && len(r.Ran) > 0:
		for _, id := range r.Skipped {
			if test := find(chosen.Tests, id); test != nil {
				return controlResult{failed: test, ran: true}, nil
			}
		}
		c.history.notePassedControl(key, result, chosen.Tests)
		result.ran, result.took = true, r.Took
		return result, nil
	case !r.CompileTimedOut && slices.Contains([]protocol.Status{protocol.Failed, protocol.Crashed, protocol.Aborted, protocol.Looped}, r.Status):
		return controlResult{failed: cmp.Or(find(chosen.Tests, r.Test), chosen.Tests[len(ids)-1]), hung: r.Status == protocol.Aborted, ran: true}, nil
	}
	return controlResult{}, fmt.Errorf("with no change made, %s ran and ended as %s: %s", report.Count(len(r.Ran), "test", "tests"), r.Status, r.Message)
}
