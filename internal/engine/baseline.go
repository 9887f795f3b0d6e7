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
)

// suite is the passing tests that share a process, in the order they ran.
type suite struct {
	protocol.Suite
	tests []*test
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
			creditTest(jobs, t)
		}
		t.Reached, t.Inert, t.Changed = nil, nil, nil
	}
	for _, s := range suites {
		creditSuite(jobs, s)
	}
	lead.worker.RecordIdleMemory()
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
			s := &suite{}
			if err := message.Decode(&s.Suite); err != nil {
				return err
			}
			suites[s.ID] = s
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

// usualTime is how long these tests took in the baseline.
func usualTime(tests []*test) time.Duration {
	var total time.Duration
	met := map[*suite]bool{}
	for _, t := range tests {
		total += milliseconds(t.MS)
		if !met[t.suite] {
			met[t.suite] = true
			total += milliseconds(t.suite.OverheadMS)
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
