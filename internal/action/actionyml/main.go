// Command actionyml writes the action.yml of every variant of the Action. Its argument is the repository's root.
package main

import (
	"cmp"
	_ "embed"
	"errors"
	"log"
	"os"
	"path/filepath"
	"strings"
	"text/template"

	"github.com/kalku/action/workers"
)

type input struct{ Name, Description, Default string }

// Variable is the name under which the composite action passes the input on.
func (i input) Variable() string {
	return "INPUT_" + strings.ToUpper(strings.ReplaceAll(i.Name, "-", "_"))
}

type output struct{ Name, Description string }

var inputs = []input{
	{"token", "Fetches the commits that the checkout lacks, and posts the review. No test gets it.", "${{ github.token }}"},
	{"working-directory", "The folder that the run keeps to, from the workspace.", "."},
	{"scope", "diff for the changed lines, or all.", "diff"},
	{"base", "The branch, tag or commit to compare with. By default the event says.", ""},
	{"spells", "The kinds of defect to try, separated by commas. By default run.spells says.", ""},
	{"fail-on", "The outcomes that fail the step, separated by commas; none only advises. By default score.fail_on says.", ""},
	{"setup", "A shell command that readies the project, in place of the usual installing of dependencies.", ""},
	{"budget", "How long the run may take, such as 5m. What is left untried fails the step.", ""},
	{"shard", "The part of the run that this job takes, such as 1/4.", ""},
	{"review", "auto posts review threads when the token may, true warns when it may not, false never posts.", "auto"},
	{"cache", "true keeps dependencies, builds, verdicts and the default branch's baseline for later jobs; false does not.", "true"},
	{"report", "Where to write the JSON report. By default in the runner's temporary directory.", ""},
}

var outputs = []output{
	{"survived", "How many changes no test noticed."},
	{"killed", "How many changes a test caught."},
	{"no-coverage", "How many changes are in code that no test runs."},
	{"unmeasured", "How many files have code in scope that could not be measured."},
	{"score", "killed / (killed + survived), from 0 to 1; empty when both are 0."},
	{"report", "The path of the JSON report."},
}

//go:embed action.yml.tmpl
var templateText string

// variant is the root Action, the host's, or one language's.
type variant struct {
	Host            bool
	Language, Title string
	Inputs          []input
	Outputs         []output
}

// files returns the text of each action.yml by its path.
func files() (map[string]string, error) {
	// The usual delimiters belong to GitHub's expressions.
	page, err := template.New("").Delims("[[", "]]").Parse(templateText)
	if err != nil {
		return nil, err
	}
	variants := map[string]variant{".": {}, "host": {Host: true}}
	for _, known := range workers.All {
		name := known.VariantName()
		variants[name] = variant{Language: name, Title: cmp.Or(known.Title, strings.ToUpper(name[:1])+name[1:])}
	}
	texts := map[string]string{}
	for dir, v := range variants {
		var text strings.Builder
		v.Inputs, v.Outputs = inputs, outputs
		if err := page.Execute(&text, v); err != nil {
			return nil, err
		}
		texts[filepath.Join(dir, "action.yml")] = text.String()
	}
	return texts, nil
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: actionyml ROOT")
	}
	texts, err := files()
	for name, text := range texts {
		path := filepath.Join(os.Args[1], name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644))
	}
	if err != nil {
		log.Fatal(err)
	}
}
