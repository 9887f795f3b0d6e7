package annotate_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/kalku/action/internal/annotate"
	"github.com/kalku/action/internal/report"
)

func foundAt(outcome report.Outcome, spell string, line, col int) report.Wekufe {
	start := report.Position{Line: line, Col: col, Byte: 100*line + col}
	return report.Wekufe{
		ID: fmt.Sprint(line, col), File: "a.go", Spell: spell, Original: ">=", Replacement: ">", Outcome: outcome, Hint: spell, Waiver: "a.go  F",
		Span: report.Span{Start: start, End: report.Position{Line: line, Col: col + 2, Byte: start.Byte + 2}},
	}
}

// commandLines returns the lines that WriteCommands gives for a report, under the default gate if it has none.
func commandLines(t *testing.T, r *report.Report) []string {
	t.Helper()
	if r.Gate.FailOn == nil {
		r.Gate.FailOn = []string{"survived", "no_coverage"}
	}
	r.Conclude()
	var log strings.Builder
	if err := annotate.WriteCommands(&log, r); err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSuffix(log.String(), "\n"), "\n")
}

func wantStarts(t *testing.T, lines []string, starts ...string) {
	t.Helper()
	if !slices.EqualFunc(lines, starts, strings.HasPrefix) {
		t.Errorf("got:\n%s\nwant lines that start:\n%s", strings.Join(lines, "\n"), strings.Join(starts, "\n"))
	}
}

func TestTheMostTellingFindingOfEachLineIsAnnotatedInTheHead(t *testing.T) {
	moved := foundAt(report.Survived, "negate", 25, 3)
	moved.HeadSpan, moved.HeadFile = new(foundAt(report.Survived, "", 20, 3).Span), "old.go"
	clause := foundAt(report.Survived, "arm", 30, 1)
	clause.Span.End = report.Position{Line: 33, Col: 1}
	accepted := foundAt(report.Survived, "arm", 40, 1)
	accepted.Accepted = "known"

	wantStarts(t, commandLines(t, &report.Report{Wekufe: []report.Wekufe{
		foundAt(report.Survived, "literal", 4, 2), foundAt(report.Survived, "compare", 4, 9), moved, clause, accepted,
		foundAt(report.NoCoverage, "compare", 10, 1), foundAt(report.NoCoverage, "literal", 12, 1),
		foundAt(report.Killed, "arm", 50, 1), foundAt(report.Timeout, "arm", 51, 1),
	}}),
		"::error file=a.go,line=30,endLine=32,title=kalku%3A No test noticed this change::arm%0A",
		"::error file=a.go,line=4,endLine=4,col=9,endColumn=10,title=kalku%3A No test noticed this change (1 more finding on this line)::compare%0A- >=%0A+ >%0AWaiver: a.go  F",
		"::error file=old.go,line=20,endLine=20,col=3,endColumn=4,",
		"::error file=a.go,line=10,endLine=12,title=kalku%3A No test runs this code::",
		"kalku: Failed",
	)
}

func TestWhatGatesComesBeforeAdvice(t *testing.T) {
	wantStarts(t, commandLines(t, &report.Report{
		Gate: report.Gate{FailOn: []string{"survived", "timeout"}, Threshold: new(0.5)},
		Wekufe: []report.Wekufe{
			foundAt(report.Survived, "arm", 1, 1), foundAt(report.Survived, "arm", 2, 1), foundAt(report.Timeout, "call", 2, 5),
		},
	}), "::error title=kalku%3A Failed%3A the score is below", "::error file=a.go,line=2,endLine=2,col=5", "::warning file=a.go,line=1,", "kalku: Failed")
}

func TestAnnotationsStayWithinTheRunnersCaps(t *testing.T) {
	r := &report.Report{FailingTests: []string{"TestBroken"}, Loosened: report.Loosened{Settings: []string{"score.fail_on"}}}
	for line := range 30 {
		r.Wekufe = append(r.Wekufe, foundAt(report.Survived, "compare", line+1, 1))
	}
	wantStarts(t, commandLines(t, r), slices.Concat(
		[]string{"::error title=kalku%3A Why the run", "::error title=kalku%3A Tests that already fail::TestBroken", "::warning title=kalku%3A Settings"},
		slices.Repeat([]string{"::error file="}, 8), slices.Repeat([]string{"::warning file="}, 9),
		[]string{"::notice title=kalku%3A More findings::13 more lines", "kalku: Could not measure"},
	)...)
}

func TestOneFindingPastTheCapsIsCounted(t *testing.T) {
	r := &report.Report{}
	for line := range 21 {
		r.Wekufe = append(r.Wekufe, foundAt(report.Survived, "compare", line+1, 1))
	}
	wantStarts(t, commandLines(t, r)[20:], "::notice title=kalku%3A More findings::1 more line has findings than GitHub has room", "kalku: Failed")
}

func TestSourceTextCannotActAsACommand(t *testing.T) {
	w := foundAt(report.Survived, "literal", 1, 1)
	w.File, w.Original, w.Why = "a,b::c%0A\n.go", "100%\r\n::add-mask::x", strings.Repeat("é", 5000)
	lines := commandLines(t, &report.Report{Wekufe: []report.Wekufe{w}, Errors: []string{"cannot build\n::stop-commands::x"}})
	wantStarts(t, lines,
		"::error title=kalku%3A Why the run is incomplete::cannot build%0A::stop-commands::x",
		"::error file=a%2Cb%3A%3Ac%250A%0A.go,line=1,", "kalku: Could not measure")
	if !strings.HasSuffix(lines[1], "- 100%25%0A- ::add-mask::x%0A+ >%0A…") {
		t.Errorf("the message is not escaped and cut: %s", lines[1])
	}
}

func TestTheLastLineIsPlainText(t *testing.T) {
	wantStarts(t, commandLines(t, &report.Report{Empty: "##[x]"}), `kalku: Nothing to mutate: ##\u005bx].`)
	if line := commandLines(t, &report.Report{})[0]; line != "kalku: Nothing to mutate." {
		t.Errorf("got %q", line)
	}
	readOnly, _ := os.Open(os.DevNull)
	if annotate.WriteCommands(readOnly, concluded()) == nil {
		t.Error("the line was lost, with no error")
	}
	readOnly.Close()
}
