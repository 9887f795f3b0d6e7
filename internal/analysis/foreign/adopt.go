package foreign

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/engine/plan"
	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/internal/reni"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/spell"
	"github.com/kalku/action/internal/stryker"
)

// Import gates a report that was made in req.Dir. It runs nothing, and so takes the verdicts on trust.
func Import(ctx context.Context, req engine.Request, document *stryker.Document) *report.Report {
	req.Config.Workers, req.Config.Foreign = nil, nil
	return engine.Run(ctx, req, nil, nil, func(_ context.Context, pass engine.Pass) []engine.Findings {
		endings := map[string]bool{}
		for name := range document.Files {
			endings[path.Ext(name)] = true
		}
		found := claim(pass, func(file string) bool { return endings[path.Ext(file)] })
		if found.Err == nil {
			found.Err = newSource(document, req.Root, pass.Scope.Dir).adopt(pass, &found)
		}
		return []engine.Findings{found}
	})
}

// claim starts the findings for the files in scope that another tester answers for.
func claim(pass engine.Pass, claims func(file string) bool) (found engine.Findings) {
	var inScope []string
	inScope, found.Err = pass.Scope.Files(pass.Layout.Origin.Files)
	for _, file := range inScope {
		switch {
		case !claims(file):
		case pass.Scope.Excludes(file):
			found.Skipped = append(found.Skipped, report.Skipped{File: file, Reason: report.SkipExcluded})
		default:
			found.Files = append(found.Files, file)
		}
	}
	return found
}

// source is another tester's report, made in the folder dir of the tree at root.
type source struct {
	*stryker.Document
	root, dir, tool string
	tests           map[string]string
}

func newSource(document *stryker.Document, root, dir string) source {
	return source{document, root, dir, cmp.Or(document.Framework.Name, "the other framework"), document.TestNames()}
}

// adopt adds what the report has for the claimed files.
func (s source) adopt(pass engine.Pass, found *engine.Findings) error {
	byPath := map[string]stryker.File{}
	for _, name := range slices.Sorted(maps.Keys(s.Files)) {
		// Were paths that lead nowhere passed over, a report of the wrong folder would pass the gate.
		file := s.pathOf(name)
		if _, err := reni.ReadInside(s.root, file); err != nil {
			return fmt.Errorf("the report of %s names %s, which is not under %s; work in the folder where it ran, on the same files",
				s.tool, name, filepath.Join(pass.Request.Root, s.dir))
		}
		byPath[file] = s.Files[name]
	}
	found.Projects = []report.Project{{Language: spell.Foreign, Dir: s.dir, Toolchain: strings.TrimSpace(s.tool + " " + s.Framework.Version)}}

	var files []plan.File
	var sites protocol.Sites
	for _, name := range found.Files {
		content, err := reni.ReadInside(pass.Request.Root, name)
		if err != nil {
			return err
		}
		theirs, reported := byPath[name]
		file := plan.File{Path: name, Language: theirs.Language, Text: string(content), Lines: pass.Scope.Lines(name)}
		if files = append(files, file); !reported {
			sites.Skipped = append(sites.Skipped, protocol.Skipped{File: name, Reason: "not in the report of " + s.tool})
			continue
		}
		spans, err := theirs.Locate(file.Text)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		for i, span := range spans {
			// The schema knows no statements, so a waiver is tied to the line.
			site := protocol.Site{
				Key: i, File: name, Start: span[0], End: span[1], Statement: plan.LineAround(file.Text, span[0]),
				Spell: spell.Foreign, Replacement: theirs.Mutants[i].Replacement,
			}
			if theirs.Mutants[i].Status == stryker.Ignored {
				site.Noise = "ignored by " + s.tool
			}
			sites.Sites = append(sites.Sites, site)
		}
	}

	rules := pass.Rules
	rules.Spells, rules.SkipNoise = []string{spell.Foreign}, true
	planned, err := plan.Make(files, sites, rules)
	if err != nil {
		return err
	}
	planned.Skipped = append(found.Skipped, planned.Skipped...)
	found.Account = planned.Account
	for _, j := range planned.Jobs {
		s.copyVerdict(&j.Wekufe, &byPath[j.Site.File].Mutants[j.Site.Key])
		found.Wekufe = append(found.Wekufe, j.Finished())
	}
	return nil
}

// pathOf turns a name in the report, which may be absolute and of another machine, into a path from the root.
func (s source) pathOf(name string) string {
	slashed := func(name string) string { return strings.ReplaceAll(name, `\`, "/") }
	if inside, ok := strings.CutPrefix(name, s.root+"/"); ok {
		return inside
	}
	return path.Join(s.dir, strings.TrimPrefix(slashed(name), path.Clean(slashed(s.ProjectRoot))+"/"))
}

func (s source) copyVerdict(w *report.Wekufe, mutant *stryker.Mutant) {
	w.Foreign = &report.Foreign{Tool: s.tool, Operator: mutant.MutatorName, Status: mutant.Status}
	if w.Outcome == report.Equivalent {
		return
	}
	w.Outcome = mutant.Outcome()
	w.Why = fmt.Sprintf("The %s operator of %s made this change, with the status %s.", mutant.MutatorName, s.tool, mutant.Status)
	w.CoveringCount = len(mutant.CoveredBy)
	for _, id := range mutant.CoveredBy[:min(len(mutant.CoveredBy), engine.NamedTests)] {
		w.CoveringTests = append(w.CoveringTests, cmp.Or(s.tests[id], id))
	}
	if w.Outcome == report.Killed && len(mutant.KilledBy) > 0 {
		w.KilledBy = new(cmp.Or(s.tests[mutant.KilledBy[0]], mutant.KilledBy[0]))
	}
}
