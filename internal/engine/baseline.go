package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kalku/action/internal/config"
	"github.com/kalku/action/internal/engine/coverage"
	"github.com/kalku/action/internal/engine/textpatch"
	"github.com/kalku/action/internal/engine/verdictcache"
	"github.com/kalku/action/internal/engine/workerpool"
	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/internal/report"
)

// baseliner builds a project and runs its tests with no wekufe.
type baseliner struct {
	subject  string
	pool     *workerpool.Pool
	version  verdictcache.Version
	settings config.Run
	judges   func(test string) bool
	progress func(Progress)
}

// build gives the sites their keys.
func (b baseliner) build(ctx context.Context, build protocol.Build, workers int, findings *Findings) error {
	began := time.Now()
	for i := range build.Sites {
		build.Sites[i].Key = i + 1
	}
	build.Sites, build.Units = append([]protocol.Site{}, build.Sites...), b.version.Units()
	b.progress(Progress{Message: "building " + b.subject})
	err := b.pool.Build(ctx, build, workers)
	findings.Timing.Prepare += time.Since(began).Milliseconds()
	return err
}

// measure learns which tests reach each of the built sites, and adds the unsound tests to the findings.
func (b baseliner) measure(ctx context.Context, sites []protocol.Site, findings *Findings) (coverage.Coverage, error) {
	began, lead := time.Now(), b.pool.Lead()
	options := coverage.Options{Judges: b.judges, MayFail: b.settings.IsKnownFailure}
	if lead.Can(protocol.TypePlain) {
		options.PassPlain = func(failing, others []string, usual time.Duration) []string {
			b.progress(Progress{Message: "running " + report.Count(len(failing), "failing test", "failing tests") + " with the project's own test command"})
			return textpatch.PassPlain(ctx, lead, failing, others, usual)
		}
	}
	var unaffected verdictcache.Unaffected
	if lead.Can(protocol.CanSkip) && len(sites) > 0 {
		unaffected = verdictcache.FindUnaffected(b.version, sites)
	}
	b.progress(Progress{Message: "running the tests of " + b.subject})
	covered, err := coverage.Measure(func() (protocol.Baseline, error) {
		skip := unaffected.IDs()
		part, err := b.pool.Baseline(ctx, skip)
		if len(skip) == 0 || err != nil {
			return part, err
		}
		if slices.ContainsFunc(part.Tests, options.FailsUnexpectedly) {
			// It may need one of those that were skipped.
			unaffected, findings.SparedTests = verdictcache.Unaffected{}, 0
			return b.pool.Baseline(ctx, nil)
		}
		findings.SparedTests = len(skip)
		return unaffected.Complete(part), nil
	}, len(sites), options)

	findings.Timing.Baseline = time.Since(began).Milliseconds()
	findings.FlakyTests, findings.KnownFailures = covered.Flaky, covered.Known
	for _, failure := range covered.Failing {
		findings.FailingTests = append(findings.FailingTests, failure.Name)
	}
	if err == nil && len(covered.Failing) > 0 {
		advice := adviceOn(covered.Failing, b.settings)
		findings.Warnings = append(findings.Warnings, advice...)
		// The run will exit 2, which nobody should have to wait for to hear.
		count := report.Count(len(covered.Failing), "test fails", "tests fail")
		b.progress(Progress{Message: count + " with no change made, so this run will exit 2\n" + strings.Join(advice, "\n"), Alert: true})
	}
	return covered, err
}

// adviceOn gives the first failures with their messages, and the setting that allows them all.
func adviceOn(failing []coverage.Failure, settings config.Run) (advice []string) {
	const maxShown = 20
	var names []string
	for _, failure := range failing {
		if names = append(names, failure.Name); len(names) <= maxShown {
			advice = append(advice, failure.String())
		}
	}
	if len(names) > maxShown {
		return append(advice, fmt.Sprintf("%d more tests fail; run.known_failures takes globs of the names of tests that may", len(names)-maxShown))
	}
	return append(advice, "if that is expected here, put this under [run] in "+config.FileName+": "+settings.KnownFailuresLine(names))
}

// saveAll runs every test, for the sake of later runs.
func (b baseliner) saveAll(ctx context.Context, prepared protocol.Prepared, findings *Findings) error {
	if !b.pool.Lead().Can(protocol.CanSkip) {
		return errors.New("its worker cannot run part of the tests, so a saved baseline would be of no use")
	}
	if !b.version.Cacheable() {
		return fmt.Errorf("the baseline cannot be saved, because %s", cmp.Or(prepared.Uncacheable, "the cache is off"))
	}
	if err := b.build(ctx, protocol.Build{}, 1, findings); err != nil {
		return err
	}
	covered, err := b.measure(ctx, nil, findings)
	if err != nil {
		return err
	}
	if reason := covered.Baseline.Uncacheable; reason != "" {
		return fmt.Errorf("the baseline cannot be saved, because %s", reason)
	}
	return verdictcache.SaveBaseline(b.version, verdictcache.OfAllTests, covered.Baseline)
}

// checkBuild builds a site of each file, which takes the worker through all that could go wrong before a test runs.
func (b baseliner) checkBuild(ctx context.Context, found []protocol.Site, findings *Findings) error {
	sites, met := []protocol.Site{}, map[string]bool{}
	for _, site := range found {
		if !site.Reserved && !met[site.File] {
			sites, met[site.File] = append(sites, site), true
		}
	}
	return b.build(ctx, protocol.Build{Sites: sites, Collect: true}, 1, findings)
}
