package git_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/kalku/action/internal/git"
	"github.com/kalku/action/internal/gittest"
)

var nowhere = git.Remote{URL: "file:///nowhere"}

// forked has a branch that is so many commits ahead of where it left main.
func forked(t *testing.T, ahead int) (origin *gittest.Repo, fork, base, head string) {
	t.Helper()
	origin = gittest.New(t)
	origin.Commit(files{"a.go": "first\n"})
	fork = origin.Commit(files{"a.go": "second\n"})
	base = origin.Commit(files{"b.go": "b\n"})
	origin.Git("switch", "--quiet", "--create", "work", fork)
	head = origin.Commit(files{"a.go": "third\n"})
	for range ahead - 1 {
		head = origin.Git("commit-tree", "-p", head, "-m", "parent of another", head+"^{tree}")
	}
	origin.Git("reset", "--quiet", head)
	return origin, fork, base, head
}

func TestAShallowCloneIsDeepenedUntilTheHistoriesMeet(t *testing.T) {
	origin, fork, base, head := forked(t, 40)
	clone := origin.Checkout(head)
	before, repo := clone.Snapshot(), open(t, clone)
	parents, err := repo.Parents(t.Context(), head)
	must(t, err)
	wantEqual(t, parents, "["+origin.Git("rev-parse", head+"^")+"]")

	found, err := repo.MergeBase(t.Context(), git.Remote{URL: "file://" + origin.Root}, base, head)
	must(t, err)
	wantEqual(t, found, fork)
	found, err = repo.MergeBase(t.Context(), nowhere, base, head)
	if err != nil || found != fork || clone.Snapshot() != before {
		t.Errorf("with all at hand: %q, %v; or the checkout was written to", found, err)
	}
}

func TestAWholeCloneFetchesNothing(t *testing.T) {
	origin, fork, base, head := forked(t, 1)
	apart := origin.Git("commit-tree", "-m", "apart", head+"^{tree}")
	for other, want := range map[string]string{base: fork, apart: ""} {
		found, err := open(t, origin).MergeBase(t.Context(), nowhere, other, head)
		must(t, err)
		wantEqual(t, found, want)
	}
}

func TestARefIsFetchedWithTheTokenAndNoMoreThanItTakes(t *testing.T) {
	origin, fork, base, head := forked(t, 1)
	clone := origin.Checkout(head)
	remote := git.Remote{URL: origin.Serve("secret") + "/octo/shop", Token: "secret"}
	origin.Git("tag", "--message=first", "v1", base)
	repo := open(t, clone)
	for name, want := range map[string]string{"main": base, "work": head, "v1": base} {
		found, err := repo.FetchRef(t.Context(), remote, name)
		must(t, err)
		wantEqual(t, found, want)
	}
	_, err := repo.ReadFile(t.Context(), fork, "a.go")
	wantError(t, err, "not in this clone")

	for _, token := range []string{"", "wrong"} {
		remote.Token = token
		_, byName := open(t, clone).FetchRef(t.Context(), remote, "main")
		_, byID := open(t, clone).MergeBase(t.Context(), remote, base, head)
		if slices.ContainsFunc([]error{byName, byID}, func(err error) bool {
			return !errors.Is(err, git.ErrFetch) || !strings.Contains(err.Error(), "403")
		}) {
			t.Errorf("with the token %q: %v, %v", token, byName, byID)
		}
	}
}
