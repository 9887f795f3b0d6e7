package diffscope_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kalku/action/internal/diffscope"
	"github.com/kalku/action/internal/gittest"
	"github.com/kalku/action/workers"
)

func TestABaseThatWouldBeAGuessIsRefused(t *testing.T) {
	origin := gittest.New(t)
	origin.Commit(files{"a.go": "a\n"})
	origin.Git("switch", "--quiet", "--create", "feature")
	origin.Commit(files{"a.go": "b\n"})
	const track = "+refs/heads/feature:refs/remotes/origin/feature"
	for name, steps := range map[string][]string{
		"a detached head":         {"fetch URL " + track, "switch --detach origin/feature"},
		"a branch and no remote":  {"fetch URL feature", "switch --create feature FETCH_HEAD"},
		"a branch and a remote":   {"remote add origin URL", "fetch --no-write-fetch-head --refmap= origin feature:feature", "switch feature"},
		"the feature, named main": {"fetch URL " + track, "checkout -B main origin/feature"},
	} {
		clone := gittest.New(t)
		for _, step := range steps {
			args := strings.Fields(step)
			for i := range args {
				args[i] = strings.Replace(args[i], "URL", origin.Root, 1)
			}
			clone.Git(args...)
		}
		if change, err := diffscope.Since(t.Context(), clone.Root, "", workers.All); err == nil || !strings.Contains(err.Error(), "--since REF") {
			t.Errorf("%s: took %q, %v", name, change.BaseRef, err)
		}
	}

	wantEqual(t, since(t, origin, "").BaseRef+" "+since(t, origin, "HEAD^").BaseRef, "main HEAD^")
	origin.Git("update-ref", "refs/remotes/origin/develop", "main")
	origin.Git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/develop")
	wantEqual(t, since(t, origin, "").BaseRef, "origin/develop")
}

func TestAChangeThatTheCheckoutHidesIsNamed(t *testing.T) {
	for _, index := range []string{"--no-sparse-index", "--sparse-index"} {
		repo := gittest.New(t)
		base := repo.Commit(files{"out/same.go": "s\n", "out/a.go": "a\n", "skipped.go": "k\n", "assumed ñ.go": "m\n", "crlf.go": "c\n", "in/b.go": "b\n"})
		head := repo.Commit(files{"out/a.go": "A\n", "out/new.go": "n\n", "skipped.go": "K\n", "in/b.go": "B\n"})
		repo.Git("sparse-checkout", "set", index, "in")
		wantEqual(t, since(t, repo, base).Hidden, "{[out/a.go out/new.go] []}")
		must(t, os.Remove(filepath.Join(repo.Root, "in/b.go")))
		diff, err := diffscope.Between(t.Context(), open(t, repo), base, head, workers.All)
		must(t, err)
		wantEqual(t, diff.Hidden, "{[out/a.go out/new.go in/b.go] []}")
		_, err = diffscope.FromPatch(repo.Root, strings.NewReader(repo.Git("diff", base, head, "--", "out")+"\n"), workers.All)
		wantError(t, err, "if the checkout is sparse")

		repo.Git("sparse-checkout", "disable")
		repo.Git("restore", ".")
		repo.Git("update-index", "--skip-worktree", "skipped.go", "out/same.go")
		repo.Git("update-index", "--assume-unchanged", "assumed ñ.go", "crlf.go")
		repo.Write(files{"skipped.go": "edited\n", "assumed ñ.go": "edited\n", "crlf.go": "c\r\n"})
		wantEqual(t, since(t, repo, base).Hidden, "{[] [assumed ñ.go skipped.go]}")
		diff, err = diffscope.Between(t.Context(), open(t, repo), base, head, workers.All)
		must(t, err)
		wantEqual(t, diff.Hidden, "{[] [skipped.go]}")
	}
}

func TestOnlyHiddenSourceInTheRunsFolderIsAnError(t *testing.T) {
	isSource := func(file string) bool { return strings.HasSuffix(file, ".go") }
	hidden := diffscope.Hidden{Absent: strings.Fields("a/1.go a/2.go a/3.go a/4.go a/5.go a/6.go b/x.md bb/y.go"), Unseen: []string{"c/z.go"}}
	wantError(t, hidden.Check("", isSource), "lacks changed source: a/1.go, a/2.go, a/3.go, a/4.go, a/5.go and 2 more;")
	wantError(t, hidden.Check("c", isSource), "overlook edits to c/z.go;")
	must(t, hidden.Check("b", isSource))
}

func TestAHugeFileIsTakenWholeWithoutBeingRead(t *testing.T) {
	repo := gittest.New(t)
	repo.Commit(nil)
	repo.Write(files{"huge.go": "a\n"})
	must(t, os.Truncate(filepath.Join(repo.Root, "huge.go"), 1<<40))
	wantScope(t, since(t, repo, "").Scope, map[string]string{"huge.go": "whole"})
	scope, err := diffscope.FromPatch(repo.Root, strings.NewReader("--- /dev/null\n+++ b/huge.go\n@@ -0,0 +1 @@\n+a\n"), workers.All)
	must(t, err)
	wantScope(t, scope, map[string]string{"huge.go": "whole"})
}

func TestAnUnusableTemporaryDirectoryIsNamed(t *testing.T) {
	repo := gittest.New(t)
	t.Setenv("TMPDIR", filepath.Join(repo.Root, "missing"))
	_, err := diffscope.Since(t.Context(), repo.Root, "", workers.All)
	wantError(t, err, "set TMPDIR")
}
