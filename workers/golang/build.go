package golang

import (
	"context"
	"errors"
	"fmt"
	"go/ast"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"

	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/workers/golang/effects"
	"github.com/kalku/action/workers/golang/inject"
	"github.com/kalku/action/workers/golang/project"
	"github.com/kalku/action/workers/golang/schema"
	"github.com/kalku/action/workers/golang/sites"
	"github.com/kalku/action/workers/golang/suite"
	"github.com/kalku/action/workers/golang/witness"
)

// keyedSite is a site that may be cast.
type keyedSite struct {
	*sites.Site
	key int
}

// rewrites returns what the site puts into the schema. One on the slow path only has its function traced.
func (s keyedSite) rewrites() []schema.Rewrite {
	if s.SlowPath && s.FuncBody != nil {
		return []schema.Rewrite{schema.Entry(s.Source, s.FuncBody)}
	}
	return s.Rewrites
}

// schemaBuild is the lead's one build, of every suite with every wekufe behind a switch.
type schemaBuild struct {
	project *project.Project
	builder suite.Builder
	// dir is the folder that all workers share.
	dir   string
	sites []keyedSite
	units []schema.Rewrite
	// loops, skips and paths are probes that only observe.
	loops, skips, paths []schema.Rewrite
	// functions have their calls recorded in a further build.
	functions []witness.Declared
}

// buildSchema compiles the suites that can depend on the sites.
func buildSchema(ctx context.Context, a *analysis, builder suite.Builder, dir string, req protocol.Build) (*plan, error) {
	b := &schemaBuild{project: a.project, builder: builder, dir: dir, units: a.units[:len(req.Units)]}
	changed, bodies := map[*project.Package]bool{}, map[*ast.BlockStmt]bool{}
	for _, site := range req.Sites {
		found := a.sites[idOf(site)]
		if found == nil {
			return nil, fmt.Errorf("%s has no site at byte %d", site.File, site.Start)
		}
		b.sites, changed[found.Source.Package] = append(b.sites, keyedSite{found, site.Key}), true
		bodies[found.FuncBody] = true
	}
	b.findProbes()
	b.functions = witness.Choose(a.project, bodies, changed)
	// With no site the baseline is one to be saved, which is of all the code that has units.
	if len(req.Sites) == 0 {
		for _, unit := range b.units {
			changed[unit.File.Package] = true
		}
	}

	p := &plan{Toolchain: a.project.Toolchain, Programs: a.project.Programs(), Sites: len(req.Sites), SlowPath: map[int]bool{}, OutsideFunctions: map[int]bool{}}
	graph := effects.Analyse(a.project)
	byWorkspace := map[*project.Workspace][]*builtSuite{}
	packages := map[*builtSuite]*project.Package{}
	for _, pkg := range a.project.Suites {
		if pkg.DependsOn(changed) {
			s := &builtSuite{Suite: suite.Describe(a.project, pkg, graph)}
			p.Suites, byWorkspace[pkg.Workspace], packages[s] = append(p.Suites, s), append(byWorkspace[pkg.Workspace], s), pkg
		}
	}
	// A site that one workspace's build rejects leaves the schema of all.
	for again := true; again; {
		again = false
		for _, suites := range byWorkspace {
			retry, err := b.compile(ctx, suites)
			if err != nil {
				return nil, err
			}
			again = again || retry
		}
	}

	p.Units, p.LostUnits = len(b.units), len(b.units) < len(req.Units)
	for _, function := range b.functions {
		p.Functions = append(p.Functions, function.Function)
	}
	for _, site := range b.sites {
		if site.FuncBody == nil {
			p.OutsideFunctions[site.key] = true
		}
		if !site.SlowPath {
			continue
		}
		p.SlowPath[site.key] = true
		for s, pkg := range packages {
			if site.FuncBody == nil && pkg.DependsOn(map[*project.Package]bool{site.Source.Package: true}) {
				s.Untraced = append(s.Untraced, site.key)
			}
		}
	}
	return p, nil
}

func (b *schemaBuild) findProbes() {
	hasSites := map[*project.File]bool{}
	for _, site := range b.sites {
		hasSites[site.Source] = true
	}
	for _, pkg := range b.project.Checked {
		for _, file := range pkg.Files {
			if hasSites[file] {
				b.loops = append(b.loops, sites.LoopProbes(file)...)
			}
			b.skips = append(b.skips, sites.SkipProbes(b.project.Info, file)...)
			b.paths = append(b.paths, sites.PathProbes(b.project.Info, file)...)
		}
	}
}

