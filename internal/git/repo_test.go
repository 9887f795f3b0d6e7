package git_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kalku/action/internal/git"
	"github.com/kalku/action/internal/gittest"
)

type files = gittest.Files

func open(t *testing.T, repo *gittest.Repo) *git.Repo {
	t.Helper()
	opened, err := git.Open(t.Context(), repo.Root)
	must(t, err)
	t.Cleanup(opened.Close)
	return opened
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantEqual(t *testing.T, got any, want string) {
	t.Helper()
	if text := fmt.Sprint(got); text != want {
		t.Errorf("got %q, want %q", text, want)
	}
}

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(err), words) {
		t.Errorf("got %v, want an error with %q", err, words)
	}
}

func TestRoot(t *testing.T) {
	repo := gittest.New(t)
	repo.Commit(files{"svc/a/a.go": "", "build/kept/a.go": ""})
	repo.Write(files{".gitignore": "/scratch/\n/build/\n/new\n", "scratch/try/a.go": "", ":new/a.go": ""})
	outside := filepath.Dir(repo.Root)
	must(t, os.Symlink(filepath.Join(repo.Root, "svc"), filepath.Join(outside, "link")))

	for dir, want := range map[string][2]string{
		repo.Root:                  {repo.Root, "."},
		repo.Root + "/svc/a":       {repo.Root, "svc/a"},
		repo.Root + "/:new":        {repo.Root, ":new"},
		repo.Root + "/build/kept":  {repo.Root, "build/kept"},
		repo.Root + "/scratch/try": {repo.Root + "/scratch/try", "."},
		outside + "/link":          {repo.Root, "svc"},
		outside:                    {outside, "."},
	} {
		root, rel, err := git.Root(t.Context(), dir)
		if got := [2]string{root, rel}; err != nil || got != want {
			t.Errorf("Root(%s) = %q, %v; want %q", dir, got, err, want)
		}
	}
	_, _, err := git.Root(t.Context(), repo.Root+"/missing")
	wantEqual(t, err, "cannot work in "+repo.Root+"/missing: no such file or directory")
	_, _, err = git.Root(t.Context(), repo.Root+"/.gitignore")
	wantError(t, err, "not a folder")
}

func TestAFileIsReadAsACommitHasIt(t *testing.T) {
	repo := gittest.New(t)
	must(t, os.Symlink("sub/real", filepath.Join(repo.Root, "link")))
	commit := repo.Commit(files{"sub/real": "then"})
	repo.Commit(files{"sub/real": "now"})
	opened := open(t, repo)
	content, err := opened.ReadFile(t.Context(), commit, "link")
	must(t, err)
	wantEqual(t, string(content), "then")
	for _, name := range []string{"missing", "sub"} {
		if _, err := opened.ReadFile(t.Context(), commit, name); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s: %v", name, err)
		}
	}
	_, err = opened.ReadFile(t.Context(), strings.Repeat("1", 40), "link")
	wantError(t, err, "is not in this clone")
	_, err = git.Open(t.Context(), filepath.Join(repo.Root, "sub"))
	wantError(t, err, "not a git repository")
	opened.Close()
	_, err = opened.ReadFile(t.Context(), commit, "link")
	wantError(t, err, "git cat-file")
}

func TestABrokenRepositoryIsNotTakenForNone(t *testing.T) {
	repo := gittest.New(t)
	repo.Write(files{".git/config": "[broken"})
	_, _, err := git.Root(t.Context(), repo.Root)
	wantError(t, err, "bad config")
}
