package diffscope_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kalku/action/internal/diffscope"
	"github.com/kalku/action/internal/git"
	"github.com/kalku/action/internal/gittest"
	"github.com/kalku/action/internal/kalkutest"
	"github.com/kalku/action/workers"
)

type files = gittest.Files

// numbered is a file of n lines that no other file shares.
func numbered(name string, n int) string {
	var text strings.Builder
	for i := 1; i <= n; i++ {
		fmt.Fprintf(&text, "var %s_variable_%d = %d\n", name, i, i)
	}
	return text.String()
}

func changing(text string, line int) string {
	return strings.Replace(text, fmt.Sprintf("= %d", line), "= -1", 1)
}

func describe(lines diffscope.Lines) string {
	if lines.Whole {
		return "whole"
	}
	var parts []string
	for _, r := range lines.Ranges {
		parts = append(parts, fmt.Sprintf("%d-%d", r.First, r.Last))
	}
	return strings.Join(parts, " ")
}

func wantScope(t *testing.T, scope diffscope.Scope, want map[string]string) {
	t.Helper()
	names := slices.Concat(slices.Collect(maps.Keys(scope)), slices.Collect(maps.Keys(want)))
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		_, listed := scope[name]
		if got := describe(scope[name]); got != want[name] || listed != (got != "") {
			t.Errorf("%s: lines %q, want %q", name, got, want[name])
		}
	}
}

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("error %v, want one with %q", err, words)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func since(t *testing.T, repo *gittest.Repo, ref string) diffscope.Change {
	t.Helper()
	change, err := diffscope.Since(t.Context(), repo.Root, ref, workers.All)
	must(t, err)
	return change
}

// awkward is a branch with every kind of entry that a diff can have, and what is in scope on it.
func awkward(t *testing.T) (repo *gittest.Repo, base string, want map[string]string) {
	t.Helper()
	repo = gittest.New(t)
	crlf := strings.ReplaceAll(numbered("crlf", 4), "\n", "\r\n")
	base = repo.Commit(files{
		"plain.go": numbered("plain", 9), "theirs.go": numbered("theirs", 3), "gone.go": numbered("gone", 3),
		"old name.go": numbered("renamed", 9), "same.go": numbered("same", 3), "mode.go": numbered("mode", 3),
		"año \"x\"\t.go": numbered("quoted", 3), "crlf.go": crlf, "ending.go": numbered("ending", 3),
		"unended.go": "var a = 1\nvar b = 2", "bom.go": "\uFEFF" + numbered("bom", 3), "image.png": "\x00\x01",
		"signs.txt": "-- a\nkept\nb\n", "notes.txt": numbered("notes", 2), "staged.go": numbered("staged", 3),
		"unstaged.go": numbered("unstaged", 3), ".gitignore": "*.log\n",
	})
	repo.Git("switch", "--quiet", "--create", "work")
	repo.Git("rm", "--quiet", "gone.go", "old name.go")
	repo.Git("mv", "same.go", "same too.go")
	repo.Git("mv", "notes.txt", "notes.go")
	must(t, os.Chmod(filepath.Join(repo.Root, "mode.go"), 0o755))
	must(t, os.Symlink("plain.go", filepath.Join(repo.Root, "link.go")))
	must(t, os.Mkdir(filepath.Join(repo.Root, "module"), 0o755))
	repo.Git("update-index", "--add", "--cacheinfo", "160000,"+base+",module")
	repo.Commit(files{
		"plain.go": changing(changing(numbered("plain", 9), 2), 8), "new name.go": changing(numbered("renamed", 9), 5),
		"año \"x\"\t.go": changing(numbered("quoted", 3), 3), "crlf.go": changing(crlf, 2),
		"ending.go": strings.ReplaceAll(numbered("ending", 3), "\n", "\r\n"), "unended.go": "var a = 1\nvar b = 2\nvar c = 3",
		"bom.go": changing(numbered("bom", 3), 2), "image.png": "\x00\x02", "signs.txt": "++ a\nkept\nc\n",
		"new/añadido.go": numbered("added", 2), "empty.go": "", "Nul.java": "// \x00\nint x = 1;\n",
	})
	return repo, base, map[string]string{
		"plain.go": "2-2 8-8", "new name.go": "5-5", "año \"x\"\t.go": "3-3", "crlf.go": "2-2", "unended.go": "3-3", "bom.go": "2-2",
		"signs.txt": "1-1 3-3", "new/añadido.go": "1-2", "notes.go": "whole", "Nul.java": "1-2",
	}
}

func TestSinceTakesOnlyTheBranchsOwnLines(t *testing.T) {
	repo, base, want := awkward(t)
	repo.Git("switch", "--quiet", "main")
	repo.Commit(files{"theirs.go": changing(numbered("theirs", 3), 1)})
	repo.Git("switch", "--quiet", "work")
	repo.Write(files{"staged.go": changing(numbered("staged", 3), 1)})
	repo.Git("add", "staged.go")
	repo.Write(files{"unstaged.go": changing(numbered("unstaged", 3), 2), "un tracked.go": numbered("untracked", 2), "data.csv": "1\n", "run.log": "x\n"})
	maps.Copy(want, map[string]string{"staged.go": "1-1", "unstaged.go": "2-2", "un tracked.go": "1-2", "data.csv": "whole"})

	for _, ref := range []string{"", "main", base} {
		change := since(t, repo, ref)
		wantScope(t, change.Scope, want)
		if head := repo.Git("rev-parse", "HEAD"); change.Base != base || change.Head != head {
			t.Errorf("since %q: %s..%s, want %s..%s", ref, change.Base, change.Head, base, head)
		}
	}
}

