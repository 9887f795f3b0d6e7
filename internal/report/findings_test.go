package report_test

import (
	"slices"
	"testing"

	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/report/reporttest"
)

func TestUncoveredLinesAreOneFindingPerBlock(t *testing.T) {
	onLine := func(line int, enclosing string, outcome report.Outcome) report.Wekufe {
		at := report.Position{Line: line, Col: 2, Byte: line}
		return report.Wekufe{File: "a.go", Enclosing: enclosing, Outcome: outcome, Span: report.Span{Start: at, End: at}}
	}
	const unreached = report.NoCoverage
	accepted, elsewhere := onLine(14, "G", unreached), onLine(15, "G", unreached)
	accepted.Accepted, elsewhere.File = "known", "b.go"
	r := reporttest.Concluded(
		onLine(1, "F", unreached), onLine(2, "F", report.Equivalent), onLine(5, "F", unreached),
		onLine(6, "F", report.Killed),
		onLine(7, "F", unreached),
		onLine(12, "F", unreached),
		onLine(13, "G", unreached),
		accepted, onLine(15, "G", unreached), elsewhere,
	)
	var got []string
	for _, block := range r.Uncovered() {
		got = append(got, block.Location())
	}
	if want := []string{"a.go:1-5", "a.go:7", "a.go:12", "a.go:13", "a.go:15", "b.go:15"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestASpanThatEndsWithItsLineLeavesTheNextOut(t *testing.T) {
	for end, want := range map[report.Position]int{{Line: 3, Col: 1}: 3, {Line: 4, Col: 1}: 3, {Line: 4, Col: 2}: 4} {
		if got := (report.Span{Start: report.Position{Line: 3, Col: 1}, End: end}).LastLine(); got != want {
			t.Errorf("up to %v: line %d, want %d", end, got, want)
		}
	}
}

func TestEachEditOfATestFileIsAFindingOfItsOwn(t *testing.T) {
	var lost []report.Wekufe
	for _, line := range []int{9, 3, 9} {
		lost = append(lost, report.Wekufe{WasKilledBy: &report.EditedTest{File: "a_test.go", Line: line}})
	}
	if all := report.WeakeningsOf(lost); len(all) != 2 || all[0].Line != 3 || len(all[1].Wekufe) != 2 {
		t.Errorf("got %+v", all)
	}
}
