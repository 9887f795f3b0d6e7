package diffscope

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/kalku/action/internal/git"
)

// Hidden names the changed files whose change cannot be measured in this checkout.
type Hidden struct {
	// Absent files were changed by a commit, and the files on disk lack that change, as in a sparse checkout.
	Absent []string
	// Unseen files were edited on disk while marked skip-worktree or assume-unchanged, so git shows no change.
	Unseen []string
}

// Check returns an error if any hidden file lies under dir and is one that the run would measure.
func (h Hidden) Check(dir string, isSource func(file string) bool) error {
	dir = filepath.ToSlash(filepath.Clean(dir))
	complain := func(files []string, format string) error {
		files = slices.DeleteFunc(slices.Clone(files), func(file string) bool {
			return !isSource(file) || (dir != "." && !strings.HasPrefix(file, dir+"/"))
		})
		if len(files) == 0 {
			return nil
		}
		return fmt.Errorf(format, firstFew(files))
	}
	return errors.Join(
		complain(h.Absent, "the checkout lacks changed source: %s; if it is sparse, add those folders with git sparse-checkout add, or check out everything"),
		complain(h.Unseen, "git is told to overlook edits to %s; undo that with git update-index --no-skip-worktree FILE "+
			"and git update-index --no-assume-unchanged FILE, or list the file under run.exclude"),
	)
}

func firstFew(files []string) string {
	const maxNamed = 5
	if len(files) > maxNamed {
		return fmt.Sprintf("%s and %d more", strings.Join(files[:maxNamed], ", "), len(files)-maxNamed)
	}
	return strings.Join(files, ", ")
}

// absent returns the edited files that are not on disk. For a file outside a sparse checkout, git compares the index instead.
func absent(root string, edits []*edit) []string {
	var files []string
	for _, e := range edits {
		if e.newPath != "" && (len(e.hunks) > 0 || e.converted()) && !exists(root, e.newPath) {
			files = append(files, e.newPath)
		}
	}
	return files
}

func exists(root, name string) bool {
	_, err := os.Lstat(filepath.Join(root, name))
	return !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR)
}

// unseen returns the files whose edits git overlooks.
func unseen(ctx context.Context, repo *git.Repo) ([]string, error) {
	edits, err := readDiff(func(out io.Writer) error { return repo.DiffOverlooked(ctx, out) })
	var files []string
	for _, e := range edits {
		if len(e.hunks) > 0 {
			files = append(files, e.path())
		}
	}
	return files, err
}

// hiddenOf finds the committed edits that the disk does not show, given those that it does.
func hiddenOf(ctx context.Context, repo *git.Repo, committed, onDisk []*edit) (Hidden, error) {
	shown, touched := map[string]bool{}, map[string]bool{}
	for _, e := range onDisk {
		shown[e.newPath] = true
	}
	hidden := Hidden{Absent: absent(repo.Root(), onDisk)}
	for _, e := range committed {
		touched[e.newPath] = true
		// An earlier step has deleted the file, or put the base's back.
		if e.newPath != "" && len(e.hunks) > 0 && !shown[e.newPath] {
			hidden.Absent = append(hidden.Absent, e.newPath)
		}
	}
	overlooked, err := unseen(ctx, repo)
	hidden.Unseen = slices.DeleteFunc(overlooked, func(file string) bool { return !touched[file] })
	return hidden, err
}
