package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kalku/action/internal/waiver"
)

// The bounds of a small diff.
const (
	mostDiffLines = 8
	widestLine    = 160
	widestBefore  = 100
)

// Diff shows the change as a few lines that start with "- " or "+ ". They hold source text as it is.
func (w *Wekufe) Diff() []string {
	before := w.Before
	if runes := []rune(before); len(runes) > widestBefore && len(before+w.Original+w.After) > widestLine {
		before = "…" + string(runes[len(runes)-widestBefore:])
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
		if i == mostDiffLines-1 && len(lines) > mostDiffLines {
			return append(side, fmt.Sprintf("%s… %d more lines", sign, len(lines)-i))
		}
		side = append(side, sign+clip(line[indent:], widestLine))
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

// Change words the change in one short line, with source text in code spans.
func (w *Wekufe) Change() string {
	const widest = 50
	original, replacement := clip(oneLine(w.Original), widest), clip(oneLine(w.Replacement), widest)
	if replacement == "" {
		return MarkdownCode(original) + " removed"
	}
	return MarkdownCode(original) + " changed to " + MarkdownCode(replacement)
}

// Location is file:line:column.
func (w *Wekufe) Location() string {
	start := w.Place().Start
	return fmt.Sprintf("%s:%d:%d", w.PlaceFile(), start.Line, start.Col)
}

// Tests names the first few tests that reach it, in plain text, or is empty.
func (w *Wekufe) Tests() string {
	const mostNamed = 3
	named := w.CoveringTests[:min(mostNamed, len(w.CoveringTests))]
	if more := w.CoveringCount - len(named); more > 0 && len(named) > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(named, ", "), more)
	}
	return strings.Join(named, ", ")
}

// WaiverLine is the line to paste into a waiver file; the reason goes at its end.
func (w *Wekufe) WaiverLine() string { return waiver.Line(w.Waiver, "") }

// Open returns the wekufe of one outcome in scope that nobody has accepted, most telling first.
func (r *Report) Open(outcome Outcome) []Wekufe {
	return r.filter(func(w Wekufe) bool { return w.Outcome == outcome && w.Accepted == "" && !w.Weakened })
}

func (r *Report) filter(keep func(Wekufe) bool) []Wekufe {
	var kept []Wekufe
	for _, w := range r.Wekufe {
		if keep(w) {
			kept = append(kept, w)
		}
	}
	return kept
}

// Block is a run of lines in one declaration that no test reaches. It is one finding.
type Block struct {
	File, Enclosing string
	// First and Last are lines, where reviewers see them.
	First, Last int
	// Wekufe are in the order of the file, and never empty.
	Wekufe []Wekufe
}

// widestGap is how many lines with no site a block may bridge.
const widestGap = 3

// Uncovered groups the open no_coverage wekufe into blocks, by file and line.
func (r *Report) Uncovered() []Block {
	inOrder := r.filter(func(w Wekufe) bool { return w.Outcome != Equivalent && !w.Weakened })
	slices.SortStableFunc(inOrder, func(a, b Wekufe) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Span.Start.Byte, b.Span.Start.Byte))
	})
	var blocks []Block
	growing := false
	for _, w := range inOrder {
		if w.Outcome != NoCoverage || w.Accepted != "" {
			growing = false
			continue
		}
		place := w.Place()
		if !growing || !blocks[len(blocks)-1].adjoins(&w) {
			blocks = append(blocks, Block{File: w.File, Enclosing: w.Enclosing, First: place.Start.Line})
		}
		block := &blocks[len(blocks)-1]
		block.Last = max(block.Last, place.LastLine())
		block.Wekufe = append(block.Wekufe, w)
		growing = true
	}
	return blocks
}

// LastLine is the last line that holds any of the span.
func (s Span) LastLine() int {
	if s.End.Col == 1 && s.End.Line > s.Start.Line {
		return s.End.Line - 1
	}
	return s.End.Line
}

func (b Block) adjoins(w *Wekufe) bool {
	return b.File == w.File && b.Enclosing == w.Enclosing && w.Place().Start.Line <= b.Last+widestGap+1
}

// Location is file:line, or file:first-last.
func (b Block) Location() string {
	if b.Last > b.First {
		return fmt.Sprintf("%s:%d-%d", b.File, b.First, b.Last)
	}
	return fmt.Sprintf("%s:%d", b.File, b.First)
}

// Hint says what is missing. It holds no source text.
func (b Block) Hint() string {
	return fmt.Sprintf("No test runs this code, so %s here would go unnoticed; add a test that reaches it.",
		Count(len(b.Wekufe), "possible defect", "possible defects"))
}

// WaiverLines gives the line of each of its wekufe.
func (b Block) WaiverLines() []string { return waiverLines(b.Wekufe) }

func waiverLines(wekufe []Wekufe) []string {
	return each(wekufe, func(w Wekufe) string { return w.WaiverLine() })
}
