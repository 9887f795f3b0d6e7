package format_test

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/kalku/action/internal/kalkutest"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/report/format"
	"github.com/kalku/action/internal/report/reporttest"
)

func TestLongTextsAreCutToTheirLimits(t *testing.T) {
	long := strings.Repeat("ü", 5000)
	survivor := func(change func(*report.Wekufe)) *report.Report {
		w := reporttest.InGate("compare", ">=", ">", report.Survived)
		change(&w)
		return reporttest.Concluded(w)
	}
	for name, c := range map[string]struct {
		report *report.Report
		kept   int
	}{
		"why":      {survivor(func(w *report.Wekufe) { w.Why = long }), 999},
		"hint":     {survivor(func(w *report.Wekufe) { w.Hint = long }), 999},
		"reason":   {survivor(func(w *report.Wekufe) { w.Accepted = long }), 999},
		"original": {survivor(func(w *report.Wekufe) { w.Accepted, w.Original = "known", long }), 49},
		"a fit":    {survivor(func(w *report.Wekufe) { w.Accepted, w.Replacement = "known", long[:100] }), 50},
		"headline": {&report.Report{Complete: true, Empty: long}, 299 - len("Nothing to mutate: ")},
		"warning":  {&report.Report{Warnings: []string{long}}, 3999},
	} {
		if kept := strings.Count(reporttest.Written(t, markdown, c.report), "ü"); kept != c.kept {
			t.Errorf("%s: %d characters, want %d", name, kept, c.kept)
		}
	}
}

func TestABriefShowsTheLinesAroundIt(t *testing.T) {
	source := "\ufeff"
	for line := 1; line <= 100; line++ {
		source += fmt.Sprintf("<%d>\r\n", line)
	}
	r := &report.Report{Sources: map[string]string{"a.go": source}}
	for lines, want := range map[[2]int]string{
		{2, 2}: "   1  <1> to    7  <7>", {20, 22}: "  15  <15> to   27  <27>", {10, 90}: "   5  <5> to   70  <70>", {99, 99}: "  94  <94> to  100  <100>",
	} {
		shown := format.BriefOf(r, report.Wekufe{File: "a.go", Span: report.Span{Start: report.Position{Line: lines[0]}, End: report.Position{Line: lines[1]}}}).Context
		if got := shown[0] + " to " + shown[len(shown)-1]; got != want {
			t.Errorf("lines %v: got %q, want %q", lines, got, want)
		}
	}
	lacking := reporttest.Concluded(reporttest.Change("b.go", "a < b", "compare", "<", "<=", report.Survived))
	if shown := format.Briefs(lacking)[0].Context; shown != nil {
		t.Errorf("got %q of a file that the report lacks", shown)
	}
	if err := format.WriteHTML(io.Discard, lacking); err == nil || !strings.Contains(err.Error(), "lacks the text of b.go") {
		t.Errorf("got %v", err)
	}
}

