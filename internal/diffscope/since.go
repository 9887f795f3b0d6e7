package diffscope

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Change is what differs between the commit Base and the files on disk, where Head is checked out.
// Both are empty in a repository with no commit yet.
type Change struct {
	Base, Head string
	Scope      Scope
	Past       Past
}

// defaultBranches are tried in turn when no base is named.
var defaultBranches = []string{
	"refs/remotes/origin/HEAD", "refs/remotes/origin/main", "refs/remotes/origin/master", "refs/heads/main", "refs/heads/master",
}

// Since returns what differs from the merge base with ref, uncommitted and untracked files included.
// An empty ref is the default branch.
func Since(ctx context.Context, root, ref string) (Change, error) {
	r, err := Open(ctx, root)
	if errors.Is(err, ErrNoRepository) {
		return Change{}, fmt.Errorf("%w, so there is nothing to compare with; pass --all or paths", err)
	}
	if err != nil {
		return Change{}, err
	}
	defer r.Close()

	var change Change
	if change.Head, err = r.Resolve(ctx, "HEAD"); err != nil {
		return Change{}, err
	}
	var edits []*edit
	unknown := []string{"ls-files", "-z", "--others", "--exclude-standard"}
	if change.Head == "" && ref == "" {
		unknown = append(unknown, "--cached")
	} else {
		if change.Base, err = r.forkPoint(ctx, ref, change.Head); err != nil {
			return Change{}, err
		}
		if edits, err = r.diffWithDisk(ctx, change.Base); err != nil {
			return Change{}, err
		}
	}
	untracked, err := r.checkout.Text(ctx, unknown...)
	if err != nil {
		return Change{}, err
	}
	for path := range strings.FieldsFuncSeq(untracked, func(r rune) bool { return r == 0 }) {
		edits = append(edits, &edit{newPath: path, whole: true})
	}
	if change.Scope, err = r.scope(ctx, edits); err == nil {
		change.Past, err = r.past(ctx, change.Base, edits)
	}
	return change, err
}

// Diff is what the commits from one to another changed.
type Diff struct {
	// Scope counts lines as the files on disk have them.
	Scope Scope
	Past  Past
	// Before gives the earlier path of every file that was added or changed, and "" for a new one.
	Before map[string]string
}

// Between returns what changed from the commit base to the commit head, which is checked out.
// Files that only differ on disk, such as those a build step wrote, are no part of it.
func (r *Repo) Between(ctx context.Context, base, head string) (Diff, error) {
	committed, err := r.diff(ctx, r.store, "diff-tree", "-r", base, head)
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
	edits, err := r.diffWithDisk(ctx, base)
	if err != nil {
		return Diff{}, err
	}
	edits = slices.DeleteFunc(edits, func(e *edit) bool { return !touched[e.path()] })
	if diff.Scope, err = r.scope(ctx, edits); err == nil {
		diff.Past, err = r.past(ctx, base, edits)
	}
	return diff, err
}

func (r *Repo) forkPoint(ctx context.Context, ref, head string) (string, error) {
	if ref == "" {
		var err error
		if ref, err = r.defaultBranch(ctx); err != nil {
			return "", err
		}
	}
	commit, err := r.Resolve(ctx, ref)
	if err != nil {
		return "", err
	}
	if commit == "" {
		return "", fmt.Errorf("unknown ref %q: this clone has no such branch, tag or commit; check the name, or fetch it", ref)
	}
	if head == "" {
		return "", fmt.Errorf("the current branch has no commit to compare with %s; commit first, or pass --all", ref)
	}
	base, err := r.mergeBase(ctx, commit, head)
	if err == nil && base == "" {
		return "", fmt.Errorf("HEAD and %s have no commit in common; if the clone is shallow, run git fetch --unshallow", ref)
	}
	return base, err
}

func (r *Repo) defaultBranch(ctx context.Context) (string, error) {
	listing, err := r.checkout.Text(ctx, "for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes")
	if err != nil {
		return "", err
	}
	branches := strings.Fields(listing)
	for _, name := range defaultBranches {
		if slices.Contains(branches, name) {
			return name, nil
		}
	}
	if len(branches) == 1 {
		return branches[0], nil
	}
	return "", errors.New("cannot tell which branch is the default, as there is no origin/HEAD, main or master; name the base with --since REF")
}
