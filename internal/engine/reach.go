package engine

import (
	"fmt"
	"slices"

	"github.com/kalku/action/internal/report"
)

// namedInReport is how many of the tests that reach a wekufe the report names.
const namedInReport = 10

// reach is what the baseline showed of one site.
type reach struct {
	// ran is where the site ran, and mattered the part of that where its wekufe may have acted otherwise.
	ran, mattered audience
	// changedIn is the first test in which it certainly did.
	changedIn *test
}

// audience is some tests, and all those of some suites.
type audience struct {
	tests  []*test
	suites []*suite
}

func creditTest(jobs []*job, t *test) {
	slices.Sort(t.Inert)
	slices.Sort(t.Changed)
	for _, key := range t.Reached {
		j := jobs[key-1]
		j.ran.tests = append(j.ran.tests, t)
		if !has(t.Inert, key) {
			j.mattered.tests = append(j.mattered.tests, t)
		}
		if j.changedIn == nil && has(t.Changed, key) {
			j.changedIn = t
		}
	}
}

func creditSuite(jobs []*job, s *suite) {
	slices.Sort(s.Inert)
	for _, key := range s.Reached {
		j := jobs[key-1]
		j.ran.suites = append(j.ran.suites, s)
		if !has(s.Inert, key) {
			j.mattered.suites = append(j.mattered.suites, s)
		}
	}
}

func has[T int | string](sorted []T, item T) bool {
	_, found := slices.BinarySearch(sorted, item)
	return found
}

// all returns the tests in the baseline's order.
func (a audience) all() []*test {
	tests := slices.Clone(a.tests)
	for _, s := range a.suites {
		tests = append(tests, s.tests...)
	}
	return inOrder(tests)
}

// witnesses adds to some tests those of the same suites that keep accepts.
func witnesses(some []*test, keep func(*test) bool) []*test {
	tests := slices.Clone(some)
	met := map[*suite]bool{}
	for _, t := range some {
		if met[t.suite] {
			continue
		}
		met[t.suite] = true
		for _, neighbour := range t.suite.tests {
			if keep(neighbour) {
				tests = append(tests, neighbour)
			}
		}
	}
	return inOrder(tests)
}

func inOrder(tests []*test) []*test {
	slices.SortFunc(tests, func(a, b *test) int { return a.order - b.order })
	return slices.Compact(tests)
}

// cover notes in the wekufe which tests reach it, and reports whether any does.
func (j *job) cover() bool {
	reaching := j.ran.all()
	j.wekufe.CoveringCount = len(reaching)
	for _, t := range reaching[:min(len(reaching), namedInReport)] {
		j.wekufe.CoveringTests = append(j.wekufe.CoveringTests, t.Name)
	}
	if len(reaching) == 0 {
		j.wekufe.Outcome, j.wekufe.Why = report.NoCoverage, "No passing test reaches this code."
	}
	return len(reaching) > 0
}

// neverMatters says, by spell, what the tests of an inert wekufe lack.
var neverMatters = map[string]string{
	"compare": "comparison, never with equal sides",
	"connect": "condition, never with one side true and the other false",
}

// whyItSurvived tells a missing input from a missing assertion, where the baseline can.
func (j *job) whyItSurvived() string {
	reaching := report.Count(j.wekufe.CoveringCount, "test reaches", "tests reach")
	switch lack, worded := neverMatters[j.site.Spell]; {
	case worded && len(j.mattered.all()) == 0:
		return fmt.Sprintf("%s this %s.", reaching, lack)
	case j.changedIn != nil && (j.site.Spell == "compare" || j.site.Spell == "negate"):
		return fmt.Sprintf("The result changed in %s, and no assertion noticed.", j.changedIn.Name)
	case j.wekufe.CoveringCount == 1:
		return reaching + " this code, and passes with the change."
	}
	return reaching + " this code, and all pass with the change."
}
