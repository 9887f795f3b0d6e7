package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kalku/action/internal/language"
	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/internal/reni"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/spell"
	"github.com/kalku/action/internal/stryker"
)

// foreignRun is another framework's report, made in the folder dir of the tree at root.
type foreignRun struct {
	*stryker.Document
	root, dir string
	tests     map[string]string
}

// Import takes the findings of another framework, which ran in req.Dir, through the
// scope, waivers and gate of req. It runs nothing, and so takes the verdicts on trust.
func Import(ctx context.Context, req Request, document *stryker.Document) *report.Report {
	r := newRun(req, nil)
	err := r.importAll(ctx, foreignRun{document, req.Root, path.Clean(req.Dir), document.TestNames()})
	if err != nil {
		r.fail(ctx, err)
	}
	r.explainEmptiness(r.Scope.Kind != report.ScopeDiff || len(r.Changed) > 0, err)
	r.report.Conclude()
	return r.report
}

func (r *run) importAll(ctx context.Context, from foreignRun) error {
	origin, err := reni.Inspect(ctx, r.Root, func(dir string) bool { return filepath.Base(dir) == "node_modules" })
	if err != nil {
		return err
	}
	if err := r.readDeclarations(); err != nil {
		return err
	}
	r.Dir = from.dir
	inScope, err := r.filesInScope(&layout{origin: origin})
	if err != nil {
		return err
	}
	endings := map[string]bool{}
	for name := range from.Files {
		endings[path.Ext(name)] = true
	}
	files := r.foreignFiles(inScope, func(file string) bool { return endings[path.Ext(file)] })
	if err := r.adopt(from, files); err != nil {
		return err
	}
	r.report.Warnings = append(r.report.Warnings, r.waivers.stale(origin.Files)...)
	return nil
}

// foreignFiles keeps the files in scope that another framework is answerable for.
func (r *run) foreignFiles(inScope []string, claims func(file string) bool) []string {
	var files []string
	for _, file := range inScope {
		switch {
		case !claims(file) || !within(file, r.Dir):
		case r.excluded(file):
			r.skip(file, report.SkipExcluded)
		default:
			files = append(files, file)
		}
	}
	return files
}

// adopt adds the findings in these files to the report.
func (r *run) adopt(from foreignRun, files []string) error {
	tool := cmp.Or(from.Framework.Name, "the other framework")
	byPath := map[string]stryker.File{}
	for _, name := range slices.Sorted(maps.Keys(from.Files)) {
		// Were paths that lead nowhere passed over, a report of the wrong folder would pass the gate.
		file := from.pathOf(name)
		if _, err := readInside(from.root, file); err != nil {
			return fmt.Errorf("the report of %s names %s, which is not under %s; work in the folder where it ran, on the same files", tool, name, filepath.Join(r.Root, from.dir))
		}
		byPath[file] = from.Files[name]
	}
	r.report.Projects = append(r.report.Projects, report.Project{
		Language: spell.Foreign, Dir: from.dir, Toolchain: strings.TrimSpace(tool + " " + from.Framework.Version),
	})
	for _, file := range files {
		found, ok := byPath[file]
		if !ok {
			r.skip(file, "not in the report of "+tool)
		} else if err := r.adoptFile(from, tool, file, found); err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
	}
	r.waivers.examined(files, []string{spell.Foreign})
	return nil
}

// pathOf turns a name in the report, which may be absolute and of another machine, into a path from the root.
func (from foreignRun) pathOf(name string) string {
	slashed := func(name string) string { return strings.ReplaceAll(name, `\`, "/") }
	if inside, ok := strings.CutPrefix(name, from.root+"/"); ok {
		return inside
	}
	return path.Join(from.dir, strings.TrimPrefix(slashed(name), path.Clean(slashed(from.ProjectRoot))+"/"))
}

func (r *run) adoptFile(from foreignRun, tool, file string, found stryker.File) error {
	content, err := readInside(r.Root, file)
	if err != nil {
		return err
	}
	text := newSource(string(content))
	spans, err := found.Locate(text.text)
	if err != nil {
		return err
	}
	sites := make([]protocol.Site, len(spans))
	for i, span := range spans {
		// The schema knows no statements, so a waiver is tied to the line.
		start := text.lines[text.line(span[0])-1]
		line, _, _ := strings.Cut(text.text[start:], "\n")
		sites[i] = protocol.Site{
			Key: i, File: file, Start: span[0], End: span[1], Statement: [2]int{start, start + len(line)},
			Spell: spell.Foreign, Replacement: found.Mutants[i].Replacement,
		}
	}
	jobs, err := r.name(&project{language: &language.Language{Name: found.Language}}, text, sites)
	for _, j := range jobs {
		mutant, line := &found.Mutants[j.site.Key], j.wekufe.Span.Start.Line
		switch {
		case mutant.Status == stryker.Ignored && r.lines(file).Overlap(line, line):
			r.report.Noise["ignored by "+tool]++
		case r.admits(j, text):
			from.judge(&j.wekufe, tool, mutant)
			r.report.Sources[file] = text.text
			r.report.Wekufe = append(r.report.Wekufe, j.finished())
		}
	}
	return err
}

func (from foreignRun) judge(w *report.Wekufe, tool string, mutant *stryker.Mutant) {
	w.Foreign = &report.Foreign{Tool: tool, Operator: mutant.MutatorName, Status: mutant.Status}
	if w.Outcome == report.Equivalent {
		return
	}
	w.Outcome = mutant.Outcome()
	w.Why = fmt.Sprintf("The %s operator of %s made this change, with the status %s.", mutant.MutatorName, tool, mutant.Status)
	w.CoveringCount = len(mutant.CoveredBy)
	for _, id := range mutant.CoveredBy[:min(len(mutant.CoveredBy), namedInReport)] {
		w.CoveringTests = append(w.CoveringTests, cmp.Or(from.tests[id], id))
	}
	if w.Outcome == report.Killed && len(mutant.KilledBy) > 0 {
		w.KilledBy = new(cmp.Or(from.tests[mutant.KilledBy[0]], mutant.KilledBy[0]))
	}
}
