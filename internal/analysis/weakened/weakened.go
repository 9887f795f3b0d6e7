// Package weakened finds the wekufe that a test killed before a change deleted or loosened it, and that no test kills now.
// It makes two runs: one of the base with only the edited tests, and one of the head with only what they killed.
package weakened

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/kalku/action/internal/diffscope"
	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/engine/discover"
	"github.com/kalku/action/internal/reni"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/timeouts"
)

// adviceSample bounds the run of the base when the findings do not gate. A wekufe that runs at start-up needs a load or build of its own.
var adviceSample = engine.Sample{Casts: 50, AtStartUp: 5}

var errTooSlow = errors.New(`it would take too long for advice; add "weakened" to score.fail_on to wait for it, or set run.weakened = false`)

// Find is the analysis.
func Find(ctx context.Context, pass engine.Pass) []engine.Findings {
	return Within(timeouts.LeastAdvice, timeouts.AdviceAlone)(ctx, pass)
}

// Within is the analysis with other bounds on advice. It gets a quarter of the whole run's time, and at least least.
// Where there was nothing else to measure, it gets alone.
func Within(least, alone time.Duration) engine.Analysis {
	return func(ctx context.Context, pass engine.Pass) []engine.Findings {
		req := pass.Request
		if !req.Config.Run.Weakened || req.Only != "" || !req.Casts() {
			return nil
		}
		var reaching []string
		var spent, toStart time.Duration
		limit := alone
		for _, before := range pass.Before {
			if before.Err != nil || len(before.Errors) > 0 {
				return nil
			}
			reaching, spent = append(reaching, before.Reaching...), spent+time.Duration(before.Timing.Stages())*time.Millisecond
			toStart += time.Duration(before.Timing.Prepare+before.Timing.Baseline) * time.Millisecond
		}
		if slices.ContainsFunc(pass.Before, func(f engine.Findings) bool { return len(f.Wekufe) > 0 }) {
			limit = max(least, spent/3)
		} else {
			toStart = 0
		}
		c := check{pass: pass, gates: slices.Contains(req.Config.Score.FailOn, report.Weakened)}
		for i := range pass.Layout.Languages {
			known := &pass.Layout.Languages[i]
			c.edited = append(c.edited, slices.DeleteFunc(editedTests(req.Past, known.Tests, pass.Layout.Origin.Files), func(t editedTest) bool {
				return !discover.Within(t.File, pass.Scope.Dir) || pass.Layout.Skips(t.File, known)
			})...)
		}
		if !c.gates {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeoutCause(ctx, limit, errTooSlow)
			defer cancel()
			c.edited = dropTestsEditedWithCode(c.edited, reaching)
		}
		if len(c.edited) == 0 {
			return nil
		}
		if !c.gates && 2*toStart > limit {
			// A finding takes two runs, each as long to build and test as the head's was.
			c.unchecked(ctx, errTooSlow.Error())
		} else {
			c.run(ctx)
		}
		return []engine.Findings{c.findings}
	}
}

// check is the analysis of one change's edited tests.
type check struct {
	pass     engine.Pass
	gates    bool
	edited   []editedTest
	findings engine.Findings
}

func (c *check) run(ctx context.Context) {
	req := c.pass.Request
	if req.Past.TooLarge {
		c.unchecked(ctx, fmt.Sprintf("the base's versions of the changed files hold more than %d MiB; split the change", diffscope.MaxDiffBytes>>20))
		return
	}
	c.pass.Progress(engine.Progress{Message: "finding what " + report.Count(len(c.edited), "edited test", "edited tests") + " caught on the base"})
	base := c.measure(ctx, report.Scope{Kind: report.ScopeAll, Shard: req.Scope.Shard}, c.baseFilter())
	// A test that failed on the base caught nothing there, and mending it is no fault.
	base.FailingTests = nil
	c.noteGaps(ctx, "on the base", base)

	kills, files := map[string]report.Wekufe{}, []string{}
	for _, w := range base.Wekufe {
		if _, stillThere := slices.BinarySearch(c.pass.Layout.Origin.Files, w.File); stillThere && w.Outcome == report.Killed {
			w.WasKilledBy = whichIs(c.edited, *w.KilledBy).editOf(*w.KilledBy)
			kills[w.ID], files = w, append(files, w.File)
		}
	}
	if len(kills) == 0 || (ctx.Err() != nil && !base.Complete) {
		return
	}
	head := c.measure(ctx, report.Scope{Kind: report.ScopePaths, Paths: slices.Compact(slices.Sorted(slices.Values(files)))}, engine.Filter{
		Wekufe: func(w *report.Wekufe, line int) bool {
			// On a changed line it is the main run's.
			was, killed := kills[w.ID]
			return killed && was.Fingerprint == w.Fingerprint && !req.Changed[w.File].Overlap(line, line)
		},
	})
	c.noteGaps(ctx, "on the head", head)
	c.findings.Sources = map[string]string{}
	for _, w := range head.Wekufe {
		if slices.Contains([]report.Outcome{report.Survived, report.NoCoverage, report.Timeout, report.Crashed}, w.Outcome) {
			w.Weakened, w.WasKilledBy = true, kills[w.ID].WasKilledBy
			c.findings.Wekufe, c.findings.Sources[w.File] = append(c.findings.Wekufe, w), head.Sources[w.File]
		}
	}
}

// baseFilter makes a run that of the base, with the edited tests as its only judges.
func (c *check) baseFilter() engine.Filter {
	past := c.pass.Request.Past
	filter := engine.Filter{
		CacheKey: c.edited,
		Tests:    func(name string) bool { return whichIs(c.edited, name) != nil },
		Revise: func(origin *reni.Origin) {
			earlier := map[string]reni.File{}
			for file, was := range past.Files {
				earlier[file] = reni.File{Content: was.Content, Mode: map[bool]fs.FileMode{false: 0o644, true: 0o755}[was.Executable]}
			}
			origin.Rewind(past.Added, earlier)
		},
		// Advice keeps to the folder of a test that lies beside its code.
		Files: func(p *discover.Project, file string) bool {
			return slices.ContainsFunc(c.edited, func(t editedTest) bool {
				return (c.gates || !t.beside || path.Dir(file) == path.Dir(t.File)) && p.Language.Tests.IsTestFile(t.File) && p.Claims(t.File)
			})
		},
	}
	if !c.gates {
		filter.Sample = adviceSample
	}
	return filter
}

func (c *check) measure(ctx context.Context, scope report.Scope, filter engine.Filter) *report.Report {
	req := c.pass.Request
	req.Scope, req.Config.Foreign, req.Config.Score.Ratchet = scope, nil, false
	result := c.pass.Measure(ctx, req, filter)
	c.findings.Timing.Weakened += result.Timing.Stages()
	return result
}

func (c *check) noteGaps(ctx context.Context, where string, r *report.Report) {
	switch r.Conclude(); {
	case r.Complete:
	case errors.Is(context.Cause(ctx), errTooSlow):
		c.unchecked(ctx, errTooSlow.Error())
	default:
		c.unchecked(ctx, where+", "+strings.Join(slices.Concat(r.Incomplete, r.FailingTests), "; "))
	}
}

// unchecked makes the run incomplete only if weakened tests gate it.
func (c *check) unchecked(ctx context.Context, why string) {
	message := "not all edited tests could be checked for weakening: " + why
	if c.gates && (ctx.Err() == nil || !c.pass.Request.Config.Score.AllowPartial) {
		c.findings.Errors = append(c.findings.Errors, message)
	} else {
		c.findings.Warnings = append(c.findings.Warnings, message)
	}
}
