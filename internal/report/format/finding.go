package format

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kalku/action/internal/report"
)

// maxWeakenedShown is how many of the wekufe that one edit lets through are spelled out.
const maxWeakenedShown = 3

// The bounds of a small diff.
const (
	maxDiffLines   = 8
	maxLineWidth   = 160
	maxBeforeWidth = 100
)

// Diff shows the change as a few lines that start with "- " or "+ ". They hold source text as it is.
func Diff(w report.Wekufe) []string {
	before := w.Before
	if runes := []rune(before); len(runes) > maxBeforeWidth && len(before+w.Original+w.After) > maxLineWidth {
		before = "…" + string(runes[len(runes)-maxBeforeWidth:])
	}
	removed, added := splitLines(before+w.Original+w.After), splitLines(before+w.Replacement+w.After)
	for len(removed) > 0 && len(added) > 0 && removed[0] == added[0] {
		removed, added = removed[1:], added[1:]
	}
	for len(removed) > 0 && len(added) > 0 && removed[len(removed)-1] == added[len(added)-1] {
		removed, added = removed[:len(removed)-1], added[:len(added)-1]
	}
	blank := func(line string) bool { return strings.TrimSpace(line) == "" }
	removed, added = slices.DeleteFunc(removed, blank), slices.DeleteFunc(added, blank)
	indent := commonIndent(slices.Concat(removed, added))
	return slices.Concat(diffSide("- ", removed, indent), diffSide("+ ", added, indent))
}

func diffSide(sign string, lines []string, indent int) []string {
	var side []string
	for i, line := range lines {
		if i == maxDiffLines-1 && len(lines) > maxDiffLines {
			return append(side, fmt.Sprintf("%s… %d more lines", sign, len(lines)-i))
		}
		side = append(side, sign+clip(line[indent:], maxLineWidth))
	}
	return side
}

func commonIndent(lines []string) int {
	if len(lines) == 0 {
		return 0
	}
	indent := lines[0][:len(lines[0])-len(strings.TrimLeft(lines[0], " \t"))]
	for _, line := range lines {
		for !strings.HasPrefix(line, indent) {
			indent = indent[:len(indent)-1]
		}
	}
	return len(indent)
}

// Change describes the change in one short line, with source text in code spans.
func Change(w report.Wekufe) string {
	const maxWidth = 50
	original, replacement := clip(oneLine(w.Original), maxWidth), clip(oneLine(w.Replacement), maxWidth)
	if replacement == "" {
		return MarkdownCode(original) + " removed"
	}
	return MarkdownCode(original) + " changed to " + MarkdownCode(replacement)
}

// Tests names the first few tests that reach it, in plain text, or is empty.
func Tests(w report.Wekufe) string {
	const maxNamed = 3
	named := w.CoveringTests[:min(maxNamed, len(w.CoveringTests))]
	if more := w.CoveringCount - len(named); more > 0 && len(named) > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(named, ", "), more)
	}
	return strings.Join(named, ", ")
}

// Loss names the test that used to kill a weakened wekufe, and what happens now. For any other it is empty.
func Loss(w report.Wekufe) string {
	if w.WasKilledBy == nil {
		return ""
	}
	return fmt.Sprintf("%s used to catch this; now %s.", w.WasKilledBy.Test, w.Outcome.When())
}

// UncoveredHint says what a block is missing. It holds no source text.
func UncoveredHint(b report.Block) string {
	return fmt.Sprintf("No test runs this code, so %s here would go unnoticed; add a test that reaches it.",
		report.Count(len(b.Wekufe), "possible defect", "possible defects"))
}

// WeakeningHint says what was lost. It holds no source text.
func WeakeningHint(k report.Weakening) string {
	return fmt.Sprintf("Before this edit the tests caught %s that none catches now; restore the check, or test the same elsewhere.",
		report.Count(len(k.Wekufe), "defect", "defects"))
}

// WeakeningLines spells out the first wekufe of an edit in plain text, and counts the rest.
func WeakeningLines(k report.Weakening) []string {
	var lines []string
	for _, w := range shownOf(k) {
		lines = append(append(lines, w.Location()+": "+Loss(w)), Diff(w)...)
	}
	if rest := restOf(k); rest != "" {
		lines = append(lines, rest)
	}
	return lines
}

func shownOf(k report.Weakening) []report.Wekufe {
	return k.Wekufe[:min(len(k.Wekufe), maxWeakenedShown)]
}

func restOf(k report.Weakening) string {
	if len(k.Wekufe) <= maxWeakenedShown {
		return ""
	}
	return fmt.Sprintf("And %d more.", len(k.Wekufe)-maxWeakenedShown)
}
