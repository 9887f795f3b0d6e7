package report

import (
	"embed"
	"html/template"
	"io"
	"maps"
	"path"
	"slices"
)

//go:embed page
var pageFiles embed.FS

// page is what the HTML template shows.
type page struct {
	*Report
	Filters []share
	Folders []folder
}

// tally is a row of the picture: a folder's or a file's outcomes as parts of a bar.
type tally struct {
	Name, Score string
	Total, Gaps int
	Shares      []share
}

type share struct {
	Outcome Outcome
	Count   int
}

type folder struct {
	tally
	Files []sourceFile
}

type sourceFile struct {
	tally
	Path  string
	Lines []sourceLine
}

type sourceLine struct {
	Number int
	Pieces []piece
	Wekufe []*Wekufe
}

// piece is a stretch of a line under the most telling wekufe that covers it, or under none.
type piece struct {
	Text    string
	Outcome Outcome
}

// labels name the outcomes for readers who know no glossary.
var labels = map[Outcome]string{
	Survived: "Not noticed", NoCoverage: "Not run by any test", Timeout: "Timed out", Crashed: "Crashed",
	Nondeterministic: "Result varied", Error: "Could not be tried", NotRun: "Not tried", CompileError: "Did not compile",
	Equivalent: "Equivalent", Killed: "Caught",
}

// WriteHTML writes one page that needs no network: the source with its findings in place.
func WriteHTML(w io.Writer, r *Report) error {
	layout, err := template.New("page.html").Funcs(template.FuncMap{
		"label":        func(o Outcome) string { return labels[o] },
		"visible":      Visible,
		"spans":        codeSpans,
		"introduction": func() string { return Introduction },
		"howToWaive":   func() string { return HowToWaive },
	}).ParseFS(pageFiles, "page/*")
	if err != nil {
		return err
	}
	folders, err := r.folders()
	if err != nil {
		return err
	}
	return layout.Execute(VisibleWriter(w), page{r, tallyOf("", r.Wekufe).Shares, folders})
}

func (r *Report) folders() ([]folder, error) {
	byFile := r.ByFile()
	files, wekufe := map[string][]sourceFile{}, map[string][]Wekufe{}
	for _, name := range slices.Sorted(maps.Keys(byFile)) {
		source, err := r.Source(name)
		if err != nil {
			return nil, err
		}
		dir := path.Dir(name)
		files[dir] = append(files[dir], sourceFile{tallyOf(path.Base(name), byFile[name]), name, annotated(source, byFile[name])})
		wekufe[dir] = append(wekufe[dir], byFile[name]...)
	}
	return each(slices.Sorted(maps.Keys(files)), func(dir string) folder { return folder{tallyOf(dir+"/", wekufe[dir]), files[dir]} }), nil
}

func tallyOf(name string, wekufe []Wekufe) tally {
	part := &Report{Wekufe: slices.Clone(wekufe)}
	part.Conclude()
	t := tally{Name: name, Score: "–", Total: len(wekufe), Gaps: len(part.Open(Survived)) + len(part.Open(NoCoverage))}
	if part.Score != nil {
		t.Score = Percent(*part.Score)
	}
	for _, meaning := range Outcomes {
		if count := part.Counts[meaning.Outcome]; count > 0 {
			t.Shares = append(t.Shares, share{meaning.Outcome, count})
		}
	}
	return t
}

func annotated(source string, wekufe []Wekufe) []sourceLine {
	starting := map[int][]*Wekufe{}
	for i := range wekufe {
		line := wekufe[i].Span.Start.Line
		starting[line] = append(starting[line], &wekufe[i])
	}
	var lines []sourceLine
	for i, text := range sourceLines(source) {
		lines = append(lines, sourceLine{i + 1, pieces([]rune(text), starting[i+1]), starting[i+1]})
	}
	return lines
}

// pieces cuts a line where the wekufe that start on it, most telling first, begin and end.
func pieces(line []rune, wekufe []*Wekufe) []piece {
	outcomes := make([]Outcome, len(line))
	for _, w := range slices.Backward(wekufe) {
		end := len(line)
		if w.Span.End.Line == w.Span.Start.Line {
			end = min(end, w.Span.End.Col-1)
		}
		for i := max(0, w.Span.Start.Col-1); i < end; i++ {
			outcomes[i] = w.Outcome
		}
	}
	var cut []piece
	for start, end := 0, 0; start < len(line); start = end {
		for end < len(line) && outcomes[end] == outcomes[start] {
			end++
		}
		cut = append(cut, piece{Visible(string(line[start:end])), outcomes[start]})
	}
	return cut
}
