// Package coverage reads the baseline, the run of the tests with no wekufe: which tests are sound, and which sites each reaches.
package coverage

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kalku/action/internal/protocol"
)

// Coverage is what the baseline showed.
type Coverage struct {
	// Reach has an entry for each site, at its key less one.
	Reach []Reach
	// Failing are the tests that failed in both runs, and Flaky names those that failed in one. Known names
	// those that failed and are allowed to. None of them judges anything.
	Failing      []Failure
	Flaky, Known []string
	// PlainOnly are the tests that fail in the worker's build and pass in the project's own.
	PlainOnly []Failure
	// Baseline is the last run, in which flaky tests count as failed.
	Baseline protocol.Baseline
}

// Failure is a test that fails with no wekufe.
type Failure struct{ ID, Name, Message string }

func (f Failure) String() string { return strings.TrimSpace(f.Name + ": " + f.Message) }

// Unsound returns the ids of the tests that judge nothing in any build.
func (c *Coverage) Unsound() (ids []string) {
	for _, t := range c.Baseline.Tests {
		if t.Status == protocol.Failed && !slices.ContainsFunc(c.PlainOnly, func(f Failure) bool { return f.ID == t.ID }) {
			ids = append(ids, t.ID)
		}
	}
	return ids
}

// Untraced returns the ids of the passing tests that could have run code where the worker would not see it. It is nil if any could.
func (c *Coverage) Untraced() (ids []string) {
	someTraced := false
	for _, t := range c.Baseline.Tests {
		if someTraced = someTraced || t.Traced; t.Status == protocol.Passed && !t.Traced {
			ids = append(ids, t.ID)
		}
	}
	if !someTraced || len(c.PlainOnly) > 0 {
		return nil
	}
	return ids
}

// Time is how long all the tests took.
func (c *Coverage) Time() (total time.Duration) {
	for _, s := range c.Baseline.Suites {
		total += milliseconds(s.OverheadMS)
	}
	for _, t := range c.Baseline.Tests {
		total += milliseconds(t.MS)
	}
	return total
}

// Options may each be nil.
type Options struct {
	// Judges are the tests that count, and MayFail those that are known to be red.
	Judges, MayFail func(name string) bool
	// PassPlain returns those of the failing tests that pass in the project's own build, when the others are skipped. All are ids.
	PassPlain func(failing, others []string, usual time.Duration) []string
}

func (o Options) mayFail(t protocol.Test) bool { return o.MayFail != nil && o.MayFail(nameOf(t)) }

// FailsUnexpectedly reports whether a test failed that is not known to.
func (o Options) FailsUnexpectedly(t protocol.Test) bool {
	return t.Status == protocol.Failed && !o.mayFail(t)
}

// Measure calls run for the baseline, and once more if a test fails that is not known to.
func Measure(run func() (protocol.Baseline, error), sites int, options Options) (c Coverage, err error) {
	mayFail := options.mayFail
	checkedRun := func() (protocol.Baseline, error) {
		baseline, err := run()
		return baseline, cmp.Or(err, check(baseline, sites))
	}
	if c.Baseline, err = checkedRun(); err != nil {
		return Coverage{}, err
	}
	flaky := map[string]bool{}
	if first := c.Baseline.Tests; slices.ContainsFunc(first, options.FailsUnexpectedly) {
		// The whole run again, since a test may fail only after another.
		if c.Baseline, err = checkedRun(); err != nil {
			return Coverage{}, err
		}
		flaky = c.compare(first, mayFail)
	}
	if len(c.Failing) > 0 && options.PassPlain != nil {
		c.setApart(options.PassPlain)
	}
	red := false
	for i := range c.Baseline.Tests {
		t := &c.Baseline.Tests[i]
		if red = red || t.Status == protocol.Failed; mayFail(*t) && t.Status == protocol.Failed {
			c.Known = append(c.Known, nameOf(*t))
		}
	}
	if (red || len(c.Failing) > 0) && len(c.PlainOnly) == 0 && !slices.ContainsFunc(c.Baseline.Tests, is(protocol.Passed)) {
		err := errors.New("no test passes reliably with no change made, so there is nothing to measure with; fix the tests first")
		if len(c.Failing) > 0 {
			err = fmt.Errorf("%w\n%s", err, c.Failing[0])
		}
		return c, err
	}
	c.Reach = reachOf(c.Baseline, sites, flaky, func(t protocol.Test) bool { return options.Judges == nil || options.Judges(nameOf(t)) })
	return c, nil
}

// setApart moves the tests that only the worker's build makes fail from Failing to PlainOnly.
func (c *Coverage) setApart(passPlain func(failing, others []string, usual time.Duration) []string) {
	var failing []string
	for _, f := range c.Failing {
		failing = append(failing, f.ID)
	}
	passing := passPlain(failing, slices.DeleteFunc(c.Unsound(), func(id string) bool { return slices.Contains(failing, id) }), c.Time())
	c.Failing = slices.DeleteFunc(c.Failing, func(f Failure) bool {
		if slices.Contains(passing, f.ID) {
			c.PlainOnly = append(c.PlainOnly, f)
		}
		return slices.Contains(passing, f.ID)
	})
}

