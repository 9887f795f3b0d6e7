package engine

import (
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/kalku/action/internal/diffscope"
	"github.com/kalku/action/internal/report"
)

// mostSourceBytes is far above what people write, and keeps a parser from running for minutes.
const mostSourceBytes = 16 << 20

// assign hands each source file in scope to its project, and returns the projects that got one.
func (r *run) assign(l *layout) ([]*project, error) {
	files, err := r.filesInScope(l)
	if err != nil {
		return nil, err
	}
	var busy []*project
	for _, file := range files {
		owner, isSource := l.owner(file)
		switch folder := l.shunnedFolder(file); {
		case !isSource || !within(file, r.Dir):
		case folder != "":
			// In a whole run these would only bury the list.
			if r.Scope.Kind != report.ScopeAll {
				r.skip(file, "under "+folder)
			}
		case r.excluded(file):
			r.skip(file, report.SkipExcluded)
		case owner == nil:
			r.skip(file, report.SkipUnclaimed)
		case r.concerns(owner, file):
			if info, err := os.Stat(filepath.Join(r.Root, file)); err == nil && info.Size() > mostSourceBytes {
				return nil, fmt.Errorf("%s is over the limit of %d MiB for a source file; list it under run.exclude", file, mostSourceBytes>>20)
			}
			if len(owner.files) == 0 {
				busy = append(busy, owner)
			}
			owner.files = append(owner.files, file)
		}
	}
	return busy, nil
}

func (r *run) filesInScope(l *layout) ([]string, error) {
	switch r.Scope.Kind {
	case report.ScopeAll:
		return l.origin.Files, nil
	case report.ScopeDiff:
		// What is not listed is a link or a submodule, whose lines are no source.
		return slices.DeleteFunc(slices.Sorted(maps.Keys(r.Changed)), func(file string) bool { return !has(l.origin.Files, file) }), nil
	case report.ScopePaths:
		var files []string
		for _, asked := range r.Scope.Paths {
			before := len(files)
			for _, file := range l.origin.Files {
				if within(file, path.Clean(asked)) {
					files = append(files, file)
				}
			}
			if len(files) == before {
				return nil, fmt.Errorf("%s holds no file, or only files that git ignores; check the path", asked)
			}
		}
		// A path may lie outside the folder the run was started in.
		r.Dir = "."
		slices.Sort(files)
		return slices.Compact(files), nil
	}
	return nil, fmt.Errorf("unknown kind of scope %q", r.Scope.Kind)
}

func (r *run) lines(file string) diffscope.Lines {
	if r.Scope.Kind == report.ScopeDiff {
		return r.Changed[file]
	}
	return diffscope.Lines{Whole: true}
}

// excluded lets a glob that names a folder take in all below it.
func (r *run) excluded(file string) bool {
	return slices.ContainsFunc(r.Config.Run.Exclude, func(glob string) bool {
		glob = path.Clean(glob)
		return doublestar.MatchUnvalidated(glob, file) || doublestar.MatchUnvalidated(glob+"/**", file)
	})
}

func (r *run) skip(file, reason string) {
	skipped := report.Skipped{File: file, Reason: reason}
	if n := len(r.report.Skipped); n == 0 || r.report.Skipped[n-1] != skipped {
		r.report.Skipped = append(r.report.Skipped, skipped)
	}
}
