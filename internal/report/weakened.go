package report

import (
	"cmp"
	"fmt"
	"slices"
)

// Weakened is the word in fail_on that lets weakened tests gate.
const Weakened = "weakened"

const (
	weakenedHeading = "Tests that catch less than before"
	// mostWeakenedShown is how many of one edit's wekufe are spelled out.
	mostWeakenedShown = 3
)

// Weakening is one edit to a test, and the open wekufe that it lets through, most telling first. It is one finding.
type Weakening struct {
	EditedTest
	Wekufe []Wekufe
}

// Weakenings groups the open weakened wekufe by the edit that they are blamed on.
func (r *Report) Weakenings() []Weakening {
	return WeakeningsOf(r.filter(func(w Wekufe) bool { return w.WasKilledBy != nil && w.Accepted == "" }))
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

// Hint says what was lost. It holds no source text.
func (k Weakening) Hint() string {
	return fmt.Sprintf("Before this edit the tests caught %s that none catches now; restore the check, or test the same elsewhere.",
		Count(len(k.Wekufe), "defect", "defects"))
}

// Lines spells out its first wekufe in plain text, and counts the rest.
func (k Weakening) Lines() []string {
	var lines []string
	for _, w := range k.shown() {
		lines = append(append(lines, w.Location()+": "+w.Loss()), w.Diff()...)
	}
	if rest := k.rest(); rest != "" {
		lines = append(lines, rest)
	}
	return lines
}

// Markdown explains the finding with its diffs and waiver lines. It does not say where it is.
func (k Weakening) Markdown() string {
	text := k.Hint() + "\n"
	for _, w := range k.shown() {
		text += "\n" + MarkdownCode(w.Location()) + ": " + MarkdownText(w.Loss()) + "\n\n" + MarkdownBlock("diff", w.Diff())
	}
	return text + prefixed("\n", k.rest()) + "\n\n" + markdownWaivers(waiverLines(k.Wekufe))
}

func (k Weakening) shown() []Wekufe { return k.Wekufe[:min(len(k.Wekufe), mostWeakenedShown)] }

func (k Weakening) rest() string {
	if len(k.Wekufe) <= mostWeakenedShown {
		return ""
	}
	return fmt.Sprintf("And %d more.", len(k.Wekufe)-mostWeakenedShown)
}

// Loss names the test that used to kill a weakened wekufe, and what happens now. For any other it is empty.
func (w *Wekufe) Loss() string {
	if w.WasKilledBy == nil {
		return ""
	}
	return fmt.Sprintf("%s used to catch this; now %s.", w.WasKilledBy.Test, Outcomes[outcomeRank(w.Outcome)].When)
}