// render returns the rewritten files of the schema, those with the skip probes alone, and those that record calls too.
func (b *schemaBuild) render(host project.Module) (whole, skipsOnly, recording map[string][]byte) {
	rewritten, probe := schema.New(b.project.Info), inject.Probe(host.Path)
	for _, rewrite := range b.skips {
		rewritten.Add(rewrite, 0)
	}
	skipsOnly = rewritten.Render(probe)
	for _, site := range b.sites {
		for _, rewrite := range site.rewrites() {
			rewritten.Add(rewrite, site.key)
		}
	}
	for i, rewrite := range b.units {
		rewritten.Add(rewrite, len(b.sites)+1+i)
	}
	for _, rewrite := range slices.Concat(b.loops, b.paths) {
		rewritten.Add(rewrite, 0)
	}
	whole = rewritten.Render(probe)
	for id, function := range b.functions {
		rewritten.Add(schema.RecordCalls(function.Source, function.Syntax, inject.Recorder(host.Path)), id)
	}
	return whole, skipsOnly, rewritten.Render(probe)
}

// compile builds the suites of one workspace with the schema. If the compiler refuses the schema
// but takes the original, the rewrites at fault are withdrawn, and retry is true.
func (b *schemaBuild) compile(ctx context.Context, built []*builtSuite) (retry bool, err error) {
	var suites []*suite.Suite
	for _, s := range built {
		suites = append(suites, s.Suite)
	}
	whole, skipsOnly, withCalls := b.render(suites[0].Workspace.Host)
	overlay, binaries, err := b.builder.Compile(ctx, b.dir, suites, whole)
	if refusal, refused := errors.AsType[*project.Failure](err); refused {
		if _, _, err := b.builder.Compile(ctx, b.dir, suites, nil); err != nil {
			return false, errors.Join(project.ErrBroken, err)
		}
		fmt.Fprintln(os.Stderr, refusal)
		return true, b.withdraw(refusal)
	}
	if err != nil {
		return false, err
	}
	skipProbes, err := suite.StoreFiles(b.dir, skipsOnly)
	if err != nil {
		return false, err
	}
	recording, err := suite.StoreFiles(b.dir, withCalls)
	if err != nil {
		return false, err
	}
	for _, s := range built {
		s.Overlay, s.Binary, s.SkipProbes, s.Recording = overlay, binaries[s.Suite].Path, skipProbes, recording
		if err := s.Inspect(binaries[s.Suite]); err != nil {
			return false, err
		}
	}
	return false, nil
}

var complaint = regexp.MustCompile(`([^/\s]+\.go):(\d+)`)

// withdraw takes rewrites out of the schema: those on the lines that the compiler names, failing that
// those in the files it names, failing that all. A site that loses its rewrites takes the slow path.
func (b *schemaBuild) withdraw(refusal *project.Failure) error {
	if len(b.units) > 0 {
		b.units = nil // They only serve the cache, so they go first.
		return nil
	}
	lines := map[string][]int{}
	for _, match := range complaint.FindAllStringSubmatch(refusal.Output, -1) {
		line, _ := strconv.Atoi(match[2]) // The pattern took only digits.
		lines[match[1]] = append(lines[match[1]], line)
	}
	onLine := func(rewrite schema.Rewrite) bool {
		first, last := rewrite.Lines()
		return slices.ContainsFunc(lines[path.Base(rewrite.File.Path)], func(line int) bool { return first <= line && line <= last })
	}
	inFile := func(rewrite schema.Rewrite) bool { return lines[path.Base(rewrite.File.Path)] != nil }
	for _, atFault := range []func(schema.Rewrite) bool{onLine, inFile, func(schema.Rewrite) bool { return true }} {
		withdrawn := false
		for _, probes := range []*[]schema.Rewrite{&b.loops, &b.skips, &b.paths} {
			withdrawn = withdrawn || slices.ContainsFunc(*probes, atFault)
			*probes = slices.DeleteFunc(*probes, atFault)
		}
		for _, site := range b.sites {
			if slices.ContainsFunc(site.rewrites(), atFault) {
				if site.SlowPath {
					site.FuncBody = nil
				}
				site.Rewrites, site.SlowPath, withdrawn = nil, true, true
			}
		}
		if withdrawn {
			return nil
		}
	}
	return refusal
}
