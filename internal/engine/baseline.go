package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/internal/report"
)

// namedInReport is how many of the tests that reach a wekufe the report names.
const namedInReport = 10

// suite is the passing tests that share a process, in the order they ran.
type suite struct {
	overhead         time.Duration
	reached, entered []int
	tests            []*test
}

// test is one test of the baseline.
type test struct {
	protocol.Test
	suite *suite
	// order is its place in the baseline, and breadth the number of sites it reaches.
	order, breadth int
	// needsCompany is set once it has failed without a wekufe in a selection of tests.
	needsCompany atomic.Bool
}

// baseline runs the tests with no wekufe, and tells each job which passing tests reach it.
func (r *run) baseline(ctx context.Context, lead *seat, jobs []*job) error {
	suites, tests, err := runBaseline(ctx, lead, len(jobs))
	if err != nil {
		return err
	}
	if failed := failures(tests); len(failed) > 0 {
		// The whole run again, since a test may fail only after another.
		if suites, tests, err = runBaseline(ctx, lead, len(jobs)); err != nil {
			return err
		}
		if err := r.nameFailures(tests, failed); err != nil {
			return err
		}
	}

	for _, t := range tests {
		if t.Status == protocol.Passed && r.counts(t) {
			t.suite.tests = append(t.suite.tests, t)
			for _, key := range t.Reached {
				jobs[key-1].tests = append(jobs[key-1].tests, t)
			}
		}
		t.Reached = nil
	}
	for _, s := range suites {
		for _, key := range s.reached {
			jobs[key-1].suites = append(jobs[key-1].suites, s)
		}
	}
	lead.worker.Weigh()
	return lead.tidy(ctx, false)
}

func runBaseline(ctx context.Context, lead *seat, sites int) (suites map[string]*suite, tests []*test, err error) {
	suites = map[string]*suite{}
	seen := map[string]bool{}
	checkKeys := func(keys []int) error {
		if slices.ContainsFunc(keys, func(key int) bool { return key < 1 || key > sites }) {
			return fmt.Errorf("the worker's baseline reached a site outside 1 to %d", sites)
		}
		return nil
	}
	err = lead.worker.Call(ctx, protocol.TypeBaseline, nil, protocol.TypeBaseline, nil, func(message protocol.Message) error {
		switch message.Type {
		case protocol.TypeSuite:
			var s protocol.Suite
			if err := message.Decode(&s); err != nil {
				return err
			}
			suites[s.ID] = &suite{overhead: milliseconds(s.OverheadMS), reached: s.Reached, entered: s.Entered}
			return checkKeys(s.Reached)
		case protocol.TypeTest:
			t := &test{order: len(tests)}
			if err := message.Decode(&t.Test); err != nil {
				return err
			}
			if t.suite = suites[t.Suite]; t.suite == nil || seen[t.ID] {
				return fmt.Errorf("the worker reported test %q twice, or before its suite", t.ID)
			}
			seen[t.ID] = true
			t.Name, t.breadth = cmp.Or(t.Name, t.ID), len(t.Reached)
			tests = append(tests, t)
			return checkKeys(t.Reached)
		}
		return nil
	})
	return suites, tests, err
}

func failures(tests []*test) map[string]*test {
	failed := map[string]*test{}
	for _, t := range tests {
		if t.Status == protocol.Failed {
			failed[t.ID] = t
		}
	}
	return failed
}

// nameFailures sorts the tests that failed in either run into failing and flaky, and leaves both out.
func (r *run) nameFailures(second []*test, failedFirst map[string]*test) error {
	var complaint string
	for _, t := range second {
		before, failedBefore := failedFirst[t.ID]
		delete(failedFirst, t.ID)
		switch {
		case failedBefore && t.Status != protocol.Passed:
			r.report.FailingTests = append(r.report.FailingTests, t.Name)
			complaint = cmp.Or(complaint, strings.TrimSpace(t.Name+": "+before.Message))
		case failedBefore || t.Status == protocol.Failed:
			r.report.FlakyTests = append(r.report.FlakyTests, t.Name)
		default:
			continue
		}
		t.Status = protocol.Failed
	}
	for _, vanished := range failedFirst {
		r.report.FailingTests = append(r.report.FailingTests, vanished.Name)
	}
	slices.Sort(r.report.FailingTests)
	if !slices.ContainsFunc(second, func(t *test) bool { return t.Status == protocol.Passed }) {
		return fmt.Errorf("no test passes reliably with no change made, so there is nothing to measure with; fix the tests first\n%s", complaint)
	}
	if complaint != "" {
		r.warn("%s", complaint)
	}
	return nil
}

// reaching returns the tests that reach a job, in the baseline's order.
func (j *job) reaching() []*test {
	tests := slices.Clone(j.tests)
	for _, s := range j.suites {
		tests = append(tests, s.tests...)
	}
	return inOrder(tests)
}

// witnesses adds to the reaching tests those of the same suites that keep accepts.
func witnesses(reaching []*test, keep func(*test) bool) []*test {
	tests := slices.Clone(reaching)
	met := map[*suite]bool{}
	for _, t := range reaching {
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
	reaching := j.reaching()
	j.wekufe.CoveringCount = len(reaching)
	for _, t := range reaching[:min(len(reaching), namedInReport)] {
		j.wekufe.CoveringTests = append(j.wekufe.CoveringTests, t.Name)
	}
	if len(reaching) == 0 {
		j.wekufe.Outcome, j.wekufe.Why = report.NoCoverage, "No passing test reaches this code."
	}
	return len(reaching) > 0
}

// usualTime is how long these tests took in the baseline.
func usualTime(tests []*test) time.Duration {
	var total time.Duration
	met := map[*suite]bool{}
	for _, t := range tests {
		total += milliseconds(t.MS)
		if !met[t.suite] {
			met[t.suite] = true
			total += t.suite.overhead
		}
	}
	return total
}

// firstWithin returns the first test, and as many of the next as fit in the time.
func firstWithin(tests []*test, limit time.Duration) []*test {
	for i, t := range tests[1:] {
		if limit -= milliseconds(t.MS); limit < 0 {
			return tests[:i+1]
		}
	}
	return tests
}

func milliseconds(ms float64) time.Duration { return time.Duration(ms * float64(time.Millisecond)) }
