package diffscope

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/kalku/action/internal/git"
	"github.com/kalku/action/internal/language"
)

// Change is what differs between the commit Base and the files on disk, where Head is checked out.
// Both are empty in a repository with no commit yet.
type Change struct {
	Base, Head string
	// BaseRef is the branch, tag or commit whose merge base with Head is Base.
	BaseRef string
	Scope   Scope
	Past    Past
	Hidden  Hidden
}

// Open prepares to read the repository at root, so that its diffs show the languages' files as text. The caller closes it.
func Open(ctx context.Context, root string, languages []language.Language) (*git.Repo, error) {
	return git.Open(ctx, root, slices.Sorted(maps.Keys(syntaxesOf(languages)))...)
}

// Since returns what differs from the merge base with ref, uncommitted and untracked files included.
// An empty ref is the default branch.
func Since(ctx context.Context, root, ref string, languages []language.Language) (Change, error) {
	repo, err := Open(ctx, root, languages)
	if errors.Is(err, git.ErrNoRepository) {
		return Change{}, fmt.Errorf("%w, so there is nothing to compare with; pass --all or paths", err)
	}
	if err != nil {
		return Change{}, err
	}
	defer repo.Close()

	change, err := findCommits(ctx, repo, ref)
	if err != nil {
		return Change{}, err
	}
	var edits []*edit
	if change.Base != "" {
		if edits, err = editsOnDisk(ctx, repo, change.Base); err != nil {
			return Change{}, err
		}
		change.Hidden.Absent = absent(repo.Root(), edits)
		if change.Hidden.Unseen, err = unseen(ctx, repo); err != nil {
			return Change{}, err
		}
	}
	untracked, err := repo.Untracked(ctx, change.Base == "")
	if err != nil {
		return Change{}, err
	}
	for _, path := range untracked {
		edits = append(edits, &edit{newPath: path, whole: true})
	}
	if change.Scope, err = scopeOf(ctx, repo, edits, syntaxesOf(languages)); err == nil {
		change.Past, err = pastOf(ctx, repo, change.Base, edits)
	}
	return change, err
}

// findCommits returns a Change with only its Head, Base and BaseRef set.
func findCommits(ctx context.Context, repo *git.Repo, ref string) (Change, error) {
	head, err := repo.Resolve(ctx, "HEAD")
	if err != nil || (head == "" && ref == "") {
		return Change{}, err
	}
	if ref == "" {
		if ref, err = git.DefaultBranch(ctx, repo, head); err != nil {
			return Change{}, err
		}
	}
	base, err := git.ForkPoint(ctx, repo, ref, head)
	return Change{Base: base, BaseRef: git.ShortRef(ref), Head: head}, err
}

// Diff is what the commits from one to another changed.
type Diff struct {
	// Scope counts lines as the files on disk have them.
	Scope Scope
	Past  Past
	// Before gives the earlier path of every file that was added or changed, and "" for a new one.
	Before map[string]string
	Hidden Hidden
}

// Between returns what changed from the commit base to the commit head, which is checked out.
// Files that only differ on disk, such as those a build step wrote, are no part of it.
func Between(ctx context.Context, repo *git.Repo, base, head string, languages []language.Language) (Diff, error) {
	committed, err := readDiff(func(out io.Writer) error { return repo.DiffCommits(ctx, out, base, head) })
	if err != nil {
		return Diff{}, err
	}
	touched := map[string]bool{}
	diff := Diff{Before: map[string]string{}}
	for _, e := range committed {
		touched[e.path()] = true
		if e.newPath != "" {
			diff.Before[e.newPath] = e.oldPath
		}
	}
	edits, err := editsOnDisk(ctx, repo, base)
	if err != nil {
		return Diff{}, err
	}
	edits = slices.DeleteFunc(edits, func(e *edit) bool { return !touched[e.path()] })
	if diff.Hidden, err = hiddenOf(ctx, repo, committed, edits); err != nil {
		return Diff{}, err
	}
	if diff.Scope, err = scopeOf(ctx, repo, edits, syntaxesOf(languages)); err == nil {
		diff.Past, err = pastOf(ctx, repo, base, edits)
	}
	return diff, err
}
