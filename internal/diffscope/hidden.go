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

// unseen returns the files whose edits git overlooks. It compares them with the disk through an index of their own, which has no such marks.
func (r *Repo) unseen(ctx context.Context) ([]string, error) {
	listing, err := r.checkout.Text(ctx, "ls-files", "-z", "-v", "--stage")
	if err != nil {
		return nil, err
	}
	var marked strings.Builder
	for line := range strings.SplitSeq(listing, "\x00") {
		// The tag is S for skip-worktree, and in lower case for assume-unchanged.
		tag, entry, _ := strings.Cut(line, " ")
		_, name, _ := strings.Cut(entry, "\t")
		if (tag == "S" || tag != strings.ToUpper(tag)) && exists(r.root, name) {
			marked.WriteString(entry + "\x00")
		}
	}
	if marked.Len() == 0 {
		return nil, nil
	}
	unmarked := r.store.WithEnv("GIT_WORK_TREE="+r.root, "GIT_INDEX_FILE="+filepath.Join(r.private, "unmarked-index"))
	if err := unmarked.Run(ctx, strings.NewReader(marked.String()), io.Discard, "update-index", "-z", "--index-info"); err != nil {
		return nil, err
	}
	edits, err := r.diff(ctx, unmarked, "diff-files")
	var files []string
	for _, e := range edits {
		if len(e.hunks) > 0 {
			files = append(files, e.path())
		}
	}
	return files, err
}