func is(status protocol.Status) func(protocol.Test) bool {
	return func(t protocol.Test) bool { return t.Status == status }
}

func nameOf(t protocol.Test) string { return cmp.Or(t.Name, t.ID) }

func check(baseline protocol.Baseline, sites int) error {
	outOfRange := func(key int) bool { return key < 1 || key > sites }
	errKeys := fmt.Errorf("the worker's baseline reached a site outside 1 to %d", sites)
	suites, tests := map[string]bool{}, map[string]bool{}
	for _, s := range baseline.Suites {
		if suites[s.ID] = true; slices.ContainsFunc(s.Reached, outOfRange) {
			return errKeys
		}
	}
	for _, t := range baseline.Tests {
		if !suites[t.Suite] || tests[t.ID] {
			return fmt.Errorf("the worker reported test %q twice, or before its suite", t.ID)
		}
		if tests[t.ID] = true; slices.ContainsFunc(t.Reached, outOfRange) {
			return errKeys
		}
	}
	return nil
}

// compare sorts the tests that failed in the first run or the present one into failing and flaky, and returns the ids of the flaky.
func (c *Coverage) compare(first []protocol.Test, mayFail func(protocol.Test) bool) (flaky map[string]bool) {
	failedFirst, flaky := map[string]protocol.Test{}, map[string]bool{}
	reachedFirst := map[string][]int{}
	for _, t := range first {
		if reachedFirst[t.ID] = t.Reached; t.Status == protocol.Failed {
			failedFirst[t.ID] = t
		}
	}
	for i := range c.Baseline.Tests {
		t := &c.Baseline.Tests[i]
		before, failedBefore := failedFirst[t.ID]
		delete(failedFirst, t.ID)
		switch {
		case failedBefore && mayFail(*t):
		case mayFail(*t):
			continue
		case failedBefore && t.Status != protocol.Passed:
			c.Failing = append(c.Failing, Failure{t.ID, nameOf(*t), before.Message})
		case failedBefore || t.Status == protocol.Failed:
			c.Flaky, flaky[t.ID] = append(c.Flaky, nameOf(*t)), true
			// The run in which it failed may have stopped short of some sites.
			t.Reached = slices.Compact(slices.Sorted(slices.Values(slices.Concat(t.Reached, reachedFirst[t.ID]))))
		default:
			continue
		}
		t.Status = protocol.Failed
	}
	for _, vanished := range first {
		if _, left := failedFirst[vanished.ID]; left && !mayFail(vanished) {
			c.Failing = append(c.Failing, Failure{vanished.ID, nameOf(vanished), vanished.Message})
		}
	}
	return flaky
}

func reachOf(baseline protocol.Baseline, sites int, flaky map[string]bool, judges func(protocol.Test) bool) []Reach {
	reach, suites := make([]Reach, sites), map[string]*Suite{}
	flakyIn := map[*Suite][]string{}
	for _, s := range baseline.Suites {
		suites[s.ID] = &Suite{Suite: s}
	}
	for order, sent := range baseline.Tests {
		t := &Test{Test: sent, Suite: suites[sent.Suite], Order: order}
		t.Name = nameOf(sent)
		switch {
		case !judges(sent):
		case flaky[t.ID]:
			flakyIn[t.Suite] = append(flakyIn[t.Suite], t.Name)
			for _, key := range t.Reached {
				reach[key-1].Flaky = append(reach[key-1].Flaky, t.Name)
			}
		case t.Status == protocol.Passed:
			t.Suite.Tests, t.Suite.MaxSteps = append(t.Suite.Tests, t), max(t.Suite.MaxSteps, t.Steps)
			creditTest(reach, t)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(suites)) {
		s, inert := suites[id], sorted(suites[id].Inert)
		for _, key := range s.Reached {
			r := &reach[key-1]
			r.Ran.Suites, r.Flaky = append(r.Ran.Suites, s), append(r.Flaky, flakyIn[s]...)
			if !has(inert, key) {
				r.MayKill.Suites = append(r.MayKill.Suites, s)
			}
		}
	}
	return reach
}

func creditTest(reach []Reach, t *Test) {
	inert, changed := sorted(t.Inert), sorted(t.Changed)
	for _, key := range t.Reached {
		r := &reach[key-1]
		r.Ran.Tests = append(r.Ran.Tests, t)
		if !has(inert, key) {
			r.MayKill.Tests = append(r.MayKill.Tests, t)
		}
		if r.ChangedIn == nil && has(changed, key) {
			r.ChangedIn = t
		}
	}
}

func sorted(keys []int) []int { return slices.Sorted(slices.Values(keys)) }

func has(sorted []int, key int) bool {
	_, found := slices.BinarySearch(sorted, key)
	return found
}
