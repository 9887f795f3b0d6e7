package judge

import (
	"context"
	"fmt"
	"slices"

	"github.com/kalku/action/internal/engine/coverage"
	"github.com/kalku/action/internal/engine/selection"
	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/internal/report"
)

// kill is a failure that has yet to be proven.
type kill struct {
	test *coverage.Test
	// failure is the cast that it was seen in.
	failure reply
	// hermetic says that nothing outside the worker's copy could have caused it.
	hermetic bool
	// parallel says that other workers were running.
	parallel bool
	// bystander says that the baseline shows no way for the wekufe to have reached the test.
	bystander bool
}

// checkFailure takes a failed cast to a kill, or finds another cause.
func (t *trial) checkFailure(ctx context.Context, r reply) (finding, error) {
	test := find(r.chosen.Tests, r.Test)
	if test == nil {
		return finding{}, fmt.Errorf("test %q failed, which was not asked for: %s", r.Test, r.Message)
	}
	if r.Teardown {
		// A check at the end of a suite may need all its tests, and may fail even so when some are left out as flaky.
		if !t.input.IsWhole(r.chosen, test.Suite) {
			return finding{then: goOn}, nil
		}
		if result, f, err := t.soundControl(ctx, r.chosen, false); err != nil || f.then != goOn || result.teardown {
			return f, err
		}
	}
	t.history.failedWith(t.job, test)
	k := kill{
		test: test, failure: r, parallel: t.parallel,
		hermetic: test.Hermetic || r.Hermetic, bystander: !r.Teardown && !t.job.Reach.MayKill.Has(test),
	}
	if t.parallel && !k.hermetic {
		k.failure.clean = nil
		return finding{Verdict: Verdict{Outcome: report.Killed}, then: tryAlone, evidence: r.chosen, unproven: &k}, nil
	}
	return t.proveKill(ctx, k)
}

// proveKill repeats a failure on the fewest tests that show it, and controls those.
func (t *trial) proveKill(ctx context.Context, k kill) (finding, error) {
	need := t.history.proofNeeded(k)
	candidates := t.input.Shrink(k.failure.chosen, k.failure.ranUpTo(k.test), k.test, k.failure.Teardown)
	// Otherwise an earlier wekufe or another worker may have caused the failure.
	varies := k.hermetic || k.failure.clean[k.test]
	for i, evidence := range candidates {
		casts := need.casts
		switch {
		case i > 0:
			// Each further selection is another chance for a flaky test.
			casts = max(casts, 3)
		case k.hermetic || !k.parallel:
			// The first failure counts.
			casts--
		}
		failures, f, err := t.repeat(ctx, k, evidence, casts)
		if err != nil || f.then != goOn {
			return f, err
		}
		if failures == casts {
			return t.controlKill(ctx, k, evidence, need)
		}
		if failures > 0 {
			varies = true
			break
		}
	}
	return t.notRepeated(ctx, k, candidates[0], varies)
}

// repeat casts the wekufe on the evidence up to so many times, and counts the failures before the first other result.
func (t *trial) repeat(ctx context.Context, k kill, evidence selection.Selection, casts int) (failures int, f finding, err error) {
	if !k.hermetic && !k.failure.clean[k.test] && !t.history.isClean(k.test) {
		if _, f, err = t.soundControl(ctx, evidence, true); err != nil || f.then != goOn {
			return 0, f, err
		}
	}
	for ; failures < casts; failures++ {
		// A kill rests on its evidence alone.
		t.trace = Trace{Known: true}
		r, err := t.cast(ctx, evidence, selection.CastLimits(evidence.Tests, t.options.TimeoutFloor))
		if err != nil {
			return 0, finding{}, err
		}
		if r.Status != protocol.Failed || r.Teardown != k.failure.Teardown || (r.Test != k.test.ID && !r.Teardown) {
			t.passedWith[k.test] = t.passedWith[k.test] || (r.Status == protocol.Passed && r.Loaded && !slices.Contains(r.Skipped, k.test.ID))
			break
		}
	}
	return failures, finding{then: goOn}, nil
}

func (t *trial) controlKill(ctx context.Context, k kill, evidence selection.Selection, need proof) (finding, error) {
	f := finding{Verdict: Verdict{Outcome: report.Killed, Killer: k.test, Subtest: k.failure.Subtest}, blamed: k.test, evidence: evidence, strict: need.strict}
	for range max(need.controls, 1) {
		result, doubt, err := t.soundControl(ctx, evidence, need.controls > 0)
		if err != nil || doubt.then != goOn {
			return doubt, err
		}
		if k.failure.Teardown && result.teardown {
			// The check is flaky, and every test has passed.
			return finding{then: goOn}, nil
		}
		f.controlledAfter = result.ran
	}
	if k.failure.Teardown {
		f.Why = "A check at the end of the suite fails."
	}
	t.history.proven(k, evidence)
	return f, nil
}

