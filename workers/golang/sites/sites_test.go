package sites_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/kalku/action/internal/spell"
	"github.com/kalku/action/workers/golang/effects"
	"github.com/kalku/action/workers/golang/inject"
	"github.com/kalku/action/workers/golang/project"
	"github.com/kalku/action/workers/golang/project/projecttest"
	"github.com/kalku/action/workers/golang/schema"
	"github.com/kalku/action/workers/golang/sites"
	"github.com/kalku/action/workers/golang/suite"
)

func TestSites(t *testing.T) {
	p := projecttest.Load(t, "../../../testdata/go/sites.txtar")
	pkg, finder := p.Suites[0], sites.NewFinder(p)
	if pkg.HasTypeErrors {
		t.Fatal("the fixture has type errors")
	}
	var all []*sites.Site
	for _, file := range pkg.Files {
		spells := spell.Defaults()
		if file.Path == "named.go" {
			spells = []string{"arithmetic", "return"}
		}
		found := finder.Find(file, spells)
		t.Run(file.Path, func(t *testing.T) { wantMarks(t, file, found) })
		all = append(all, found...)
	}

	t.Run("every patch compiles", func(t *testing.T) {
		for _, site := range all {
			if !p.TypeChecks(site.Source, sites.Patch(site.Source.Source, site.Site)) {
				t.Errorf("%s: %q with edits %v", site.Source.Position(site.Start), site.Replacement, site.Edits)
			}
		}
	})

	t.Run("edits are there only where needed", func(t *testing.T) {
		for _, site := range all {
			plain := site.Site
			plain.Edits = nil
			if len(site.Edits) > 0 && p.TypeChecks(site.Source, sites.Patch(site.Source.Source, plain)) {
				t.Errorf("%s: %v", site.Source.Position(site.Start), site.Edits)
			}
		}
	})

	t.Run("brackets keep the grouping", func(t *testing.T) {
		for _, wanted := range []string{"(a || b)", "(a || b) && c", "(-n)", "(n+n)", "(point{n})"} {
			if !slices.ContainsFunc(all, func(site *sites.Site) bool { return site.Replacement == wanted }) {
				t.Errorf("no site has the replacement %s", wanted)
			}
		}
	})

	t.Run("an inverted equality names its twin, and a site its declaration", func(t *testing.T) {
		twins := 0
		for _, site := range all {
			source := site.Source.Source
			name := site.Enclosing[strings.LastIndex(site.Enclosing, ".")+1:]
			if d := site.Declaration; d[0] > site.Start || d[1] < site.End || !bytes.Contains(source[d[0]:d[1]], []byte(name)) {
				t.Errorf("%s: the declaration is %q", site.Source.Position(site.Start), source[d[0]:d[1]])
			}
			if twin := string(source[site.SameAs[0]:site.SameAs[1]]); twin != "" {
				if twins++; site.Spell != "negate" || twin != "==" && twin != "!=" {
					t.Errorf("%s is the same as %q", site.Source.Position(site.Start), twin)
				}
			}
		}
		if twins == 0 {
			t.Error("no site has a twin")
		}
	})

	t.Run("the schema of them all compiles", func(t *testing.T) {
		rewritten := schema.New(p.Info)
		for i, site := range all {
			for _, rewrite := range site.Rewrites {
				rewritten.Add(rewrite, i+1)
			}
		}
		suites := []*suite.Suite{suite.Describe(p, pkg, effects.Analyse(p))}
		if _, _, err := (suite.Builder{Tool: p.Tool}).Compile(t.Context(), t.TempDir(), suites, rewritten.Render(inject.Probe(pkg.ImportPath))); err != nil {
			t.Error(err)
		}
	})
}

func wantMarks(t *testing.T, file *project.File, found []*sites.Site) {
	byLine := map[int][]string{}
	for _, site := range found {
		line := bytes.Count(file.Source[:site.Start], []byte("\n"))
		byLine[line] = append(byLine[line], describe(site))
	}
	for i, line := range strings.Split(string(file.Source), "\n") {
		if _, mark, marked := strings.Cut(line, "// finds: "); marked {
			wanted := strings.Fields(strings.TrimPrefix(mark, "none"))
			if !slices.Equal(slices.Sorted(slices.Values(wanted)), slices.Sorted(slices.Values(byLine[i]))) {
				t.Errorf("%s\n\tfound %v", strings.TrimSpace(line), byLine[i])
			}
		}
	}
}

func describe(site *sites.Site) string {
	text := site.Spell
	if site.Noise != "" {
		text += "/" + site.Noise
	}
	if len(site.Edits) > 0 {
		text += "+"
	}
	if site.SlowPath {
		text += "!"
	}
	return text
}
