package engine

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kalku/action/internal/process"
	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/spell"
)

const (
	// slack is how many times their usual time tests may take.
	slack = 3
	// previewShare is the part of a wide run's time that may go to finding a killer ahead of it.
	previewShare = 8
)

// verdict is what one try at a wekufe came to.
type verdict struct {
	outcome  report.Outcome
	why      string
	slowPath bool
	// evidence is the selection in which killer failed, or a test that hung. flaky failed with no wekufe too.
	killer, flaky *test
	evidence      selection
	// doubtful verdicts are tried again while no other worker runs.
	doubtful bool
	trace    *trace
}

// selection is tests to run, and whether their order is the baseline's and must be kept.
type selection struct {
	tests   []*test
	inOrder bool
}

// trial is one try at a wekufe. On the second try, first is set and no other worker runs.
type trial struct {
	*casting
	seat     *seat
	job      *job
	first    *verdict
	trace    trace
	slowPath bool
}

func (t *trial) alone() bool { return t.first != nil || !t.crowded }

func (t *trial) judge(ctx context.Context) verdict {
	v := t.judgeOnce(ctx)
	for range spell.All[spell.Rank(t.job.site.Spell)].Casts - 1 {
		if v.doubtful {
			break
		}
		if again := t.judgeOnce(ctx); again.doubtful || again.outcome == report.Error {
			v = again
		} else if again.outcome != v.outcome && v.outcome != report.Error {
			v = verdict{outcome: report.Nondeterministic, why: fmt.Sprintf("One try gave %s and another %s.", v.outcome, again.outcome)}
			break
		}
	}
	v.slowPath, v.trace = t.slowPath, &t.trace
	return v
}

func (t *trial) judgeOnce(ctx context.Context) verdict {
	v, err := t.weigh(ctx)
	if err != nil {
		return verdict{outcome: report.Error, why: err.Error(), doubtful: t.first == nil}
	}
	return v
}

// weigh runs ever wider selections of tests until one decides.
func (t *trial) weigh(ctx context.Context) (verdict, error) {
	if t.first != nil && len(t.first.evidence.tests) > 0 {
		if v, _, err := t.attempt(ctx, t.first.evidence); err != nil || v.outcome == t.first.outcome {
			return v, err
		}
	}

	reaching := t.job.mattered.all()
	inert := len(reaching) == 0
	if inert {
		// No test can kill it. One runs all the same, for the proof that it was loaded.
		reaching = t.killers.likeliestFirst(t.job, t.job.ran.all())[:1]
	}
	narrow := slices.DeleteFunc(slices.Clone(reaching), func(one *test) bool { return one.needsCompany.Load() })
	everyone := func(*test) bool { return true }
	wide := witnesses(reaching, func(one *test) bool { return !one.Stateless || len(narrow) < len(reaching) })
	if len(narrow) > 0 {
		narrow = t.killers.likeliestFirst(t.job, narrow)
		if slices.ContainsFunc(narrow, func(one *test) bool { return one.Stateful }) {
			// A pass cannot spare the wide run, which repeats these tests.
			narrow = firstWithin(narrow, usualTime(wide)/previewShare)
		}
		v, result, err := t.attempt(ctx, selection{tests: narrow})
		if err == nil && v.outcome == report.Crashed && !result.OutOfMemory && t.first == nil && len(reaching) > 1 {
			v, err = t.killerApart(ctx, reaching, v)
		}
		switch {
		case err != nil || v.doubtful:
			return v, err
		case v.flaky != nil:
			v.flaky.needsCompany.Store(true)
			wide = witnesses(reaching, everyone)
		case v.outcome != report.Survived:
			return v, nil
		case !result.Loaded:
			wide = witnesses(reaching, everyone)
		case len(narrow) == len(reaching) && (inert || result.Settled || slices.Equal(narrow, wide)):
			return v, nil
		}
	}

	v, result, err := t.attempt(ctx, selection{wide, true})
	if all := witnesses(reaching, everyone); err == nil && v.flaky != nil && len(wide) < len(all) {
		v, result, err = t.attempt(ctx, selection{all, true})
	}
	if err == nil && v.outcome == report.Survived && !result.Loaded {
		if result.Missed {
			return verdict{outcome: report.Nondeterministic, why: "The tests ran this code at first, and not when it was changed; they may draw random inputs."}, nil
		}
		err = errors.New("the tests passed, but the worker could not show that they ran the changed code")
	}
	return v, err
}

// killerApart looks for a test that fails by itself, so that the outcome does not hang on whether it ran before the one that died.
func (t *trial) killerApart(ctx context.Context, tests []*test, crash verdict) (verdict, error) {
	began := time.Now()
	for i, one := range tests {
		if time.Since(began) > patience.apart {
			break
		}
		if one.needsCompany.Load() {
			continue
		}
		if v, _, err := t.attempt(ctx, selection{tests: tests[i : i+1]}); err != nil || v.outcome == report.Killed {
			return v, err
		}
	}
	return crash, nil
}