func TestNoSettingShapesTheDiffAndNothingIsWritten(t *testing.T) {
	repo, _, want := awkward(t)
	other := gittest.New(t)
	settings := "[diff]\nnoprefix=true\nmnemonicPrefix=true\nexternal=false\ncontext=9\ninterHunkContext=9\nrenames=false\nrelative=true\n" +
		"[diff \"odd\"]\ntextconv=false\nbinary=true\n[color]\nui=always\n[filter \"odd\"]\nclean=touch filtered\n" +
		"[core]\nquotePath=false\nbigFileThreshold=1\nautocrlf=true\nfsmonitor=touch watched\n"
	other.Write(files{"config": settings})
	repo.Git("config", "include.path", filepath.Join(other.Root, "config"))
	repo.Write(files{".git/info/attributes": "* diff=odd filter=odd\n", ".gitattributes": "*.go binary\n"})
	want[".gitattributes"] = "whole"
	for name, value := range map[string]string{
		"GIT_CONFIG_GLOBAL": filepath.Join(other.Root, "config"), "GIT_DIR": filepath.Join(other.Root, ".git"), "GIT_WORK_TREE": other.Root,
		"GIT_INDEX_FILE": "nowhere", "GIT_DIFF_OPTS": "-u9", "GIT_EXTERNAL_DIFF": "false", "GIT_TRACE": "/dev/stdout", "GIT_CONFIG_PARAMETERS": "'bad",
	} {
		t.Setenv(name, value)
	}
	// A file that is only touched tempts git to refresh the index.
	must(t, os.Chtimes(filepath.Join(repo.Root, "theirs.go"), time.Time{}, time.Now().Add(-time.Hour)))
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)

	before := repo.Snapshot()
	wantScope(t, since(t, repo, "").Scope, want)
	if repo.Snapshot() != before {
		t.Error("the checkout was written to")
	}
	if left, _ := os.ReadDir(temporary); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestEveryLayoutOfARepositoryIsRead(t *testing.T) {
	repo := gittest.New(t, "--object-format=sha256", "--initial-branch=trunk")
	repo.Write(files{"a.go": numbered("a", 3)})
	wantScope(t, since(t, repo, "").Scope, map[string]string{"a.go": "1-3"})

	repo.Commit(nil)
	repo.Git("update-index", "--split-index")
	repo.Write(files{"a.go": changing(numbered("a", 3), 2)})
	wantScope(t, since(t, repo, "").Scope, map[string]string{"a.go": "2-2"})

	linked := repo.Root + " linked"
	repo.Git("worktree", "add", "--quiet", "-b", "work", linked)
	must(t, os.WriteFile(filepath.Join(linked, "a.go"), []byte(changing(numbered("a", 3), 3)), 0o644))
	change, err := diffscope.Since(t.Context(), linked, "trunk", workers.All)
	must(t, err)
	wantScope(t, change.Scope, map[string]string{"a.go": "3-3"})

	_, err = diffscope.Since(t.Context(), linked, "", workers.All)
	wantError(t, err, "--since REF")
}

func TestTheDefaultBranchIsTheFirstOfTheUsualOnes(t *testing.T) {
	repo := gittest.New(t, "--initial-branch=work")
	for _, ref := range []string{"heads/master", "heads/main", "remotes/origin/master", "remotes/origin/main", "remotes/origin/HEAD"} {
		commit := repo.Commit(nil)
		repo.Git("update-ref", "refs/"+ref, commit)
		if base := since(t, repo, "").Base; base != commit {
			t.Errorf("%s was passed over", ref)
		}
	}
}

func TestBeforeTheFirstCommitAllIsNew(t *testing.T) {
	repo := gittest.New(t)
	repo.Commit(nil)
	repo.Git("switch", "--quiet", "--orphan", "fresh")
	repo.Write(files{"a.go": "a\n"})
	repo.Git("add", "a.go")
	wantScope(t, since(t, repo, "").Scope, map[string]string{"a.go": "1-1"})
	_, err := diffscope.Since(t.Context(), repo.Root, "main", workers.All)
	wantError(t, err, "commit first")
}

func TestSinceNamesWhatIsWrong(t *testing.T) {
	repo := gittest.New(t)
	repo.Commit(files{"a.go": "a\n"})
	for _, ref := range []string{"mian", "--output=x", "main:a.go"} {
		_, err := diffscope.Since(t.Context(), repo.Root, ref, workers.All)
		wantError(t, err, "unknown ref")
	}
	repo.Git("switch", "--quiet", "--orphan", "apart")
	repo.Commit(nil)
	_, err := diffscope.Since(t.Context(), repo.Root, "main", workers.All)
	wantError(t, err, "no commit in common")

	_, err = diffscope.Since(t.Context(), t.TempDir(), "", workers.All)
	wantError(t, err, "not a git repository, so there is nothing to compare with")
	if !errors.Is(err, git.ErrNoRepository) {
		t.Errorf("no repository: %v", err)
	}
}

func TestAHugeDiffIsRefused(t *testing.T) {
	kalkutest.SkipIfShort(t)
	repo := gittest.New(t)
	repo.Commit(files{"big.go": ""})
	repo.Write(files{"big.go": strings.Repeat("x\n", diffscope.MaxDiffLines)})
	_, err := diffscope.Since(t.Context(), repo.Root, "main", workers.All)
	wantEqual(t, err, diffscope.ErrTooLarge.Error())
}