// notRepeated is for a failure that did not come again. varies says that nothing but the test itself can explain that.
func (t *trial) notRepeated(ctx context.Context, k kill, evidence selection.Selection, varies bool) (finding, error) {
	if t.castsPerVerdict() > 1 && !t.parallel && (varies || !k.parallel) && !k.bystander {
		return varied(report.Killed, report.Survived), nil
	}
	if varies && t.castsPerVerdict() == 1 {
		t.history.suspect(k.test)
	}
	if t.parallel {
		return finding{Verdict: Verdict{Outcome: report.Killed}, then: tryAlone}, nil
	}
	if t.strikes[k.test]++; len(t.strikes) > 1 && !t.triedScattered && !k.bystander && !k.failure.Teardown {
		t.triedScattered = true
		if f, err := t.proveScattered(ctx, k.failure.chosen); err != nil || f.then != goOn {
			return f, err
		}
	}
	for i := 0; varies && i < controlRepeats; i++ {
		if _, f, err := t.soundControl(ctx, evidence, true); err != nil || f.then != goOn {
			return f, err
		}
	}
	return finding{then: startOver}, nil
}

// proveScattered is for a wekufe that fails some test on every run, though no test every time, as one that makes a race does.
// Flaky tests look the same, so casts and controls of the whole selection take turns.
func (t *trial) proveScattered(ctx context.Context, chosen selection.Selection) (finding, error) {
	const turns = 6
	t.trace = Trace{Known: true}
	failures := map[*coverage.Test]int{}
	var killer *coverage.Test
	for range turns {
		r, err := t.cast(ctx, chosen, selection.CastLimits(chosen.Tests, t.options.TimeoutFloor))
		failed := find(chosen.Tests, r.Test)
		if err != nil || r.Status != protocol.Failed || r.Teardown || failed == nil || !t.job.Reach.MayKill.Has(failed) {
			return finding{then: goOn}, err
		}
		if failures[failed]++; failures[failed] > failures[killer] {
			killer = failed
		}
		if result, err := t.control(ctx, chosen, true); err != nil || result.failed != nil {
			return finding{then: goOn}, err
		}
	}
	verdict := Verdict{Outcome: report.Killed, Killer: killer, Why: "Some test fails on every run with the change, though not always this one."}
	return finding{Verdict: verdict, blamed: killer, evidence: chosen, controlledAfter: true, strict: true}, nil
}

// controlRepeats is how many more controls tell a flaky test from one that needs others, or met what a wekufe left.
const controlRepeats = 3

// soundControl runs a control, and says to go on if it passes. Otherwise it finds out why not.
func (t *trial) soundControl(ctx context.Context, chosen selection.Selection, fresh bool) (controlResult, finding, error) {
	wasClean := !slices.ContainsFunc(chosen.Tests, func(test *coverage.Test) bool { return !t.history.isClean(test) })
	result, err := t.control(ctx, chosen, fresh)
	switch {
	case err != nil || result.failed == nil:
		return result, finding{then: goOn}, err
	case t.parallel:
		if result.failed.Hermetic {
			t.history.suspect(result.failed)
		}
		return result, finding{Verdict: Verdict{Outcome: report.Nondeterministic}, then: tryAlone}, nil
	}

	failed, passes := result.failed, 0
	// A test that hangs takes too long to be asked again and again.
	for i := 0; i < controlRepeats && !result.hung; i++ {
		if result, err = t.control(ctx, chosen, true); err != nil {
			return result, finding{}, err
		} else if result.failed == nil {
			passes++
		} else if passes > 0 {
			t.history.markFlaky(result.failed, false)
			return result, finding{then: startOver}, nil
		}
	}
	switch {
	case passes == 0:
		return result, finding{then: startOver}, t.tryWholeSuite(ctx, chosen, failed)
	case failed.Hermetic || wasClean || passes < controlRepeats:
		t.history.markFlaky(failed, false)
	case !t.history.suspect(failed):
		// It failed once, straight after a wekufe, and so cleared away what that had left.
		return result, finding{then: goOn}, nil
	}
	return result, finding{then: startOver}, nil
}

// tryWholeSuite tells a test that needs the others from one that has gone red.
func (t *trial) tryWholeSuite(ctx context.Context, chosen selection.Selection, failed *coverage.Test) error {
	result := controlResult{failed: failed}
	if !t.input.IsWhole(chosen, failed.Suite) {
		var err error
		if result, err = t.control(ctx, t.input.WholeSuite(failed.Suite), true); err != nil {
			return err
		}
	}
	if result.failed == nil {
		t.history.needsOthers(failed)
	} else {
		t.history.markFlaky(result.failed, result.failed == failed)
	}
	return nil
}
