package format_test

import (
	"io"

	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/report/format"
	"github.com/kalku/action/internal/report/reporttest"
)

// hostile holds text in every place where a project's own can be.
func hostile(text string) *report.Report {
	file, source := text+".go", "a "+text+" b"
	var all []report.Wekufe
	for _, outcome := range []report.Outcome{report.Survived, report.NoCoverage, report.Timeout, report.Killed} {
		w := reporttest.Change(file, source, "literal", text, text+text, outcome)
		w.Enclosing, w.Why, w.CoveringTests = text, text, []string{text}
		all = append(all, w)
	}
	accepted, forged := all[0], all[0]
	accepted.Accepted, forged.Hint, forged.Waiver = text, text, text
	r := reporttest.Concluded(append(all, accepted, forged)...)
	list := []string{text, "first\n" + text}
	r.Sources[file] = source
	r.FailingTests, r.FlakyTests, r.Warnings, r.Errors = list, list, list, list
	r.Loosened = report.Loosened{Waivers: list, Generated: list, Settings: list}
	r.Skipped, r.Noise = []report.Skipped{{File: text, Reason: text}}, map[string]int{text: 1}
	r.Unmeasured, r.LackingSpells = []report.Unmeasured{{File: text + ".kt", Reason: text, Fix: text}}, map[string][]string{text: {text}}
	r.Projects = []report.Project{{Language: text, Dir: text, Toolchain: text}}
	r.Conclude()
	return r
}

func human(w io.Writer, r *report.Report) error    { return format.WriteHuman(w, r, false) }
func markdown(w io.Writer, r *report.Report) error { return format.WriteMarkdown(w, r, 0) }
