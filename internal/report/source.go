package report

import (
	"fmt"
	"strings"
)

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

// excerpts cuts each file into lines once, however many findings it has.
type excerpts struct {
	report *Report
	lines  map[string][]string
}

func (r *Report) excerpts() excerpts { return excerpts{r, map[string][]string{}} }

// around gives the numbered lines from first to last with a few beside them, or nil without the file's text.
func (e excerpts) around(file string, first, last int) []string {
	const margin, most = 5, 60
	if source, err := e.report.Source(file); err == nil && e.lines[file] == nil {
		e.lines[file] = sourceLines(source)
	}
	lines := e.lines[file]
	var numbered []string
	for n := max(1, first-margin); n <= min(len(lines), last+margin, first+most); n++ {
		numbered = append(numbered, fmt.Sprintf("%4d  %s", n, clip(lines[n-1], widestLine)))
	}
	return numbered
}

func sourceLines(source string) []string { return splitLines(strings.TrimRight(source, "\r\n")) }
