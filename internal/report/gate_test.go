package report_test

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/report/format"
	"github.com/kalku/action/internal/report/reporttest"
)

func TestTheGate(t *testing.T) {
	const killed, survived, uncovered, crashed = report.Killed, report.Survived, report.NoCoverage, report.Crashed
	type outcomes = []report.Outcome
	threshold := func(least float64) func(*report.Report) {
		return func(r *report.Report) { r.Gate.Threshold = &least }
	}
	ratchet := func(kind string) func(*report.Report) {
		return func(r *report.Report) { r.Gate.Ratchet, r.Gate.FailOn, r.Scope.Kind = new(0.6), nil, kind }
	}
	advise := func(r *report.Report) { r.Gate.FailOn = nil }
	for name, c := range map[string]struct {
		outcomes outcomes
		change   func(*report.Report)
		exit     int
	}{
		"nothing to mutate":              {nil, nil, 0},
		"a timeout does not gate":        {outcomes{killed, report.Timeout}, nil, 0},
		"a survivor":                     {outcomes{killed, survived}, nil, 1},
		"an accepted survivor":           {outcomes{survived}, func(r *report.Report) { r.Wekufe[0].Accepted = "known" }, 0},
		"advice only":                    {outcomes{survived, uncovered}, advise, 0},
		"score at the threshold":         {outcomes{killed, survived}, threshold(0.5), 0},
		"score below the threshold":      {outcomes{killed, survived}, threshold(0.8), 1},
		"null score":                     {outcomes{report.Timeout}, threshold(0.8), 0},
		"uncovered beside a threshold":   {outcomes{killed, uncovered}, threshold(0.5), 1},
		"ratchet on a whole run":         {outcomes{killed, survived}, ratchet(report.ScopeAll), 1},
		"ratchet on a diff":              {outcomes{killed, survived}, ratchet(report.ScopeDiff), 0},
		"a shard is below no threshold":  {outcomes{survived}, func(r *report.Report) { r.Gate.Threshold, r.Scope.Shard.Count = new(0.5), 2 }, 0},
		"unless it is the only one":      {outcomes{survived}, func(r *report.Report) { r.Gate.Threshold, r.Scope.Shard.Count = new(0.5), 1 }, 1},
		"a weakened test advises":        {outcomes{survived}, func(r *report.Report) { r.Wekufe[0].Weakened = true }, 0},
		"unless it is asked to gate":     {outcomes{crashed}, func(r *report.Report) { r.Wekufe[0].Weakened, r.Gate.FailOn = true, []string{"weakened"} }, 1},
		"an error outranks advice":       {outcomes{survived, report.Error}, advise, 2},
		"not run":                        {outcomes{survived, report.NotRun}, nil, 2},
		"not run, but allowed":           {outcomes{killed, report.NotRun}, func(r *report.Report) { r.Gate.AllowPartial = true }, 0},
		"a failing test":                 {outcomes{killed}, func(r *report.Report) { r.FailingTests = []string{"TestA"} }, 2},
		"most of four crashed":           {outcomes{killed, crashed, crashed, crashed, report.Equivalent}, nil, 0},
		"most of five crashed or broken": {outcomes{killed, killed, crashed, crashed, report.CompileError}, nil, 2},
		"half of six crashed":            {slices.Repeat(outcomes{killed, crashed}, 3), nil, 0},
	} {
		r := &report.Report{Gate: report.Gate{FailOn: []string{"survived", "no_coverage"}}}
		for _, outcome := range c.outcomes {
			r.Wekufe = append(r.Wekufe, report.Wekufe{Outcome: outcome})
		}
		if c.change != nil {
			c.change(r)
		}
		if r.Conclude(); r.Exit != c.exit || r.Complete != (c.exit != 2) {
			t.Errorf("%s: exit %d, complete %v; want exit %d", name, r.Exit, r.Complete, c.exit)
		}
	}
}

func TestARunSaysAllThatItCouldNotMeasure(t *testing.T) {
	for count, want := range map[int][]string{
		1: {
			"1 test fails with no change made; fix or skip, or list under run.known_failures, then run again", "kalku failed to try 1 change",
			"1 change was not tried; raise --limit or --budget, or pass --allow-partial",
		},
		2: {
			"2 tests fail with no change made; fix or skip, or list under run.known_failures, then run again", "kalku failed to try 2 changes",
			"2 changes were not tried; raise --limit or --budget, or pass --allow-partial", "4 of the 6 changes tried crashed or did not compile",
		},
	} {
		r := &report.Report{FailingTests: make([]string, count)}
		for _, outcome := range slices.Repeat([]report.Outcome{report.Error, report.NotRun, report.Crashed, report.CompileError}, count) {
			r.Wekufe = append(r.Wekufe, report.Wekufe{Outcome: outcome})
		}
		if r.Conclude(); !slices.Equal(r.Incomplete, want) || !strings.Contains(reporttest.Written(t, human, r), "Changes that kalku failed to try: ") {
			t.Errorf("got %q", r.Incomplete)
		}
		if want := fmt.Sprint(count, " could not be tried"); !strings.Contains(format.Tally(r), want) {
			t.Errorf("%q lacks %q", format.Tally(r), want)
		}
	}
}

func TestARatchetDoesNotPassForWantOfAScore(t *testing.T) {
	for _, wekufe := range [][]report.Wekufe{nil, {{Outcome: report.NoCoverage}}, {{Outcome: report.Timeout}}} {
		r := &report.Report{Wekufe: wekufe, Scope: report.Scope{Kind: report.ScopeAll}, Gate: report.Gate{Ratchet: new(0.5)}}
		if r.Conclude(); r.Exit != report.ExitGated || !strings.Contains(format.Headline(r), "no score to match the recorded 50%") {
			t.Errorf("exit %d: %s", r.Exit, format.Headline(r))
		}
		r.Scope.Shard = report.Shard{Index: 1, Count: 2}
		if r.Conclude(); r.Exit != report.ExitPass {
			t.Errorf("a shard exits %d", r.Exit)
		}
	}
}

func TestARunThatWasEndedIsNotToldToRaiseItsLimit(t *testing.T) {
	r := &report.Report{Wekufe: []report.Wekufe{{Outcome: report.NotRun}}, Errors: []string{"the run was interrupted"}}
	if r.Conclude(); fmt.Sprint(r.Incomplete, format.Tally(r)) != "[the run was interrupted 1 change was not tried]"+
		"No score: no change was either caught or missed. Not scored: 1 not tried." {
		t.Errorf("%q, %q", r.Incomplete, format.Tally(r))
	}
}

func human(w io.Writer, r *report.Report) error { return format.WriteHuman(w, r, false) }
