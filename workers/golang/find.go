package golang

import (
	"context"
	"go/ast"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/workers/golang/project"
	"github.com/kalku/action/workers/golang/schema"
	"github.com/kalku/action/workers/golang/sites"
)

// siteID finds a site again when kalku hands it back.
type siteID struct {
	file, spell, replacement string
	start, end               int
}

func idOf(site protocol.Site) siteID {
	return siteID{site.File, site.Spell, site.Replacement, site.Start, site.End}
}

// analysis is what the lead knows of the source, from prepare until build.
type analysis struct {
	project *project.Project
	sites   map[siteID]*sites.Site
	// units holds the rewrite that traces each unit, in the order they were sent.
	units []schema.Rewrite
	// target is asked for once a file turns out not to be built.
	target *project.Target
}

func (a *analysis) findSites(ctx context.Context, req protocol.FindSites) (reply protocol.Sites, _ error) {
	finder := sites.NewFinder(a.project)
	a.sites = map[siteID]*sites.Site{}
	for _, name := range req.Files {
		file := a.project.File(name)
		if file != nil {
			units, rewrites := sites.Units(file)
			reply.Units, a.units = append(reply.Units, units...), append(a.units, rewrites...)
		}
		switch {
		case strings.HasSuffix(name, "_test.go"):
		case file == nil:
			skipped, err := a.notBuilt(ctx, name)
			if err != nil {
				return reply, err
			}
			reply.Skipped = append(reply.Skipped, skipped...)
		case ast.IsGenerated(file.Syntax):
			reply.Skipped = append(reply.Skipped, protocol.Skipped{File: name, Reason: protocol.SkipGenerated})
		default:
			for _, site := range finder.Find(file, req.Spells) {
				a.sites[idOf(site.Site)] = site
				reply.Sites = append(reply.Sites, site.Site)
			}
			reply.Skipped = append(reply.Skipped, sites.Unmeasured(file)...)
		}
	}
	return reply, nil
}

func (a *analysis) notBuilt(ctx context.Context, name string) ([]protocol.Skipped, error) {
	tree := a.project.Tool.Tree
	if isVendored(tree, name) {
		return []protocol.Skipped{{File: name, Reason: protocol.SkipVendored}}, nil
	}
	source, err := os.ReadFile(filepath.Join(tree, name))
	if err != nil {
		return nil, err
	}
	if a.target == nil {
		target, err := project.TargetOf(ctx, a.project)
		if err != nil {
			return nil, err
		}
		a.target = &target
	}
	reason := protocol.Skipped{File: name, Reason: protocol.SkipNotBuilt}
	reason.Detail, reason.Fix = a.target.WhyNotBuilt(name, source)
	return sites.NotBuilt(source, reason), nil
}

// isVendored reports whether a file lies in a folder that go mod vendor or go work vendor made.
func isVendored(tree, name string) bool {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if _, err := os.Stat(filepath.Join(tree, dir, "modules.txt")); err == nil && path.Base(dir) == "vendor" {
			return true
		}
	}
	return false
}
