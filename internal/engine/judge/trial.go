package judge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kalku/action/internal/engine/coverage"
	"github.com/kalku/action/internal/engine/selection"
	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/spell"
)

// step says what follows from a finding.
type step int

const (
	// accept ends the trial with the finding's verdict.
	accept step = iota
	// goOn means that the tests passed, or as good as.
	goOn
	// startOver follows when something was learned about a test.
	startOver
	// tryAlone ends the trial, for a second one while no other worker runs.
	tryAlone
	// wait ends the trial ahead of its wide run, which comes after the kills and may be shared.
	wait
)

// finding is what some casts came to.
type finding struct {
	Verdict
	then step
	// blamed is the test that failed, hung or died, and evidence the selection in which it did.
	blamed   *coverage.Test
	evidence selection.Selection
	// controlledAfter says that a control passed after a kill, and strict that the kill would convince of a suspect test too.
	controlledAfter, strict bool
	// unproven is a kill that the second trial has to prove.
	unproven *kill
	// searched says that the other tests were searched for a killer.
	searched bool
	// paused is set with wait, and stays set in a survivor that shared its wide run.
	paused *pause
}

const (
	// maxStrikes is how often a test may fail with a wekufe and then not again, before the wekufe is judged without it.
	maxStrikes = 2
	// maxMisses is how often the tests may pass without running the site.
	maxMisses = 3
)

// trial is one try at a wekufe.
type trial struct {
	caster
	job     Job
	options Options
	// first is what the first trial found, in a second one. parallel says that other workers are running.
	first    *finding
	parallel bool
	// turn says where the trial may begin and end.
	turn turn

	// input is what was known of the tests when the casts last started over.
	input selection.Input
	// strikes counts each test's failures that could not be repeated. passedWith has those of them that then passed.
	strikes    map[*coverage.Test]int
	passedWith testSet
	misses     int
	searched   bool
	// triedScattered says that its failures have been counted without regard to the test.
	triedScattered bool
}

func newTrial(worker Worker, job Job, h *history, options Options, turn turn, first *finding, parallel bool) *trial {
	return &trial{
		caster: caster{worker: worker, site: job.Site, history: h, slowPath: first != nil && first.SlowPath},
		job:    job, options: options, turn: turn, first: first, parallel: parallel,
		strikes: map[*coverage.Test]int{}, passedWith: testSet{}, searched: first != nil && first.searched,
	}
}

// castsPerVerdict is above 1 for the spells that make races.
func (t *trial) castsPerVerdict() int { return spell.All[spell.Rank(t.site.Spell)].Casts }

func (t *trial) judge(ctx context.Context) finding {
	f := t.decide(ctx)
	for range t.castsPerVerdict() - 1 {
		if f.then == tryAlone || f.Outcome == report.Nondeterministic {
			break
		}
		if again := t.decide(ctx); again.then == tryAlone || again.Outcome == report.Error || again.Outcome == report.Nondeterministic {
			f = again
		} else if again.Outcome != f.Outcome && f.Outcome != report.Error {
			f = varied(f.Outcome, again.Outcome)
		}
	}
	f.SlowPath, f.searched = t.slowPath, t.searched
	f.Momentary = f.Momentary || len(t.strikes) > 0
	return f
}

func varied(one, another report.Outcome) finding {
	return finding{Verdict: Verdict{Outcome: report.Nondeterministic, Why: fmt.Sprintf("One try gave %s and another %s.", one, another)}}
}

func (t *trial) decide(ctx context.Context) finding {
	for earlier := t.first; ; earlier = nil {
		t.input, t.trace = t.history.input(t.job), Trace{Known: true}
		for test, strikes := range t.strikes {
			t.input.Excluded[test] = t.input.Excluded[test] || strikes >= maxStrikes
		}
		f, err := t.followSequence(ctx, earlier)
		switch {
		case err != nil && t.first == nil:
			return finding{Verdict: Verdict{Outcome: report.Error}, then: tryAlone}
		case err != nil:
			return finding{Verdict: Verdict{Outcome: report.Error, Why: err.Error()}}
		case f.then != startOver:
			f.Trace = t.trace
			return f
		}
	}
}

// followSequence casts ever wider selections of tests until one decides. It begins with what an earlier trial found, if that is still of use.
func (t *trial) followSequence(ctx context.Context, earlier *finding) (finding, error) {
	sequence := t.startOrResume()
	if earlier != nil && len(earlier.evidence.Tests) > 0 && t.input.Allows(earlier.evidence) {
		var f finding
		var err error
		if earlier.unproven != nil {
			f, err = t.proveKill(ctx, *earlier.unproven)
		} else {
			f, _, err = t.attempt(ctx, earlier.evidence, sequence)
		}
		if err != nil || f.then != goOn {
			return f, err
		}
	}

	var last reply
	var skipped []string
	chosen, more := sequence.Next()
	if !more {
		return t.withNoTest(), nil
	}
	for ; more; chosen, more = sequence.Next() {
		// A wekufe on the slow path would lose its build by waiting.
		if t.turn.mayPause && !t.slowPath && t.castsPerVerdict() == 1 && len(skipped)+len(t.strikes) == 0 {
			if run, isNext := sequence.WideRun(); isNext {
				return finding{Verdict: Verdict{Outcome: report.Survived}, then: wait, paused: &pause{WideRun: run, sequence: sequence, trace: t.trace}}, nil
			}
		}
		f, r, err := t.attempt(ctx, chosen, sequence)
		if err != nil || f.then != goOn {
			return f, err
		}
		last, sequence = r, sequence.After(r.Result.Result)
		for _, id := range r.Skipped {
			if test := find(chosen.Tests, id); test != nil && !slices.Contains(skipped, test.Name) {
				skipped = append(skipped, test.Name)
			}
		}
	}

	switch {
	case sequence.Loaded():
		f := t.survived(cmp.Or(last.Why, t.job.Reach.WhyItSurvived(t.site.Spell)))
		if len(skipped) > 0 {
			f.Why = fmt.Sprintf("No test fails, and with the change these skip themselves: %s.", strings.Join(skipped, ", "))
		}
		t.trace.Settled = sequence.Settled()
		return f, nil
	case !last.Missed:
		return finding{}, errors.New("the tests passed, but the worker could not show that they ran the changed code")
	}
	if t.misses++; t.misses < maxMisses {
		return finding{then: startOver}, nil
	}
	// The real suite would pass in the same way.
	why := "The tests pass with the change. They ran this code at first and not since, so they may reach it only with random inputs."
	return finding{Verdict: Verdict{Outcome: report.Survived, Why: why, Momentary: true}}, nil
}

