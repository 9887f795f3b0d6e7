// Package annotate shows a report on GitHub: as annotations, review threads and check runs.
package annotate

import (
	"slices"
	"strings"

	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/report/format"
)

// maxMessageChars is safe for the runner, which cuts a message at 4096 UTF-16 units, and a character can take two.
const maxMessageChars = 2000

// Annotation is a finding as a note beside the code. Its texts are plain, and hold source text.
type Annotation struct {
	// File and the lines are those of the pull request's head.
	File          string
	Line, EndLine int
	// Col and EndCol count characters from 1, and both are part of the finding.
	// They are 0 for a block, and for a finding of several lines.
	Col, EndCol int
	// Gates says that the finding fails the gate by itself.
	Gates          bool
	Title, Message string
}

// Annotations returns the open findings, most telling first, with at most one on a line.
// A block of lines that no test runs is one finding.
func Annotations(r *report.Report) []Annotation {
	var all []Annotation
	for _, w := range r.Open(report.Survived) {
		if r.Gate.Blocks(w) || !isDoubtful(w) {
			all = append(all, ofWekufe(&w, "No test noticed this change", r.Gate.Blocks(w)))
		}
	}
	for _, block := range r.Uncovered() {
		all = append(all, ofBlock(block, r.Gate.Blocks(block.Wekufe[0])))
	}
	for _, k := range r.Weakenings() {
		file, line := k.Place()
		all = append(all, Annotation{
			File: file, Line: line, EndLine: line, Gates: r.Gate.Blocks(k.Wekufe[0]),
			Title: "The tests catch less than before", Message: message(append([]string{format.WeakeningHint(k)}, format.WeakeningLines(k)...)),
		})
	}
	for _, w := range r.OtherBlockers() {
		all = append(all, ofWekufe(&w, "Changing this gave the outcome "+string(w.Outcome), true))
	}
	// What fails the gate must not lose its line, or its place under a cap, to advice.
	advice := slices.DeleteFunc(slices.Clone(all), func(a Annotation) bool { return a.Gates })
	gating := slices.DeleteFunc(all, func(a Annotation) bool { return !a.Gates })
	return onePerLine(append(gating, advice...))
}

func ofWekufe(w *report.Wekufe, title string, gates bool) Annotation {
	place := w.Place()
	a := Annotation{File: w.PlaceFile(), Line: place.Start.Line, EndLine: place.LastLine(), Gates: gates, Title: title}
	if place.End.Line == place.Start.Line {
		a.Col, a.EndCol = place.Start.Col, max(place.End.Col-1, place.Start.Col)
	}
	a.Message = message(slices.Concat(
		labelled("", format.Witness(*w)), []string{w.Hint}, format.Diff(*w), labelled("Why: ", w.Why), labelled("Run by: ", format.Tests(*w)),
		labelled("", format.Repeats(*w)), labelled("Waiver: ", w.WaiverLine()), w.WaiverLines()[1:],
	))
	return a
}

func ofBlock(block report.Block, gates bool) Annotation {
	return Annotation{
		File: block.Wekufe[0].PlaceFile(), Line: block.First, EndLine: block.Last, Gates: gates,
		Title: "No test runs this code", Message: message(append([]string{format.UncoveredHint(block), "Waivers:"}, block.WaiverLines()...)),
	}
}

func labelled(label, text string) []string {
	if text == "" {
		return nil
	}
	return []string{label + text}
}

// message joins whole lines while they fit, since half a waiver is of no use.
func message(lines []string) string {
	var text []rune
	for _, line := range lines {
		next := []rune(format.Visible(line) + "\n")
		if len(text)+len(next) > maxMessageChars {
			if len(text) == 0 {
				text = next[:maxMessageChars]
			}
			return string(text) + "…"
		}
		text = append(text, next...)
	}
	return strings.TrimSpace(string(text))
}

func onePerLine(all []Annotation) []Annotation {
	type place struct {
		file string
		line int
	}
	findings := map[place]int{}
	kept := slices.DeleteFunc(all, func(a Annotation) bool {
		findings[place{a.File, a.Line}]++
		return findings[place{a.File, a.Line}] > 1
	})
	for i, a := range kept {
		if more := findings[place{a.File, a.Line}] - 1; more > 0 {
			kept[i].Title += " (" + report.Count(more, "more finding", "more findings") + " on this line)"
		}
	}
	return kept
}
