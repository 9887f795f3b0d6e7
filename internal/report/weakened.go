package report

import (
	"cmp"
	"fmt"
	"slices"
)

// Weakened is the word in fail_on that lets weakened tests gate.
const Weakened = "weakened"

// Weakening is one edit to a test, and the open wekufe that it lets through, most telling first. It is one finding.
type Weakening struct {
	EditedTest
	Wekufe []Wekufe
}

// WeakeningsOf groups weakened wekufe, by file and line.
func WeakeningsOf(wekufe []Wekufe) []Weakening {
	byPlace := func(a, b *EditedTest) int { return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line)) }
	var all []Weakening
	for _, w := range slices.SortedStableFunc(slices.Values(wekufe), func(a, b Wekufe) int { return byPlace(a.WasKilledBy, b.WasKilledBy) }) {
		if len(all) == 0 || byPlace(&all[len(all)-1].EditedTest, w.WasKilledBy) != 0 {
			all = append(all, Weakening{EditedTest: *w.WasKilledBy})
		}
		all[len(all)-1].Wekufe = append(all[len(all)-1].Wekufe, w)
	}
	return all
}

// Place is the test's edit, or if its file is gone the code that it let through first.
func (k Weakening) Place() (file string, line int) {
	if k.Line == 0 {
		return k.Wekufe[0].PlaceFile(), k.Wekufe[0].Place().Start.Line
	}
	return k.File, k.Line
}

// Location is file:line of the test's edit.
func (k Weakening) Location() string {
	if k.Line == 0 {
		return k.File + " (deleted)"
	}
	return fmt.Sprintf("%s:%d", k.File, k.Line)
}

// WaiverLines gives the line of each of its wekufe.
func (k Weakening) WaiverLines() []string { return waiverLines(k.Wekufe) }
