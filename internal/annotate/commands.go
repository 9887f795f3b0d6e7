package annotate

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"

	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/report/format"
	"github.com/kalku/action/internal/runner"
)

// maxPerLevel is how many errors, and how many warnings, the runner shows for one step.
const maxPerLevel = 10

// WriteCommands writes the report as workflow commands, which the runner turns into annotations.
// What fails the gate is an error while there is room, and then a warning, as advice is.
func WriteCommands(w io.Writer, r *report.Report) error {
	room := map[string]int{"error": maxPerLevel, "warning": maxPerLevel}
	var err error
	write := func(level, text string, properties ...runner.Property) {
		room[level]--
		err = errors.Join(err, runner.Command(w, level, text, properties...))
	}

	for _, note := range format.Alerts(r) {
		level := "warning"
		if note.Fails {
			level = "error"
		}
		write(level, message(strings.Split(strings.Join(note.Items, "\n"), "\n")), titled(note.Heading))
	}
	if r.BelowThreshold() || r.BelowRatchet() {
		write("error", format.Tally(r), titled(format.Headline(r)))
	}

	leftOut := 0
	for _, a := range Annotations(r) {
		switch {
		case a.Gates && room["error"] > 0:
			write("error", a.Message, a.properties()...)
		case room["warning"] > 0:
			write("warning", a.Message, a.properties()...)
		default:
			leftOut++
		}
	}
	if leftOut > 0 {
		write("notice", report.Count(leftOut, "more line has", "more lines have")+" findings than GitHub has room to annotate; the full report lists them all.", titled("More findings"))
	}
	_, last := fmt.Fprintln(w, format.LogLine(strings.TrimSpace("kalku: "+format.Headline(r)+". "+format.Tally(r))))
	return errors.Join(err, last)
}

func titled(title string) runner.Property {
	return runner.Property{Name: "title", Value: "kalku: " + title}
}

func (a Annotation) properties() []runner.Property {
	file := a.File
	// The runner needs the exact name, but one that could steer a terminal is spelled out. Line ends are escaped later.
	steers := func(r rune) bool {
		return r != '\r' && r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control)
	}
	if strings.ContainsFunc(file, steers) {
		file = format.Visible(file)
	}
	properties := []runner.Property{{Name: "file", Value: file}}
	number := func(name string, n int) {
		if n > 0 {
			properties = append(properties, runner.Property{Name: name, Value: strconv.Itoa(n)})
		}
	}
	number("line", a.Line)
	number("endLine", a.EndLine)
	number("col", a.Col)
	number("endColumn", a.EndCol)
	return append(properties, titled(a.Title))
}
