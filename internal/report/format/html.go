package format

import (
	"embed"
	"html/template"
	"io"
	"maps"
	"path"
	"slices"

	"github.com/kalku/action/internal/report"
)

//go:embed page
var pageFiles embed.FS

// page is what the HTML template shows.
type page struct {
	*report.Report
	Filters []share
	Folders []folder
}

// tally is a row of the overview table: the outcomes of a folder or a file, as parts of a bar.
type tally struct {
	Name, Score string
	Total, Gaps int
	Shares      []share
}

type share struct {
	Outcome report.Outcome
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
	Wekufe []*report.Wekufe
}

// piece is a part of a line, with the outcome of the first wekufe that covers it, if any does.
type piece struct {
	Text    string
	Outcome report.Outcome
}

// labels name the outcomes for readers who know no glossary.
var labels = map[report.Outcome]string{
	report.Survived: "Not noticed", report.NoCoverage: "Not run by any test", report.Timeout: "Timed out", report.Crashed: "Crashed",
	report.Nondeterministic: "Result varied", report.Error: "Could not be tried", report.NotRun: "Not tried", report.CompileError: "Did not compile",
	report.Equivalent: "Equivalent", report.Killed: "Caught",
}

// WriteHTML writes one page that needs no network: the source with its findings in place.
func WriteHTML(w io.Writer, r *report.Report) error {
	layout, err := template.New("page.html").Funcs(template.FuncMap{
		"label":    func(o report.Outcome) string { return labels[o] },
		"visible":  Visible,
		"spans":    codeSpans,
		"headline": Headline, "tally": Tally, "alerts": Alerts, "background": Background,
		"change": Change, "diff": Diff, "loss": Loss, "tests": Tests, "witness": MarkdownWitness,
		"offeredNote": func() string { return OfferedNote }, "lines": VisibleLines,
		"introduction": func() string { return Introduction },
		"howToWaive":   func() string { return HowToWaive },
	}).ParseFS(pageFiles, "page/*")
	if err != nil {
		return err
	}
	folders, err := foldersOf(r)
	if err != nil {
		return err
	}
	return layout.Execute(VisibleWriter(w), page{r, tallyOf("", r.Wekufe).Shares, folders})
}

func foldersOf(r *report.Report) ([]folder, error) {
	byFile := r.ByFile()
	files, wekufe := map[string][]sourceFile{}, map[string][]report.Wekufe{}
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

func tallyOf(name string, wekufe []report.Wekufe) tally {
	part := &report.Report{Wekufe: slices.Clone(wekufe)}
	part.Conclude()
	t := tally{Name: name, Score: "–", Total: len(wekufe), Gaps: len(part.Open(report.Survived)) + len(part.Open(report.NoCoverage))}
	if part.Score != nil {
		t.Score = Percent(*part.Score)
	}
	for _, meaning := range report.Outcomes {
		if count := part.Counts[meaning.Outcome]; count > 0 {
			t.Shares = append(t.Shares, share{meaning.Outcome, count})
		}
	}
	return t
}

func annotated(source string, wekufe []report.Wekufe) []sourceLine {
	starting := map[int][]*report.Wekufe{}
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
func pieces(line []rune, wekufe []*report.Wekufe) []piece {
	outcomes := make([]report.Outcome, len(line))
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
