package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/kalku/action/internal/engine/coverage"
	"github.com/kalku/action/internal/engine/judge"
	"github.com/kalku/action/internal/engine/plan"
	"github.com/kalku/action/internal/engine/verdictcache"
	"github.com/kalku/action/internal/engine/witness"
	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/timeouts"
)

// NamedTests is how many of the tests that reach a wekufe the report names.
const NamedTests = 10

// The waits that tests shorten.
var retryDelay, killerSearch, leastSearch = timeouts.RetryDelay, timeouts.KillerSearch, timeouts.LeastWitnessSearch

// judge gives each open job its outcome, and saves those that will hold.
func (p *project) judge(ctx context.Context, todo planned) (err error) {
	steady := true
	if p.workers.baseline == nil {
		if steady, err = p.buildAndBaseline(ctx, todo); err != nil {
			return err
		}
	}
	began, built := time.Now(), p.workers.baseline

	var toCast []*plan.Job
	reaching := map[string]bool{}
	for _, j := range todo.open {
		site := built[j.Wekufe.ID]
		j.Site.Key = site.key
		for _, test := range site.reach.Ran.Tests {
			reaching[test.Name] = true
		}
		if j.Wekufe = withCoverage(j.Wekufe, site.reach); j.Wekufe.Outcome != report.NotRun {
			todo.saved.Add(*j, site.reach, judge.Verdict{})
		} else if reused, ok := todo.saved.IfSameUnits(*j, site.reach); ok {
			j.Wekufe = reused
		} else {
			toCast = append(toCast, j)
		}
	}
	p.findings.Reaching = slices.AppendSeq(p.findings.Reaching, maps.Keys(reaching))

	plan.MostTellingFirst(toCast)
	toCast, left := p.run.filter.Sample.take(toCast, built)
	for _, j := range left {
		// Saved too, so that the same sample needs no build next time.
		todo.saved.Add(*j, coverage.Reach{}, judge.Verdict{})
		j.Wekufe.Cached = true
	}
	if limit := p.run.request.Limit; limit > 0 {
		toCast = toCast[:min(len(toCast), limit-*p.run.casts)]
	}
	*p.run.casts += len(toCast)

	results := p.cast(ctx, toCast, built, todo.saved)
	for i, verdict := range results.Verdicts {
		if j := toCast[i]; verdict.Outcome != "" {
			j.Wekufe = withVerdict(j.Wekufe, verdict)
			todo.saved.Add(*j, built[j.Wekufe.ID].reach, verdict)
		}
		if verdict.SlowPath {
			p.findings.SlowPath++
		}
	}
	for _, err := range results.Absent {
		p.findings.Warnings = append(p.findings.Warnings, fmt.Sprintf("%s: %v", p, err))
	}
	p.findings.FlakyTests = append(p.findings.FlakyTests, results.Flaky...)
	p.findings.Timing.Cast, p.findings.Timing.Workers = time.Since(began).Milliseconds(), results.Time

	if err := p.patch(ctx, todo); err != nil && ctx.Err() == nil {
		return err
	}

	if !p.run.nested && (p.run.request.Config.Run.Witnesses || neededDepth(p.run) > witness.Untried) {
		searcher{p.String(), p.workers.pool, built, todo.saved, neededDepth(p.run), p.run.request.Config.Score.AllowPartial, p.run.progress}.search(ctx, todo.open, &p.findings)
	}

	if !steady || !results.Steady {
		// A later run that reused the verdicts, or this baseline, would not name the test in doubt.
		p.workers.baseline = nil
	} else if err := todo.saved.Save(verdictcache.Notes{Reaching: slices.Collect(maps.Keys(reaching)), KnownFailures: p.findings.KnownFailures}); err != nil {
		p.findings.Warnings = append(p.findings.Warnings, fmt.Sprintf("the verdicts could not be cached: %v", err))
	}
	return nil
}

// patch revises verdicts by plain runs. Those cannot say which test failed, so they are no use where only some tests may judge.
func (p *project) patch(ctx context.Context, todo planned) error {
	lead, began := p.workers.pool.Lead(), time.Now()
	if !lead.Can(protocol.TypePlain) || p.run.filter.Tests != nil {
		return nil
	}
	found := checkByPatching(ctx, lead, p.workers.covered, todo.open, p.run.progress)
	for _, j := range found.revised {
		todo.saved.Add(*j, coverage.Reach{}, judge.Verdict{Momentary: j.Wekufe.Outcome == report.Timeout})
	}
	for _, j := range found.unconfirmed {
		todo.saved.Add(*j, coverage.Reach{}, judge.Verdict{Momentary: true})
	}
	if found.warning != "" {
		p.findings.Warnings = append(p.findings.Warnings, fmt.Sprintf("%s: %s", p, found.warning))
	}
	p.findings.Timing.Plain = time.Since(began).Milliseconds()
	return found.err
}

