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
	// BaseRef is the branch, tag or commit whose merge base with Head is Base.
	BaseRef string
	Scope   Scope
	Past    Past
	Hidden  Hidden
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
		if ref == "" {
			if ref, err = r.defaultBranch(ctx, change.Head); err != nil {
				return Change{}, err
			}
		}
		change.BaseRef = ShortRef(ref)
		if change.Base, err = r.forkPoint(ctx, ref, change.Head); err != nil {
			return Change{}, err
		}
		if edits, err = r.diffWithDisk(ctx, change.Base); err != nil {
			return Change{}, err
		}
		change.Hidden.Absent = absent(r.root, edits)
		if change.Hidden.Unseen, err = r.unseen(ctx); err != nil {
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
	Hidden Hidden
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
	if diff.Hidden, err = r.hiddenOf(ctx, committed, edits); err != nil {
		return Diff{}, err
	}
	if diff.Scope, err = r.scope(ctx, edits); err == nil {
		diff.Past, err = r.past(ctx, base, edits)
	}
	return diff, err
}

// hiddenOf finds the committed edits that the disk does not show, given those that it does.
func (r *Repo) hiddenOf(ctx context.Context, committed, onDisk []*edit) (Hidden, error) {
	shown, touched := map[string]bool{}, map[string]bool{}
	for _, e := range onDisk {
		shown[e.newPath] = true
	}
	hidden := Hidden{Absent: absent(r.root, onDisk)}
	for _, e := range committed {
		touched[e.newPath] = true
		// An earlier step has deleted the file, or put the base's back.
		if e.newPath != "" && len(e.hunks) > 0 && !shown[e.newPath] {
			hidden.Absent = append(hidden.Absent, e.newPath)
		}
	}
	unseen, err := r.unseen(ctx)
	hidden.Unseen = slices.DeleteFunc(unseen, func(file string) bool { return !touched[file] })
	return hidden, err
}
