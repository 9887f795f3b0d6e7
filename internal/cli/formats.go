package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/kalku/action/internal/annotate"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/report/format"
	"github.com/kalku/action/internal/stryker"
)

// outputFormat is one way to write a report.
type outputFormat struct {
	Name  string `json:"name"`
	For   string `json:"for"`
	write func(io.Writer, *report.Report) error
}

const (
	humanFormat = "human"
	// summaryBudget is the most that GitHub takes as a step's summary.
	summaryBudget = 1 << 20
)

// formats lists the formats; colour is for the one that can use it.
func formats(colour bool) []outputFormat {
	return []outputFormat{
		{humanFormat, "a terminal: each finding as a small diff", func(w io.Writer, r *report.Report) error {
			return format.WriteHuman(w, r, colour)
		}},
		{"json", "scripts, and saving the whole result", format.WriteJSON},
		{"github", "annotations in a GitHub Actions job", annotate.WriteCommands},
		{"markdown", "a job summary, at most 1 MiB", func(w io.Writer, r *report.Report) error {
			return format.WriteMarkdown(w, r, summaryBudget)
		}},
		{"agent", "coding agents: a line of JSON for each finding, then a summary", format.WriteAgent},
		{"sarif", "code scanning: SARIF 2.1.0", format.WriteSARIF},
		{"stryker", "viewers of mutation-testing-report-schema", stryker.Write},
		{"html", "a browser: one offline file with the findings in the source", format.WriteHTML},
	}
}

func formatNames() string {
	var names []string
	for _, f := range formats(false) {
		names = append(names, f.Name)
	}
	return strings.Join(names, ", ")
}

func findFormat(name string, colour bool) (outputFormat, error) {
	for _, f := range formats(colour) {
		if f.Name == name {
			return f, nil
		}
	}
	return outputFormat{}, fmt.Errorf("unknown format %q; choose from %s", name, formatNames())
}
