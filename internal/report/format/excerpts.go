package format

import (
	"fmt"
	"strings"

	"github.com/kalku/action/internal/report"
)

// excerpts cuts each file into lines once, however many findings it has.
type excerpts struct {
	report *report.Report
	lines  map[string][]string
}

func excerptsOf(r *report.Report) excerpts { return excerpts{r, map[string][]string{}} }

// around gives the numbered lines from first to last with a few beside them, or nil without the file's text.
func (e excerpts) around(file string, first, last int) []string {
	const margin, maxLines = 5, 60
	if source, err := e.report.Source(file); err == nil && e.lines[file] == nil {
		e.lines[file] = sourceLines(source)
	}
	lines := e.lines[file]
	var numbered []string
	for n := max(1, first-margin); n <= min(len(lines), last+margin, first+maxLines); n++ {
		numbered = append(numbered, fmt.Sprintf("%4d  %s", n, clip(lines[n-1], maxLineWidth)))
	}
	return numbered
}

func sourceLines(source string) []string { return splitLines(strings.TrimRight(source, "\r\n")) }

func (e excerpts) brief(w report.Wekufe) Brief {
	brief := Brief{
		Type: string(w.Outcome), ID: w.ID, Language: w.Language,
		File: w.File, Line: w.Span.Start.Line, Col: w.Span.Start.Col, Enclosing: w.Enclosing,
		Spell: w.Spell, Original: w.Original, Replacement: w.Replacement,
		Diff: Diff(w), Context: e.around(w.File, w.Span.Start.Line, w.Span.LastLine()),
		Why: w.Why, CoveringTests: w.CoveringTests, Accepted: w.Accepted, WasKilledBy: w.WasKilledBy, Verify: "kalku cast " + w.ID,
	}
	if w.Outcome == report.Survived {
		brief.Hint, brief.Witness, brief.OfferedTest = w.Hint, w.Witness, w.OfferedTest
		brief.Others = each(w.Repeats(), func(other report.Wekufe) string { return other.ID })
	}
	if w.KilledBy != nil {
		brief.KilledBy = *w.KilledBy
	}
	return brief
}
