package cli

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kalku/action/internal/gittest"
)

func TestOutputDestroysNothingOfTheRepository(t *testing.T) {
	repo, outside := gittest.New(t), t.TempDir()
	repo.Commit(gittest.Files{"README.md": "a", "docs/r[1].md": "b", "docs/deep/c.md": "c", "gone.md": "d", "twin.md": "e"})
	repo.Git("init", "--quiet", "--separate-git-dir", filepath.Join(outside, "store"), filepath.Join(outside, "tree"))
	repo.Write(gittest.Files{"old.json": "{}"})
	in := func(name string) string { return filepath.Join(repo.Root, name) }
	err := errors.Join(
		os.Remove(in("gone.md")), os.Link(in("twin.md"), in("hard")), os.Symlink(in("README.md"), filepath.Join(outside, "link")),
		os.Symlink(".git", in("folder")), os.Symlink(".git/new", in("dangling")), os.Symlink("docs/deep", in("deep")), os.Symlink("loop", in("loop")),
	)
	if err != nil {
		t.Fatal(err)
	}
	before := repo.Snapshot()
	const saved = `{"version": 1, "wekufe": [], "gate": {"fail_on": []}}`
	for output, want := range map[string]string{
		"README.md": "git tracks it", "docs/r[1].md": "git tracks it", "gone.md": "git tracks it", outside + "/link": "git tracks it",
		repo.Root + "/deep/../r[1].md": "git tracks it", "hard": "hard link", "loop": "too many levels",
		".git/config": ".git folder", ".git/new": ".git folder", "folder/HEAD": ".git folder", "dangling": ".git folder",
		outside + "/store/config": ".git folder", outside + "/tree/.git": ".git folder",
	} {
		exit, _, complaint := execute(strings.NewReader(saved), "report", "-", "-C", repo.Root, "--format", "json", "--output", output)
		if exit != 2 || !strings.Contains(complaint, want) {
			t.Errorf("%s: exit %d, %q; want %q", output, exit, complaint, want)
		}
	}
	if repo.Snapshot() != before {
		t.Error("the checkout was written to")
	}
	for _, output := range []string{"old.json", "new.json", "docs/r1.md", "docs/*.md", "deep/new.md", outside + "/new.json", os.DevNull} {
		if exit, _, complaint := execute(strings.NewReader(saved), "report", "-", "-C", repo.Root, "--output", output); exit != 0 {
			t.Errorf("%s: exit %d, %s", output, exit, complaint)
		}
	}
}
