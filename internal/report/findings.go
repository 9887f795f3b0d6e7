package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kalku/action/internal/waiver"
)

// Location is file:line:column.
func (w *Wekufe) Location() string {
	start := w.Place().Start
	return fmt.Sprintf("%s:%d:%d", w.PlaceFile(), start.Line, start.Col)
}

// WaiverLine is the line to paste into a waiver file; the reason goes at its end.
func (w *Wekufe) WaiverLine() string { return waiver.Line(w.Waiver, "") }

// Open returns the wekufe of one outcome in scope that nobody has accepted, most telling first.
// A survivor that repeats another is among that one's Repeats instead.
func (r *Report) Open(outcome Outcome) []Wekufe {
	return r.filter(func(w Wekufe) bool { return w.isOpen(outcome) && !w.folded })
}

func (w *Wekufe) isOpen(outcome Outcome) bool {
	return w.Outcome == outcome && w.Accepted == "" && !w.Weakened
}

// Repeats are the open survivors that show the same gap as this one.
func (w *Wekufe) Repeats() []Wekufe { return w.repeats }

func (r *Report) foldRepeats() {
	shown := map[string]*Wekufe{}
	for i := range r.Wekufe {
		w := &r.Wekufe[i]
		if w.repeats, w.folded = nil, false; w.isOpen(Survived) && w.SameAs == "" {
			shown[w.ID] = w
		}
	}
	for i := range r.Wekufe {
		if w, first := &r.Wekufe[i], shown[r.Wekufe[i].SameAs]; first != nil && w.SameAs != "" && w.isOpen(Survived) {
			w.folded, first.repeats = true, append(first.repeats, *w)
		}
	}
}

// WaiverLines are those of a survivor and its repeats.
func (w *Wekufe) WaiverLines() []string { return waiverLines(append([]Wekufe{*w}, w.repeats...)) }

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

// maxBlockGap is how many lines with no wekufe may lie between two wekufe of one block.
const maxBlockGap = 3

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
	return b.File == w.File && b.Enclosing == w.Enclosing && w.Place().Start.Line <= b.Last+maxBlockGap+1
}

// Location is file:line, or file:first-last.
func (b Block) Location() string {
	if b.Last > b.First {
		return fmt.Sprintf("%s:%d-%d", b.File, b.First, b.Last)
	}
	return fmt.Sprintf("%s:%d", b.File, b.First)
}

// WaiverLines gives the line of each of its wekufe.
func (b Block) WaiverLines() []string { return waiverLines(b.Wekufe) }

// waiverLines leaves out a wekufe that is the same program as another here, which one line waives. One that merely
// has the same witness keeps its line, since the next search may find it another.
func waiverLines(wekufe []Wekufe) []string {
	var lines []string
	for _, w := range wekufe {
		if w.SameAs == "" || w.Witness != nil || !slices.ContainsFunc(wekufe, func(other Wekufe) bool { return other.ID == w.SameAs }) {
			lines = append(lines, w.WaiverLine())
		}
	}
	return lines
}

// OtherBlockers are the wekufe in scope that fail the gate though they neither survived nor lack coverage.
func (r *Report) OtherBlockers() []Wekufe {
	return r.filter(func(w Wekufe) bool {
		return w.Outcome != Survived && w.Outcome != NoCoverage && !w.Weakened && r.Gate.Blocks(w)
	})
}

// Source is the text of a file that has a wekufe, less any byte order mark.
func (r *Report) Source(file string) (string, error) {
	source, ok := r.Sources[file]
	if !ok {
		return "", fmt.Errorf("the report lacks the text of %s, which this format shows; run kalku again to write a whole report", file)
	}
	return strings.TrimPrefix(source, "\ufeff"), nil
}

// ByFile groups the wekufe by file, each group most telling first.
func (r *Report) ByFile() map[string][]Wekufe {
	files := map[string][]Wekufe{}
	for _, w := range r.Wekufe {
		files[w.File] = append(files[w.File], w)
	}
	return files
}

// Accepted returns the wekufe that a waiver accepts.
func (r *Report) Accepted() []Wekufe {
	return r.filter(func(w Wekufe) bool { return w.Accepted != "" })
}

// Weakenings groups the open weakened wekufe by the edit that they are blamed on.
func (r *Report) Weakenings() []Weakening {
	return WeakeningsOf(r.filter(func(w Wekufe) bool { return w.WasKilledBy != nil && w.Accepted == "" }))
}
