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

// context gives the numbered lines from first to last with a few around them, or nil without the file's text.
func (r *Report) context(file string, first, last int) []string {
	const around, most = 5, 60
	source, err := r.Source(file)
	if err != nil {
		return nil
	}
	lines := splitLines(strings.TrimRight(source, "\r\n"))
	var numbered []string
	for n := max(1, first-around); n <= min(len(lines), last+around, first+most); n++ {
		numbered = append(numbered, fmt.Sprintf("%4d  %s", n, clip(lines[n-1], widestLine)))
	}
	return numbered
}