// startOrResume goes on from a pause only once, and only if its tests are all still sound.
func (t *trial) startOrResume() selection.Sequence {
	paused := t.turn.paused
	if t.turn.paused = nil; paused == nil || !t.input.Allows(selection.Selection{Tests: paused.Tests, InOrder: true}) {
		return selection.Start(t.input)
	}
	t.trace = paused.trace
	return paused.sequence
}

// survivedInGroup ends a paused trial whose wide run has passed.
func (t *trial) survivedInGroup() finding {
	t.input = t.history.input(t.job)
	f := t.survived(t.job.Reach.WhyItSurvived(t.site.Spell))
	f.Trace, f.paused = t.turn.paused.trace, t.turn.paused
	return f
}

// attempt casts the wekufe on one selection and reads the result.
func (t *trial) attempt(ctx context.Context, chosen selection.Selection, sequence selection.Sequence) (finding, reply, error) {
	limits := selection.CastLimits(chosen.Tests, t.options.TimeoutFloor)
	if t.retriesTimeout() {
		// The baseline may have had a quicker machine than there is now.
		result, f, err := t.soundControl(ctx, chosen, true)
		if err != nil || f.then != goOn {
			return f, reply{}, err
		}
		limits.Time = max(limits.Time, selection.Slack*result.took)
	}
	r, err := t.cast(ctx, chosen, limits)
	if err == nil && r.Status == protocol.Passed && len(r.Skipped) > 0 {
		// A test that skips itself has not passed, unless the wekufe is why: then the real suite passes too.
		if _, f, err := t.soundControl(ctx, chosen, true); err != nil || f.then != goOn {
			return f, r, err
		}
		r, err = t.cast(ctx, chosen, limits)
	}
	if err != nil {
		return finding{}, r, err
	}

	f := finding{then: goOn}
	switch r.Status {
	case protocol.Passed:
		if len(r.Ran) == 0 {
			err = errors.New("no test ran")
		} else if len(r.Skipped) > 0 && t.parallel {
			f = finding{Verdict: Verdict{Outcome: report.Survived}, then: tryAlone}
		}
	case protocol.Failed:
		f, err = t.checkFailure(ctx, r)
	case protocol.Looped, protocol.Aborted, protocol.Crashed:
		f, err = t.checkStop(ctx, r, sequence.Untried())
	case protocol.CompileError:
		f = finding{Verdict: Verdict{Outcome: report.CompileError, Why: r.Message}}
	case protocol.Equivalent:
		f = finding{Verdict: Verdict{Outcome: report.Equivalent, Why: cmp.Or(r.Message, "It compiles to the same code.")}}
	default:
		err = fmt.Errorf("the worker gave the unknown status %q", r.Status)
	}
	return f, r, err
}

func (t *trial) retriesTimeout() bool { return t.first != nil && t.first.Outcome == report.Timeout }

// survived adds to the reason which of the wekufe's tests had no say.
func (t *trial) survived(why string) finding {
	left := slices.Clone(t.job.Reach.Flaky)
	for _, test := range t.job.Reach.MayKill.All() {
		if t.input.Excluded[test] {
			left = append(left, test.Name)
		}
	}
	if len(left) > 0 {
		why = fmt.Sprintf("No sound test fails. These reach the code too, but do not give the same result each time: %s.", strings.Join(left, ", "))
	}
	return finding{Verdict: Verdict{Outcome: report.Survived, Why: why}}
}

// withNoTest is for a wekufe whose tests have all been left out.
func (t *trial) withNoTest() finding {
	flaky, _ := t.history.summary()
	if slices.ContainsFunc(slices.Collect(maps.Keys(t.passedWith)), func(test *coverage.Test) bool {
		return t.job.Reach.Ran.Has(test) && !slices.Contains(flaky, test.Name)
	}) {
		return t.survived("")
	}
	return finding{Verdict: Verdict{Outcome: report.Nondeterministic, Why: NoSoundTest, UnsoundTests: coverage.Names(t.job.Reach.Ran.All())}}
}

// NoSoundTest is why a wekufe has no verdict when only flaky tests reach it.
const NoSoundTest = "Every test that reaches this code also fails without the change, though not always."
