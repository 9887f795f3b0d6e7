package stryker

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf16"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/kalku/action/internal/report"
)

// Ignored is the status of a mutant that the framework was told to leave alone.
const Ignored = "Ignored"

const byteOrderMark = "\ufeff"

// outcomes says what each other status means here. A timeout is no kill, though the frameworks score it as one.
var outcomes = map[string]report.Outcome{
	"Killed": report.Killed, "Survived": report.Survived, "NoCoverage": report.NoCoverage, "Timeout": report.Timeout,
	"CompileError": report.CompileError, "RuntimeError": report.Crashed, "Pending": report.NotRun,
}

// Read reads another framework's report.
func Read(content []byte) (*Document, error) { return Decode(bytes.NewReader(content)) }

// Decode is Read for a stream. It stops at the first byte that is not JSON.
func Decode(from io.Reader) (*Document, error) {
	const fix = "give it the report in mutation-testing-report-schema, which Stryker's json reporter writes"
	decoder := json.NewDecoder(transform.NewReader(from, unicode.BOMOverride(transform.Nop)))
	var d Document
	if err := decoder.Decode(&d); err != nil {
		return nil, fmt.Errorf("it is cut short or of another format (%w); %s", err, fix)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.New("more follows the report; " + fix)
	}
	major, _, _ := strings.Cut(d.SchemaVersion, ".")
	switch {
	case d.Files == nil || major == "":
		return nil, errors.New("it has no schemaVersion or no files; " + fix)
	case major != "1" && major != "2":
		return nil, fmt.Errorf("it has schemaVersion %s, and kalku reads 1 and 2", d.SchemaVersion)
	case d.Framework.Name == "kalku":
		// The schema has no place for all that kalku's gate rests on.
		return nil, errors.New("kalku wrote it; give kalku report the run's json report instead")
	}
	for name, file := range d.Files {
		for _, m := range file.Mutants {
			if m.Status != Ignored && m.Outcome() == "" {
				return nil, fmt.Errorf("mutant %s of %s has the unknown status %q", m.ID, name, m.Status)
			}
		}
	}
	return &d, nil
}

// Outcome is kalku's word for the mutant's status; there is none for Ignored.
func (m *Mutant) Outcome() report.Outcome { return outcomes[m.Status] }

// TestNames gives the name of each test by its id.
func (d *Document) TestNames() map[string]string {
	names := map[string]string{}
	for _, file := range d.TestFiles {
		for _, test := range file.Tests {
			names[test.ID] = test.Name
		}
	}
	return names
}

// Locate gives the bytes that each mutant replaces in the file as stored, which may differ
// from the document's copy in its line ends and byte order mark, but in nothing else.
func (f *File) Locate(stored string) ([][2]int, error) {
	plain := func(text string) string {
		return strings.ReplaceAll(strings.TrimPrefix(text, byteOrderMark), "\r\n", "\n")
	}
	if plain(stored) != plain(f.Source) {
		return nil, errors.New("it has changed since the report was made; run the other framework again")
	}
	lines := strings.Split(strings.TrimPrefix(stored, byteOrderMark), "\n")
	starts := []int{len(stored) - len(strings.TrimPrefix(stored, byteOrderMark))}
	for i, line := range lines {
		starts = append(starts, starts[i]+len(line)+len("\n"))
	}
	offset := func(at Position) int {
		if at.Line < 1 || at.Line > len(lines) || at.Column < 1 {
			return -1
		}
		if at.Line == 1 && strings.HasPrefix(f.Source, byteOrderMark) {
			at.Column-- // The framework counted the mark.
		}
		return starts[at.Line-1] + bytesBefore(strings.TrimSuffix(lines[at.Line-1], "\r"), at.Column)
	}
	spans := make([][2]int, len(f.Mutants))
	for i, m := range f.Mutants {
		start, end := offset(m.Location.Start), offset(m.Location.End)
		if start < 0 || end < start {
			return nil, fmt.Errorf("mutant %s lies outside it", m.ID)
		}
		spans[i] = [2]int{start, end}
	}
	return spans, nil
}

// bytesBefore is the length of a line up to a column, or all of it for a column past its end.
func bytesBefore(line string, column int) int {
	for offset, r := range line {
		if column <= 1 {
			return offset
		}
		column -= utf16.RuneLen(r)
	}
	return len(line)
}
