package stryker

import (
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/report/format"
	"github.com/kalku/action/internal/version"
)

var statuses = map[report.Outcome]string{
	report.Killed: "Killed", report.Survived: "Survived", report.NoCoverage: "NoCoverage",
	report.Timeout: "Timeout", report.CompileError: "CompileError", report.Equivalent: Ignored, report.NotRun: "Pending",
	report.Crashed: "RuntimeError", report.Nondeterministic: "RuntimeError", report.Error: "RuntimeError",
}

// Write writes a report in the schema. What the schema has no place for, such as the verdict,
// the tests that already fail and unmeasured source, is under config.kalku.
func Write(to io.Writer, r *report.Report) error {
	document := Document{
		SchemaVersion: "2",
		Thresholds:    Thresholds{High: 80, Low: 60},
		Framework:     Framework{"kalku", version.String()},
		Config:        map[string]any{"kalku": format.SummaryOf(r)},
		Files:         map[string]File{},
	}
	tests := map[string]bool{}
	for name, wekufe := range r.ByFile() {
		source, err := r.Source(name)
		if err != nil {
			return err
		}
		file := File{Language: wekufe[0].Language, Source: source}
		lines := strings.Split(source, "\n")
		for i := range wekufe {
			mutant := mutantOf(&wekufe[i], lines)
			file.Mutants = append(file.Mutants, mutant)
			for _, test := range slices.Concat(mutant.CoveredBy, mutant.KilledBy) {
				tests[test] = true
			}
		}
		document.Files[name] = file
	}
	if len(tests) > 0 {
		// The schema keeps the empty name for tests whose file is not known.
		var unfiled TestFile
		for _, test := range slices.Sorted(maps.Keys(tests)) {
			unfiled.Tests = append(unfiled.Tests, Test{test, test})
		}
		document.TestFiles = map[string]TestFile{"": unfiled}
	}
	encoder := json.NewEncoder(format.VisibleWriter(to))
	encoder.SetIndent("", "  ")
	return encoder.Encode(document)
}

func mutantOf(w *report.Wekufe, lines []string) Mutant {
	mutant := Mutant{
		ID: w.ID, MutatorName: w.Spell, Replacement: w.Replacement,
		Location: Location{inUTF16(w.Span.Start, lines), inUTF16(w.Span.End, lines)},
		Status:   statuses[w.Outcome], StatusReason: cmp.Or(w.Accepted, w.Why), CoveredBy: w.CoveringTests,
	}
	if w.Outcome == report.Survived {
		mutant.Description = strings.TrimSpace(format.Witness(*w) + " " + w.Hint)
	}
	if w.KilledBy != nil {
		mutant.KilledBy = []string{*w.KilledBy}
	}
	return mutant
}

// inUTF16 counts a character outside the basic plane as two columns.
func inUTF16(at report.Position, lines []string) Position {
	if at.Line < 1 || at.Line > len(lines) || at.Col < 1 {
		return Position{at.Line, at.Col}
	}
	line := []rune(lines[at.Line-1])
	return Position{at.Line, 1 + len(utf16.Encode(line[:min(at.Col-1, len(line))]))}
}
