package stryker_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/stryker"
)

const source = "f('é😀', a < b,\n  '😀', c)\n"

func mutantAt(startLine, startColumn, endLine, endColumn int) stryker.Mutant {
	return stryker.Mutant{Location: stryker.Location{
		Start: stryker.Position{Line: startLine, Column: startColumn}, End: stryker.Position{Line: endLine, Column: endColumn},
	}}
}

func TestColumnsAreWrittenInUTF16Units(t *testing.T) {
	r := &report.Report{Sources: map[string]string{"a.js": "\ufeff" + source}, Wekufe: []report.Wekufe{{
		File: "a.js", Outcome: report.Survived, Span: report.Span{Start: report.Position{Line: 1, Col: 9}, End: report.Position{Line: 2, Col: 9}},
	}}}
	var written bytes.Buffer
	if err := stryker.Write(&written, r); err != nil {
		t.Fatal(err)
	}
	var document stryker.Document
	if err := json.Unmarshal(written.Bytes(), &document); err != nil {
		t.Fatal(err)
	}
	if file := document.Files["a.js"]; file.Source != source || file.Mutants[0].Location != mutantAt(1, 10, 2, 10).Location {
		t.Errorf("got %+v", file)
	}
}

func TestAMutantIsFoundHoweverItsFileWasSaved(t *testing.T) {
	windows := "\ufeff" + strings.ReplaceAll(source, "\n", "\r\n")
	for _, stored := range []string{source, windows} {
		for _, file := range []stryker.File{
			{Source: source, Mutants: []stryker.Mutant{mutantAt(1, 10, 1, 15), mutantAt(2, 9, 2, 99)}},
			{Source: windows, Mutants: []stryker.Mutant{mutantAt(1, 11, 1, 16), mutantAt(2, 9, 2, 99)}},
		} {
			spans, err := file.Locate(stored)
			if err != nil {
				t.Fatal(err)
			}
			for i, want := range []string{"a < b", "c)"} {
				if got := stored[spans[i][0]:spans[i][1]]; got != want {
					t.Errorf("%q in %q: got %q, want %q", file.Source, stored, got, want)
				}
			}
		}
	}
}

func TestAMutantOutsideItsFileIsRefused(t *testing.T) {
	for _, mutant := range []stryker.Mutant{{}, mutantAt(1, 1, 9, 1), mutantAt(2, 1, 1, 1)} {
		file := stryker.File{Source: source, Mutants: []stryker.Mutant{mutant}}
		if spans, err := file.Locate(source); err == nil {
			t.Errorf("%v gave %v", mutant.Location, spans)
		}
	}
}

func TestWhatCannotBeGatedIsRefused(t *testing.T) {
	for content, want := range map[string]string{
		`{"schemaVersion": "1.0", "fil`:       "cut short",
		`{"schemaVersion": "1.0"}`:            "no files",
		`{"schemaVersion": "3", "files": {}}`: "reads 1 and 2",

		`{"schemaVersion": "2", "files": {}, "framework": {"name": "kalku"}}`:       "kalku report",
		`{"schemaVersion": "2", "files": {"a": {"mutants": [{"status": "Fine"}]}}}`: `unknown status "Fine"`,
	} {
		if _, err := stryker.Read([]byte(content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", content, err, want)
		}
	}
}
