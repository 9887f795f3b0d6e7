package format_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/report/format"
	"github.com/kalku/action/internal/report/reporttest"
)

var featureOff = report.Unmeasured{
	File: "src/lib.rs", Lines: [][2]int{{4, 5}, {9, 9}}, Reason: "not built here: feature refunds", Fix: "add refunds to rust.features",
}

func TestTheVerdictTellsOfUnmeasuredSource(t *testing.T) {
	killed, survived := reporttest.InGate("connect", "&&", "||", report.Killed), reporttest.InGate("compare", ">=", ">", report.Survived)
	const clause = "code in 1 file was not measured"
	for _, c := range []struct {
		wekufe []report.Wekufe
		failOn string
		exit   int
		want   string
	}{
		{nil, "survived", 0, "Passed with no change tried: " + clause},
		{nil, "unmeasured", 1, "Failed: " + clause},
		{[]report.Wekufe{killed}, "survived", 0, "Passed, but " + clause},
		{[]report.Wekufe{killed}, "unmeasured", 1, "Failed: " + clause},
		{[]report.Wekufe{survived}, "", 0, "Passed, with advice: 1 change that no test noticed; " + clause},
		{[]report.Wekufe{survived}, "survived", 1, "Failed: 1 change that no test noticed; " + clause},
	} {
		r := &report.Report{Wekufe: c.wekufe, Empty: "all was skipped", Gate: report.Gate{FailOn: strings.Fields(c.failOn)}}
		r.Unmeasured = []report.Unmeasured{featureOff, {File: featureOff.File, Reason: "macro input"}}
		if r.Conclude(); r.Exit != c.exit || format.Headline(r) != c.want {
			t.Errorf("fail_on %q: exit %d, %q; want %d, %q", c.failOn, r.Exit, format.Headline(r), c.exit, c.want)
		}
	}
	r := &report.Report{Wekufe: []report.Wekufe{killed}, Gate: report.Gate{FailOn: []string{"unmeasured"}}}
	if r.Conclude(); r.Exit != report.ExitPass {
		t.Errorf("exit %d with nothing unmeasured", r.Exit)
	}
}

func TestUnmeasuredSourceIsGroupedByReasonAndCapped(t *testing.T) {
	r := &report.Report{Unmeasured: []report.Unmeasured{featureOff}}
	for i := range 200 {
		r.Unmeasured = append(r.Unmeasured, report.Unmeasured{File: fmt.Sprintf("%03d.kt", i), Lines: [][2]int{{1, 1}}, Reason: "no worker"})
	}
	for i := range 25 {
		r.Unmeasured = append(r.Unmeasured, report.Unmeasured{File: "z.rs", Lines: slices.Repeat([][2]int{{i, i}}, 10), Reason: fmt.Sprint("macro ", i)})
	}
	r.Conclude()
	items := format.Alerts(r)[0].Items
	for i, want := range map[int]string{
		0:  "009.kt (line 1) and 190 more: no worker",
		1:  "src/lib.rs (lines 4-5, 9): not built here: feature refunds; to measure it, add refunds to rust.features",
		2:  "z.rs (lines 0, 0, 0, 0, 0, 0, 0, 0 and 2 more): macro 0",
		20: "and code for 7 more reasons; the JSON report has it all",
	} {
		if len(items) != 21 || !strings.HasSuffix(items[i], want) {
			t.Fatalf("item %d of %q does not end in %q", i, items, want)
		}
	}
	if summary := format.SummaryOf(r); len(summary.Unmeasured) != 100 || summary.UnmeasuredLeftOut != 126 {
		t.Errorf("the summary holds %d and leaves out %d", len(summary.Unmeasured), summary.UnmeasuredLeftOut)
	}
}

func TestTheNotesOnARunTellEachThingOnce(t *testing.T) {
	r := &report.Report{
		Scope:         report.Scope{Kind: report.ScopeDiff, Base: "0123456789abcdef", BaseRef: "origin/main"},
		Unmeasured:    []report.Unmeasured{featureOff},
		Skipped:       []report.Skipped{{File: featureOff.File, Reason: "not built here"}, {File: "api.pb.go", Reason: "generated"}},
		LackingSpells: map[string][]string{"rust": {"call", "await"}},
	}
	got := fmt.Sprint(format.Background(r)[0].Items, format.Background(r)[1].Items)
	if want := "[api.pb.go: generated] [compared with origin/main, from the merge base 0123456789ab " +
		"kinds of defect that kalku cannot make in rust: call, await]"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if r.Scope.BaseRef = "012345"; format.Comparison(r.Scope) != "compared with commit 0123456789ab" {
		t.Errorf("a base named by its id: %s", format.Comparison(r.Scope))
	}
}
