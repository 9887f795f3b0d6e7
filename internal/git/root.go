package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// ErrNoRepository is returned for a folder that is not the root of a git repository.
var ErrNoRepository = errors.New("not a git repository")

// Root returns the root of the repository that holds dir, and dir's path from there, with slashes
// or "." for the root itself. A folder outside any repository, or ignored by the one around it, is its own root.
func Root(ctx context.Context, dir string) (root, rel string, err error) {
	if info, err := os.Stat(dir); err != nil {
		return "", "", fmt.Errorf("cannot work in %s: %w", dir, errors.Unwrap(err))
	} else if !info.IsDir() {
		return "", "", fmt.Errorf("cannot work in %s: it is not a folder", dir)
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return "", "", err
	}
	if dir, err = filepath.EvalSymlinks(dir); err != nil {
		return "", "", err
	}

	root, err = topLevel(ctx, dir)
	if errors.Is(err, ErrNoRepository) || root == dir {
		return dir, ".", nil
	}
	if err != nil {
		return "", "", err
	}
	if rel, err = filepath.Rel(root, dir); err != nil {
		return "", "", err
	}
	rel = filepath.ToSlash(rel)

	switch _, err := In(root).Text(ctx, "check-ignore", "--quiet", "--", "./"+rel); {
	case err == nil:
		return dir, ".", nil
	case SaidNo(err):
		return root, rel, nil
	default:
		return "", "", err
	}
}

func topLevel(ctx context.Context, dir string) (string, error) {
	top, err := In(dir).Text(ctx, "rev-parse", "--show-toplevel")
	if foundNoRepository(err) {
		return "", ErrNoRepository
	}
	return top, err
}
