package golang

import (
	"context"
	"go/ast"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/workers/golang/project"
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

// prepare has nothing to do for a worker that does not lead: it loads what the lead left.
func (w *worker) prepare(ctx context.Context, req protocol.Prepare) (_ protocol.Prepared, err error) {
	if !w.hello.Lead {
		return protocol.Prepared{}, nil
	}
	// Nearly all that type-checking allocates stays alive, so collecting it is wasted work.
	defer debug.SetGCPercent(debug.SetGCPercent(400))
	if w.project, err = project.Load(ctx, w.runner.Tool, w.hello.Manifests, req.Files); err != nil {
		return protocol.Prepared{}, err
	}
	return protocol.Prepared{Toolchain: describe(w.project.Toolchain), Fingerprint: w.project.Fingerprint(), Outside: w.project.Outside()}, nil
}

func (w *worker) findSites(_ context.Context, req protocol.FindSites) (reply protocol.Sites, _ error) {
	finder := sites.NewFinder(w.project)
	w.found = map[siteID]*sites.Site{}
	skip := func(file, reason string) {
		reply.Skipped = append(reply.Skipped, protocol.Skipped{File: file, Reason: reason})
	}
	for _, path := range req.Files {
		file := w.project.File(path)
		if file != nil {
			units, rewrites := sites.Units(file)
			reply.Units, w.units = append(reply.Units, units...), append(w.units, rewrites...)
		}
		switch {
		case strings.HasSuffix(path, "_test.go"):
		case file == nil && slices.Contains(strings.Split(path, "/"), "vendor"):
			skip(path, "vendored")
		case file == nil:
			skip(path, "not built here")
		case ast.IsGenerated(file.Syntax):
			skip(path, "generated")
		default:
			for _, site := range finder.Find(file, req.Spells) {
				w.found[idOf(site.Site)] = site
				reply.Sites = append(reply.Sites, site.Site)
			}
		}
	}
	return reply, nil
}
