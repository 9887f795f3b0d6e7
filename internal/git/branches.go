package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
)

// defaultBranches are tried in turn when no base is named.
var defaultBranches = []string{
	"refs/remotes/origin/HEAD", "refs/remotes/origin/main", "refs/remotes/origin/master", "refs/heads/main", "refs/heads/master",
}

var errNoDefaultBranch = errors.New("cannot tell which branch is the default, as there is no origin/HEAD, main or master; name the base with --since REF")

// branch is a local or remote-tracking branch. Its target is set when it is a symbolic ref, as origin/HEAD is.
type branch struct{ ref, commit, target string }

func (b branch) isLocal() bool { return strings.HasPrefix(b.ref, "refs/heads/") }

// DefaultBranch returns the full name of the branch that head is compared with when no base is named.
// It never guesses: a checkout made for CI may hold only the branch under test, which would be compared with itself.
func DefaultBranch(ctx context.Context, r *Repo, head string) (string, error) {
	branches, err := listBranches(ctx, r.checkout)
	if err != nil {
		return "", err
	}
	for _, name := range defaultBranches {
		i := slices.IndexFunc(branches, func(b branch) bool { return b.ref == name })
		switch {
		case i < 0:
		case branches[i].target != "":
			return branches[i].target, nil
		case branches[i].isLocal() && branches[i].commit == head && isAlias(branches[i], branches):
			return "", fmt.Errorf("cannot tell which branch is the default: %s is the commit under test, and no remote has a branch of that name; "+
				"name the base with --since REF", ShortRef(name))
		default:
			return name, nil
		}
	}
	if len(branches) != 1 || !branches[0].isLocal() {
		return "", errNoDefaultBranch
	}
	// The only branch of a repository that came from nowhere else is its default, whatever its name.
	if cloned, err := isCopy(ctx, r.checkout); err != nil {
		return "", err
	} else if cloned {
		return "", errNoDefaultBranch
	}
	return branches[0].ref, nil
}

func listBranches(ctx context.Context, checkout Caller) ([]branch, error) {
	listing, err := checkout.Text(ctx, "for-each-ref", "--format=%(refname) %(objectname) %(symref)", "refs/heads", "refs/remotes")
	var branches []branch
	for line := range strings.Lines(listing) {
		fields := append(strings.Fields(line), "", "")
		branches = append(branches, branch{fields[0], fields[1], fields[2]})
	}
	return branches, err
}

// isAlias reports whether a local branch is only another name for a fetched branch, as after git checkout -B main origin/feature.
func isAlias(local branch, all []branch) bool {
	fetched := slices.DeleteFunc(slices.Clone(all), branch.isLocal)
	return slices.ContainsFunc(fetched, func(b branch) bool { return b.commit == local.commit }) &&
		!slices.ContainsFunc(fetched, func(b branch) bool { return strings.HasSuffix(b.ref, "/"+ShortRef(local.ref)) })
}

// isCopy reports whether the repository has a remote, or has ever fetched.
func isCopy(ctx context.Context, checkout Caller) (bool, error) {
	remotes, err := checkout.Text(ctx, "remote")
	if err != nil || remotes != "" {
		return true, err
	}
	paths, err := checkout.Text(ctx, "rev-parse", "--path-format=absolute", "--git-path", "FETCH_HEAD", "--git-path", "shallow")
	return slices.ContainsFunc(strings.Split(paths, "\n"), func(path string) bool {
		_, err := os.Stat(path)
		return err == nil
	}), err
}

// ShortRef gives a branch the name that people use: main for refs/heads/main, and origin/main for refs/remotes/origin/main.
func ShortRef(ref string) string {
	return strings.TrimPrefix(strings.TrimPrefix(ref, "refs/heads/"), "refs/remotes/")
}

// ForkPoint returns the merge base of ref and the commit head. It fetches nothing.
func ForkPoint(ctx context.Context, r *Repo, ref, head string) (string, error) {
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