// buildAndBaseline builds the open jobs' wekufe, and learns which tests reach each. It reports whether what it learned may be kept.
func (p *project) buildAndBaseline(ctx context.Context, todo planned) (steady bool, err error) {
	b, pool, sites := p.baseliner(todo.version), p.workers.pool, sitesOf(todo.open)
	if err := b.build(ctx, protocol.Build{Sites: sites}, min(p.run.request.workers(), len(sites)), &p.findings); err != nil {
		return false, err
	}
	covered, err := b.measure(ctx, sites, &p.findings)
	if err != nil {
		return false, err
	}
	if p.standAside(covered.Baseline.Uncacheable); covered.Baseline.Uncacheable == "" && pool.Lead().Can(protocol.CanSkip) {
		// A cache that cannot be written is named when the verdicts are saved.
		_ = verdictcache.SaveBaseline(todo.version, verdictcache.OfLastRun, covered.Baseline)
	}
	pool.HandOver(covered.Baseline)
	p.workers.baseline, p.workers.covered = map[string]builtSite{}, covered
	for i, j := range todo.open {
		p.workers.baseline[j.Wekufe.ID] = builtSite{sites[i].Key, covered.Reach[i]}
	}
	return len(covered.Failing)+len(covered.Flaky) == 0 && covered.Baseline.Uncacheable == "", nil
}

func (p *project) cast(ctx context.Context, toCast []*plan.Job, built map[string]builtSite, saved *verdictcache.Verdicts) judge.Results {
	req := p.run.request
	options := judge.Options{
		TimeoutFloor: time.Duration(req.Config.Run.TimeoutFloorMS) * time.Millisecond, RetryDelay: retryDelay, KillerSearch: killerSearch,
		Together: p.workers.pool.Lead().Can(protocol.CanTogether),
		Progress: func(done int) { p.run.progress(Progress{Done: done, Total: len(toCast)}) },
	}
	if req.Budget > 0 {
		// The end of a budget leaves those that wait not run.
		options.RetryDelay, options.PauseLimit = min(options.RetryDelay, req.Budget/10), req.Budget/10
	}
	var jobs []judge.Job
	for _, j := range toCast {
		reach := built[j.Wekufe.ID].reach
		jobs = append(jobs, judge.Job{Site: j.Site, Line: j.Wekufe.Span.Start.Line, Reach: reach, Earlier: saved.Earlier(*j, reach)})
	}
	var slots []judge.Worker
	for _, slot := range p.workers.pool.Slots() {
		slots = append(slots, slot)
	}
	if len(jobs) > 0 {
		p.run.progress(Progress{Total: len(jobs), EstimateMS: estimate(jobs, len(slots)).Milliseconds()})
	}
	return judge.All(ctx, jobs, slots, options)
}

// estimate is a rough guess at the time that casting takes: a kill runs about one test a few times, and a
// survivor runs all that reach it. About one wekufe in five survives.
func estimate(jobs []judge.Job, workers int) (total time.Duration) {
	const runsPerKill, survivorShare = 3, 5
	for _, j := range jobs {
		tests := j.Reach.Ran.All()
		total += runsPerKill*coverage.UsualTime(tests[:1]) + coverage.UsualTime(tests)/survivorShare
	}
	return total / time.Duration(workers)
}

// take parts jobs that are in order into the sample and the rest.
func (s Sample) take(jobs []*plan.Job, built map[string]builtSite) (taken, left []*plan.Job) {
	atStartUp := 0
	for _, j := range jobs {
		onlyAtStartUp := len(built[j.Wekufe.ID].reach.Ran.Tests) == 0
		if onlyAtStartUp {
			atStartUp++
		}
		if s != (Sample{}) && (len(taken) == s.Casts || (onlyAtStartUp && atStartUp > s.AtStartUp)) {
			left = append(left, j)
		} else {
			taken = append(taken, j)
		}
	}
	return taken, left
}

// withCoverage notes which tests reach a wekufe, and gives it its outcome if no sound one does.
func withCoverage(w report.Wekufe, reach coverage.Reach) report.Wekufe {
	reaching := reach.Ran.All()
	w.CoveringCount, w.CoveringTests = len(reaching), coverage.Names(reaching[:min(len(reaching), NamedTests)])
	switch {
	case len(reaching) > 0:
	case len(reach.Flaky) > 0:
		w.Outcome, w.Why, w.UnsoundTests = report.Nondeterministic, judge.NoSoundTest, reach.Flaky
	default:
		w.Outcome, w.Why = report.NoCoverage, "No passing test reaches this code."
	}
	return w
}

func withVerdict(w report.Wekufe, verdict judge.Verdict) report.Wekufe {
	w.Outcome, w.Why, w.UnsoundTests = verdict.Outcome, verdict.Why, verdict.UnsoundTests
	if verdict.Killer != nil {
		w.KilledBy = new(cmp.Or(verdict.Subtest, verdict.Killer.Name))
	}
	return w
}
