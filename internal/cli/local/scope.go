package local

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/kalku/action/internal/diffscope"
	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/git"
	"github.com/kalku/action/internal/report"
)

// Scope says which lines a run is about. At most one field is set; none means what differs from the default branch.
type Scope struct {
	All   bool
	Since string
	// Paths are absolute, or relative to the runner's folder.
	Paths []string
	// Patch reads a diff of the files under root.
	Patch func(root string) (diffscope.Scope, error)
}

// Narrow keeps a request for everything to a scope.
func (r *Runner) Narrow(ctx context.Context, request *engine.Request, s Scope) error {
	chosen := []bool{s.All, s.Since != "", s.Patch != nil, len(s.Paths) > 0}
	if len(slices.DeleteFunc(chosen, func(given bool) bool { return !given })) > 1 {
		return errors.New("choose one scope: --all, --since REF, --diff FILE or paths; -C DIR keeps any of them to a folder")
	}
	switch {
	case s.All:
	case len(s.Paths) > 0:
		request.Scope.Kind = report.ScopePaths
		for _, given := range s.Paths {
			path, err := fromRoot(request, given)
			if err != nil {
				return err
			}
			request.Scope.Paths = append(request.Scope.Paths, path)
		}
	case s.Patch != nil:
		changed, err := s.Patch(request.Root)
		if err != nil {
			return err
		}
		request.Scope.Kind, request.Changed = report.ScopeDiff, changed
	default:
		change, err := diffscope.Since(ctx, request.Root, s.Since, r.Languages)
		if err != nil {
			return err
		}
		request.Scope = report.Scope{Kind: report.ScopeDiff, Base: change.Base, BaseRef: change.BaseRef, Head: change.Head}
		request.Changed, request.Past = change.Scope, change.Past
		return change.Hidden.Check(request.Dir, func(file string) bool { return request.Config.IsSource(file, r.Languages) })
	}
	var err error
	request.Scope.Head, err = checkedOut(ctx, request.Root)
	return err
}

// checkedOut is the commit under the files on disk, if there is one. It lets merge tell shards of different commits apart.
func checkedOut(ctx context.Context, root string) (string, error) {
	repo, err := git.Open(ctx, root)
	if errors.Is(err, git.ErrNoRepository) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	defer repo.Close()
	return repo.Resolve(ctx, "HEAD")
}

// fromRoot turns a path of the command line into one from the root, with slashes.
func fromRoot(request *engine.Request, given string) (string, error) {
	path := given
	if !filepath.IsAbs(path) {
		path = filepath.Join(request.Root, request.Dir, given)
	}
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return "", fmt.Errorf("%s: no such file or folder; name a folder to take all below it", given)
	}
	path, err = filepath.Rel(request.Root, path)
	if err != nil || !filepath.IsLocal(path) {
		return "", fmt.Errorf("%s is outside %s; use -C to work on another project", given, request.Root)
	}
	return filepath.ToSlash(path), nil
}