// attempt casts the wekufe on one selection and reads the result.
func (t *trial) attempt(ctx context.Context, chosen selection) (verdict, process.Result, error) {
	limit := max(slack*usualTime(chosen.tests), time.Duration(t.run.Config.Run.TimeoutFloorMS)*time.Millisecond)
	if t.first != nil && t.first.outcome == report.Timeout {
		// The baseline may have had a quicker machine than there is now.
		took, _, err := t.control(ctx, chosen, true)
		if err != nil {
			return verdict{}, process.Result{}, err
		}
		limit = max(limit, slack*took)
	}
	result, err := t.send(ctx, chosen, false, limit)
	if err != nil {
		return verdict{}, result, err
	}
	t.slowPath = t.slowPath || result.SlowPath
	t.trace.note(chosen, result.Result)

	v := verdict{why: result.Message}
	switch result.Status {
	case protocol.Passed:
		v.outcome, v.why = report.Survived, cmp.Or(result.Why, t.job.whyItSurvived())
		if len(result.Ran) == 0 {
			err = errors.New("no test ran")
		}
	case protocol.Failed:
		v, err = t.checkKill(ctx, chosen, result)
	case protocol.Looped:
		v.outcome, v.why = report.Timeout, cmp.Or(v.why, "A loop ran far longer than it does without the change.")
	case protocol.Aborted:
		v.outcome, v.doubtful = report.Timeout, t.first == nil
		v.why = fmt.Sprintf("The tests were still running after %v.", limit.Round(time.Millisecond))
		// The test that hung has a shorter deadline by itself, and other workers wait while it is tried again.
		if i := slices.IndexFunc(chosen.tests, func(one *test) bool { return !slices.Contains(result.Ran, one.ID) }); i >= 0 && len(chosen.tests) > 1 {
			v.evidence.tests = chosen.tests[i : i+1]
		}
	case protocol.Crashed:
		v.outcome, v.doubtful = report.Crashed, t.first == nil && !result.OutOfMemory
	case protocol.CompileError:
		v.outcome = report.CompileError
	case protocol.Equivalent:
		v.outcome, v.why = report.Equivalent, cmp.Or(v.why, "It compiles to the same code.")
	default:
		err = fmt.Errorf("the worker gave the unknown status %q", result.Status)
	}
	return v, result, err
}

// checkKill believes a failure only if the same tests pass with no wekufe, and no other worker could have caused it.
func (t *trial) checkKill(ctx context.Context, chosen selection, result process.Result) (verdict, error) {
	byID := make(map[string]*test, len(chosen.tests))
	for _, one := range chosen.tests {
		byID[one.ID] = one
	}
	killer := byID[result.Test]
	if killer == nil {
		return verdict{}, fmt.Errorf("test %q failed, which was not asked for: %s", result.Test, result.Message)
	}
	evidence := selection{inOrder: chosen.inOrder}
	for _, id := range append(result.Ran, result.Test) {
		if one := byID[id]; one != nil {
			evidence.tests = append(evidence.tests, one)
			delete(byID, id)
		}
	}
	if chosen.inOrder {
		inOrder(evidence.tests)
	}

	v := verdict{outcome: report.Killed, killer: killer, evidence: evidence, doubtful: !t.alone() && !killer.Hermetic && !result.Hermetic}
	t.killers.note(t.job, killer)
	if v.doubtful {
		return v, nil
	}
	_, failed, err := t.control(ctx, evidence, false)
	switch {
	case err != nil || failed == nil:
		return v, err
	case !t.alone():
		return verdict{outcome: report.Nondeterministic, doubtful: true}, nil
	}
	return verdict{outcome: report.Nondeterministic, flaky: failed, why: flakyKiller(failed)}, nil
}

// control runs tests with no wekufe, and returns how long they took or which one failed.
// A pass is remembered, unless the time has to be fresh.
func (t *trial) control(ctx context.Context, chosen selection, fresh bool) (took time.Duration, failed *test, err error) {
	sum := sha256.New()
	fmt.Fprint(sum, t.slowPath, chosen.inOrder)
	for _, one := range chosen.tests {
		fmt.Fprint(sum, " ", one.order)
	}
	key := string(sum.Sum(nil))
	if _, passed := t.controls.Load(key); passed && !fresh {
		return 0, nil, nil
	}

	result, err := t.send(ctx, chosen, true, 10*(time.Second+usualTime(chosen.tests)))
	if err != nil {
		return 0, nil, err
	}
	if result.Status == protocol.Passed && len(result.Ran) > 0 {
		t.controls.Store(key, true)
		return result.Took, nil, nil
	}
	if result.Status == protocol.Crashed || result.Status == protocol.Aborted || result.Status == protocol.Failed {
		// Tests that hang or die out of their usual company are no more use than ones that fail.
		i := slices.IndexFunc(chosen.tests, func(one *test) bool { return one.ID == result.Test })
		if i < 0 {
			i = len(chosen.tests) - 1
		}
		return 0, chosen.tests[i], nil
	}
	return 0, nil, fmt.Errorf("with no change made, %s ran and ended as %s: %s", report.Count(len(result.Ran), "test", "tests"), result.Status, result.Message)
}

func (t *trial) send(ctx context.Context, chosen selection, control bool, limit time.Duration) (process.Result, error) {
	if err := t.seat.revive(ctx); err != nil {
		return process.Result{}, err
	}
	cast := protocol.Cast{Site: t.job.site, Tests: idsOf(chosen.tests), InOrder: chosen.inOrder, Control: control}
	result, err := t.seat.worker.Cast(ctx, cast, process.Limits{Time: limit, Memory: t.seat.crew.memoryLimit, Compile: time.Hour})
	return result, errors.Join(err, t.seat.tidy(ctx, result.Tainted))
}

func flakyKiller(one *test) string {
	return one.Name + " fails without the change too, though it passed at first."
}
