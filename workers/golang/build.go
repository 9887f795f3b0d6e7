package golang

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"

	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/workers/golang/effects"
	"github.com/kalku/action/workers/golang/inject"
	"github.com/kalku/action/workers/golang/project"
	"github.com/kalku/action/workers/golang/schema"
	"github.com/kalku/action/workers/golang/sites"
	"github.com/kalku/action/workers/golang/suite"
)

// keyed is a site that may be cast.
type keyed struct {
	*sites.Site
	key int
}

func (w *worker) build(ctx context.Context, req protocol.Build) (_ struct{}, err error) {
	w.plan = &plan{}
	if w.hello.Lead {
		w.plan.Toolchain = w.project.Toolchain
	} else if err := w.load(planFile, w.plan); err != nil {
		return struct{}{}, err
	}
	goflags := w.plan.Toolchain.Flags
	w.runner.Toolchain = w.plan.Toolchain
	if !w.settings.sanitised(goflags) {
		w.runner.MemoryLimit = uint64(w.hello.MemoryLimitMB) << 20
	}
	if w.runner.Args, err = w.settings.testArgs(goflags); err != nil || !w.hello.Lead {
		return struct{}{}, err
	}
	w.plan.Sites, w.plan.Units = len(req.Sites), len(req.Units)
	if err := w.buildSchema(ctx, req.Sites); err != nil {
		return struct{}{}, err
	}
	w.project, w.found, w.units = nil, nil, nil
	go debug.FreeOSMemory()
	return struct{}{}, w.share(planFile, w.plan)
}

func (w *worker) buildSchema(ctx context.Context, wanted []protocol.Site) error {
	var all []keyed
	changed := map[*project.Package]bool{}
	for _, site := range wanted {
		found := w.found[idOf(site)]
		if found == nil {
			return fmt.Errorf("%s has no site at byte %d", site.File, site.Start)
		}
		all, changed[found.Source.Package] = append(all, keyed{found, site.Key}), true
	}

	graph := effects.Analyse(w.project)
	byUnit := map[*project.Workspace][]*built{}
	packages := map[*built]*project.Package{}
	for _, pkg := range w.project.Suites {
		if pkg.DependsOn(changed) {
			b := &built{Suite: suite.Describe(w.project, pkg, graph)}
			w.plan.Suites, byUnit[pkg.Workspace], packages[b] = append(w.plan.Suites, b), append(byUnit[pkg.Workspace], b), pkg
		}
	}
	// A site that one unit's build rejects leaves the schema of all.
	for again := true; again; {
		again = false
		for _, suites := range byUnit {
			retry, err := w.buildUnit(ctx, suites, all)
			if err != nil {
				return err
			}
			again = again || retry
		}
	}

	w.plan.Rebuilds = map[int]bool{}
	for _, site := range all {
		if !site.Rebuild {
			continue
		}
		w.plan.Rebuilds[site.key] = true
		for b, pkg := range packages {
			if site.FuncBody == nil && pkg.DependsOn(map[*project.Package]bool{site.Source.Package: true}) {
				b.Untraced = append(b.Untraced, site.key)
			}
		}
	}
	return nil
}

// buildUnit compiles the suites of one unit with the schema. If the compiler refuses the schema
// but takes the original, the sites at fault are set to be built on their own, and retry is true.
func (w *worker) buildUnit(ctx context.Context, builds []*built, all []keyed) (retry bool, err error) {
	rewritten := schema.New(w.project.Info)
	for _, site := range all {
		for _, rewrite := range rewritesOf(site) {
			rewritten.Add(rewrite, site.key)
		}
	}
	for i, rewrite := range w.units[:w.plan.Units] {
		rewritten.Add(rewrite, w.plan.Sites+1+i)
	}
	var suites []*suite.Suite
	for _, b := range builds {
		suites = append(suites, b.Suite)
	}
	overlay, binaries, err := w.compile(ctx, w.hello.Shared, suites, rewritten.Render(inject.Probe(suites[0].Workspace.Host.Path)))
	if refusal, refused := errors.AsType[*project.Failure](err); refused {
		if _, _, err := w.compile(ctx, w.hello.Scratch, suites, nil); err != nil {
			return false, errors.Join(project.ErrBroken, err)
		}
		fmt.Fprintln(os.Stderr, refusal)
		if w.plan.Units > 0 {
			w.plan.Units = 0 // They only serve the cache, so they go first.
			return true, nil
		}
		return true, withdraw(all, refusal)
	}
	if err != nil {
		return false, err
	}
	for _, b := range builds {
		b.Overlay, b.Binary = overlay, binaries[b.Suite].Path
	}
	return false, nil
}

func rewritesOf(site keyed) []schema.Rewrite {
	if site.Rebuild && site.FuncBody != nil {
		return []schema.Rewrite{schema.Entry(site.Source, site.FuncBody)}
	}
	return site.Rewrites
}

// compile builds suites of one unit with some files changed, in a new folder of parent.
func (w *worker) compile(ctx context.Context, parent string, suites []*suite.Suite, changed map[string][]byte) (suite.Overlay, map[*suite.Suite]suite.Binary, error) {
	dir, err := os.MkdirTemp(parent, "build")
	if err != nil {
		return suite.Overlay{}, nil, err
	}
	overlay, err := suite.WriteOverlay(filepath.Join(dir, "overlay"), suites, changed)
	if err != nil {
		return overlay, nil, err
	}
	binaries, err := w.runner.Build(ctx, dir, suites, overlay)
	return overlay, binaries, err
}

var complaint = regexp.MustCompile(`([^/\s]+\.go):(\d+)`)

// withdraw takes sites out of the schema: those on the lines that the compiler names, failing that those in the files, failing that all.
func withdraw(all []keyed, refusal *project.Failure) error {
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
		for _, site := range all {
			if slices.ContainsFunc(rewritesOf(site), atFault) {
				if site.Rebuild {
					site.FuncBody = nil
				}
				site.Rewrites, site.Rebuild, withdrawn = nil, true, true
			}
		}
		if withdrawn {
			return nil
		}
	}
	return refusal
}

// binary returns this worker's own link to a suite's binary, or its own build where the path of the tree matters.
func (w *worker) binary(ctx context.Context, b *built) (binary suite.Binary, err error) {
	if known, ok := w.binaries[b.Suite]; ok {
		return known, nil
	}
	dir, err := os.MkdirTemp(w.hello.Scratch, "suite")
	if err != nil {
		return binary, err
	}
	if b.UsesSourcePath && !w.hello.Lead {
		var own map[*suite.Suite]suite.Binary
		own, err = w.runner.Build(ctx, dir, []*suite.Suite{b.Suite}, b.Overlay)
		binary = own[b.Suite]
	} else {
		binary, err = w.runner.Link(dir, b.Binary, b.Overlay)
	}
	if err == nil {
		w.binaries[b.Suite] = binary
	}
	return binary, err
}