func TestMarkdownUsesItsBudgetToTheByte(t *testing.T) {
	r := &report.Report{Warnings: []string{"one", strings.Repeat("two ", 30), "3"}}
	r.Conclude()
	const head = "## kalku: Nothing to mutate\n\n### Warnings\n\n"
	leftOut := func(n int) string {
		return fmt.Sprintf("\n*%d more did not fit here; the JSON report has them all.*\n", n)
	}
	for _, want := range []string{head + leftOut(3), head + "- 3\n" + leftOut(2), head + "- one\n" + leftOut(2), head + "- one\n- 3\n" + leftOut(1)} {
		if got := reporttest.Written(t, func(w io.Writer, r *report.Report) error { return format.WriteMarkdown(w, r, len(want)) }, r); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	for _, budget := range []int{1, len(head+leftOut(3)) - 1} {
		if format.WriteMarkdown(io.Discard, r, budget) == nil {
			t.Errorf("a budget of %d was taken", budget)
		}
	}
}

func TestOnlyListsKeepRoomToSayWhatTheyLeftOut(t *testing.T) {
	r := reporttest.Concluded(reporttest.InGate("compare", ">=", ">", report.Survived))
	whole := reporttest.Written(t, markdown, r)
	const room = len("\n*1 more did not fit here; the JSON report has them all.*\n")
	if got := reporttest.Written(t, func(w io.Writer, r *report.Report) error { return format.WriteMarkdown(w, r, len(whole)+room) }, r); got != whole {
		t.Errorf("got %q, want %q", got, whole)
	}
}

func TestThePageSpellsOutWhatWouldReorderItsSource(t *testing.T) {
	r := reporttest.Concluded(reporttest.Change("b.go", "a < b // \u202e", "compare", "<", "<=", report.Killed))
	r.Sources = map[string]string{"b.go": "a < b // \u202e"}
	if page := reporttest.Written(t, format.WriteHTML, r); strings.Contains(page, "\u202e") {
		t.Error("the page holds the character itself")
	}
}

func TestSARIFKeepsToWhatGitHubTakes(t *testing.T) {
	kalkutest.SkipIfShort(t)
	for over, want := range map[int]string{
		0: "[]", 1: "[{warning {1 finding did not fit; the JSON report has them all.}}]", 2: "[{warning {2 findings did not fit; the JSON report has them all.}}]",
	} {
		r := &report.Report{Complete: true, Wekufe: slices.Repeat([]report.Wekufe{{Outcome: report.Survived}}, 25000+over)}
		if results, notes := readSARIF(t, r); results != 25000 || notes != want {
			t.Errorf("%d results, and the notes %s", results, notes)
		}
	}
}

func TestSARIFSaysWhatWasNotMeasured(t *testing.T) {
	if _, notes := readSARIF(t, &report.Report{Incomplete: []string{"no base"}}); notes != "[{error {Why the run is incomplete:\nno base}}]" {
		t.Error(notes)
	}
}

func readSARIF(t *testing.T, r *report.Report) (results int, notes string) {
	t.Helper()
	var log struct {
		Runs []struct {
			Results     []struct{}
			Invocations []struct {
				ToolExecutionNotifications []struct {
					Level   string
					Message struct{ Text string }
				}
			}
		}
	}
	if err := json.Unmarshal([]byte(reporttest.Written(t, format.WriteSARIF, r)), &log); err != nil {
		t.Fatal(err)
	}
	return len(log.Runs[0].Results), fmt.Sprint(log.Runs[0].Invocations[0].ToolExecutionNotifications)
}

func TestAWeakeningIsShownOnItsEditOrElseOnItsCode(t *testing.T) {
	var places []string
	for _, k := range reporttest.PullRequest().Weakenings() {
		file, line := k.Place()
		places = append(places, fmt.Sprint(file, " ", line))
		if k.Wekufe = k.Wekufe[:min(3, len(k.Wekufe))]; strings.Contains(format.MarkdownWeakening(k), "more.") {
			t.Errorf("all are shown, yet: %s", format.MarkdownWeakening(k))
		}
	}
	if want := []string{"cart_test.go 9", "shop/gate.go 4"}; !slices.Equal(places, want) {
		t.Errorf("got %q, want %q", places, want)
	}
}

func TestOnlyTestsWithNamesAreListed(t *testing.T) {
	for want, w := range map[string]report.Wekufe{
		"": {CoveringCount: 2}, "a and 1 more": {CoveringCount: 2, CoveringTests: []string{"a"}},
	} {
		if got := format.Tests(w); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestRoomIsKeptToSayThatALoneItemWasLeftOut(t *testing.T) {
	r := &report.Report{Warnings: []string{strings.Repeat("long ", 20)}, FailingTests: []string{strings.Repeat("Test", 30)}}
	r.Conclude()
	for budget := 1; budget < 900; budget++ {
		var text strings.Builder
		if err := format.WriteMarkdown(&text, r, budget); err != nil && budget > 340 || text.Len() > budget {
			t.Fatalf("%d bytes in a budget of %d: %v", text.Len(), budget, err)
		}
	}
}
