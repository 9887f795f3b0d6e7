package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/kalku/action/internal/diffscope"
	"github.com/kalku/action/internal/reni"
	"github.com/kalku/action/internal/report"
)

// As advice, the run on the base casts only so many wekufe. Those that run at start-up each need a load or build of their own.
const (
	mostAdvisoryCasts   = 50
	mostAdvisoryStartUp = 5
)

var errAdviceTooSlow = errors.New(`it took too long for advice; add "weakened" to score.fail_on to wait for it, or set run.weakened = false`)

// hindsight narrows the two side runs that find weakened tests. In any other run it is the zero value.
type hindsight struct {
	// judges, in the run on the base, are the only tests that count.
	judges []loosenedTest
	// sampled keeps that run to the most telling of their wekufe.
	sampled bool
	// kills, in the run on the head, are the only wekufe: what those tests killed, by id.
	kills map[string]report.Wekufe
}

func (h hindsight) onBase() bool { return h.judges != nil }

// findWeakened adds the wekufe that a test killed before the change deleted or loosened it, and that none kills now.
func (r *run) findWeakened(ctx context.Context, l *layout) {
	if !r.Config.Run.Weakened || r.Only != "" || r.PrepareOnly || len(r.report.Errors) > 0 {
		return
	}
	var loosened []loosenedTest
	for i := range l.languages {
		loosened = append(loosened, loosenedTests(r.Past, l.languages[i].Tests, l.origin.Files)...)
	}
	loosened = slices.DeleteFunc(loosened, func(t loosenedTest) bool { return !within(t.File, r.Dir) || l.shunnedFolder(t.File) != "" })
	if !r.gatesOnWeakened() {
		loosened = withoutFollowers(loosened, r.reaching)
	}
	if len(loosened) == 0 {
		return
	}
	if r.Past.TooLarge {
		r.unchecked(ctx, fmt.Sprintf("the base's versions of the changed files hold more than %d MiB; split the change", diffscope.MaxDiffBytes>>20))
		return
	}

	if !r.gatesOnWeakened() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, r.advicePatience(), errAdviceTooSlow)
		defer cancel()
	}
	r.tell(Progress{Message: "finding what " + report.Count(len(loosened), "edited test", "edited tests") + " caught on the base"})
	base := r.sideRun(ctx, "on the base", hindsight{judges: loosened, sampled: !r.gatesOnWeakened()}, report.Scope{Kind: report.ScopeAll, Shard: r.Scope.Shard})
	kills, scope := map[string]report.Wekufe{}, report.Scope{Kind: report.ScopePaths}
	for _, w := range base.Wekufe {
		if w.WasKilledBy != nil && has(l.origin.Files, w.File) {
			kills[w.ID], scope.Paths = w, append(scope.Paths, w.File)
		}
	}
	if len(kills) == 0 || (ctx.Err() != nil && !base.Complete) {
		return
	}
	scope.Paths = slices.Compact(slices.Sorted(slices.Values(scope.Paths)))
	head := r.sideRun(ctx, "on the head", hindsight{kills: kills}, scope)
	for _, w := range head.Wekufe {
		if slices.Contains([]report.Outcome{report.Survived, report.NoCoverage, report.Timeout, report.Crashed}, w.Outcome) {
			w.Weakened, w.WasKilledBy = true, kills[w.ID].WasKilledBy
			r.report.Wekufe = append(r.report.Wekufe, w)
			r.report.Sources[w.File] = head.Sources[w.File]
		}
	}
}

// sideRun has a workspace and a report of its own, so that advice can neither fail the run nor enter its score.
func (r *run) sideRun(ctx context.Context, where string, narrowed hindsight, scope report.Scope) *report.Report {
	side := newRun(r.Request, r.progress)
	side.session, side.hindsight, side.cast = &Session{languages: r.session.languages, once: true}, narrowed, r.cast
	side.Scope, side.Config.Foreign, side.Config.Run.Weakened, side.Config.Score.Ratchet = scope, nil, false, false
	if err := side.measure(ctx); err != nil {
		side.fail(ctx, err)
	}
	r.cast = side.cast
	r.report.Timing.Weakened += side.report.Timing.Stages()
	if side.onBase() {
		// A test that failed on the base caught nothing there, and mending it is no fault.
		side.report.FailingTests = nil
	}
	if side.report.Conclude(); !side.report.Complete && errors.Is(context.Cause(ctx), errAdviceTooSlow) {
		r.unchecked(ctx, errAdviceTooSlow.Error())
	} else if !side.report.Complete {
		r.unchecked(ctx, where+", "+strings.Join(slices.Concat(side.report.Incomplete, side.report.FailingTests), "; "))
	}
	return side.report
}

func (r *run) gatesOnWeakened() bool { return slices.Contains(r.Config.Score.FailOn, report.Weakened) }

// sample takes jobs that are in order. Those left out count as unreached, so that a rerun finds nothing left to cast.
func (h hindsight) sample(jobs []*job) (taken []*job) {
	startUp := 0
	for _, j := range jobs {
		if len(j.ran.tests) == 0 {
			startUp++
		}
		if h.sampled && (len(taken) == mostAdvisoryCasts || (len(j.ran.tests) == 0 && startUp > mostAdvisoryStartUp)) {
			j.wekufe.Outcome = report.NoCoverage
		} else {
			taken = append(taken, j)
		}
	}
	return taken
}

// unchecked makes the run incomplete only if weakened tests gate it.
func (r *run) unchecked(ctx context.Context, why string) {
	message := "not all edited tests could be checked for weakening: " + why
	if r.gatesOnWeakened() && (ctx.Err() == nil || !r.Config.Score.AllowPartial) {
		r.report.Errors = append(r.report.Errors, message)
	} else {
		r.warn("%s", message)
	}
}

func (req *Request) rewind(origin *reni.Origin) {
	earlier := map[string]reni.File{}
	for file, was := range req.Past.Files {
		earlier[file] = reni.File{Content: was.Content, Mode: map[bool]fs.FileMode{false: 0o644, true: 0o755}[was.Executable]}
	}
	origin.Rewind(req.Past.Added, earlier)
}

// concerns reports whether a test that counts may run a file. A sample keeps to the folder of a test that lies beside its code.
func (h hindsight) concerns(p *project, file string) bool {
	ending := p.language.Tests.Ending
	return !h.onBase() || slices.ContainsFunc(h.judges, func(t loosenedTest) bool {
		near := !h.sampled || !t.beside || path.Dir(file) == path.Dir(t.File)
		return near && ending != "" && strings.HasSuffix(t.File, ending) && p.claims(t.File)
	})
}

func (h hindsight) counts(t *test) bool {
	return !h.onBase() || whichIs(h.judges, t.Name) != nil
}

// revisits reports whether a site is a former kill. On a changed line it is the main run's.
func (r *run) revisits(j *job, line int) bool {
	was, killed := r.kills[j.wekufe.ID]
	return killed && was.Fingerprint == j.wekufe.Fingerprint && !r.Changed[j.site.File].Overlap(line, line)
}

// blame notes where the change edits the test that kills a wekufe on the base.
func (h hindsight) blame(w *report.Wekufe) {
	if w.Outcome != report.Killed || !h.onBase() {
		return
	}
	if t := whichIs(h.judges, *w.KilledBy); t != nil {
		w.WasKilledBy = &report.EditedTest{Test: *w.KilledBy, File: t.now, Line: t.line}
		if t.now == "" {
			w.WasKilledBy = &report.EditedTest{Test: *w.KilledBy, File: t.File}
		}
	}
}
