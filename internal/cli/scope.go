package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/spf13/pflag"

	"github.com/kalku/action/internal/diffscope"
	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/git"
	"github.com/kalku/action/internal/report"
)

// scopeFlags say which lines a run is about.
type scopeFlags struct {
	all         bool
	since, diff string
	paths       []string
}

func (s *scopeFlags) add(flags *pflag.FlagSet) {
	flags.BoolVar(&s.all, "all", false, "take every line")
	flags.Func("since", "take what differs from the merge base with `REF`", notEmpty(&s.since))
	flags.Func("diff", "take the lines that the unified diff in `FILE` adds; - is standard input", notEmpty(&s.diff))
}

// notEmpty keeps an unset shell variable from quietly choosing the default scope.
func notEmpty(value *string) func(string) error {
	return func(given string) error {
		if given == "" {
			return errors.New("it is empty")
		}
		*value = given
		return nil
	}
}

func (a *app) applyScope(ctx context.Context, s scopeFlags, request *engine.Request) error {
	chosen := []bool{s.all, s.since != "", s.diff != "", len(s.paths) > 0}
	if len(slices.DeleteFunc(chosen, func(given bool) bool { return !given })) > 1 {
		return errors.New("choose one scope: --all, --since REF, --diff FILE or paths; -C DIR keeps any of them to a folder")
	}
	switch {
	case s.all:
	case len(s.paths) > 0:
		request.Scope.Kind = report.ScopePaths
		for _, given := range s.paths {
			path, err := a.fromRoot(request, given)
			if err != nil {
				return err
			}
			request.Scope.Paths = append(request.Scope.Paths, path)
		}
	case s.diff != "":
		root := request.Root
		changed, err := readInput(ctx, a, s.diff, func(patch io.Reader) (diffscope.Scope, error) { return diffscope.FromPatch(root, patch, a.languages) })
		if err != nil {
			return fmt.Errorf("--diff %w", err)
		}
		request.Scope.Kind, request.Changed = report.ScopeDiff, changed
	default:
		change, err := diffscope.Since(ctx, request.Root, s.since, a.languages)
		if err != nil {
			return err
		}
		request.Scope = report.Scope{Kind: report.ScopeDiff, Base: change.Base, BaseRef: change.BaseRef, Head: change.Head}
		request.Changed, request.Past = change.Scope, change.Past
		return change.Hidden.Check(request.Dir, func(file string) bool { return request.Config.IsSource(file, a.languages) })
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
func (a *app) fromRoot(request *engine.Request, given string) (string, error) {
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
