package git

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Owns reports whether a path is .git, or lies in a folder where git keeps a repository. The path is absolute and has no links.
func Owns(path string) bool {
	return strings.EqualFold(filepath.Base(path), ".git") || slices.ContainsFunc(foldersAbove(path), func(dir string) bool {
		return strings.EqualFold(filepath.Base(dir), ".git") || (holds(dir, "HEAD") && holds(dir, "objects") && holds(dir, "refs"))
	})
}

// Tracks reports whether the repository around a file has it in its index. The path is absolute and has no links.
// Outside a repository it does not need git to be installed.
func Tracks(ctx context.Context, path string) (bool, error) {
	if !slices.ContainsFunc(foldersAbove(path), func(dir string) bool { return holds(dir, ".git") }) {
		return false, nil
	}
	listed, err := In(filepath.Dir(path)).Text(ctx, "ls-files", "--", ":(literal)"+filepath.Base(path))
	if foundNoRepository(err) {
		return false, nil
	}
	return listed != "", err
}

func foldersAbove(path string) []string {
	var folders []string
	for dir := filepath.Dir(path); dir != path; path, dir = dir, filepath.Dir(dir) {
		folders = append(folders, dir)
	}
	return folders
}

func holds(dir, name string) bool {
	_, err := os.Lstat(filepath.Join(dir, name))
	return err == nil
}
