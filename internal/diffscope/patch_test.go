package diffscope_test

import (
	"errors"
	"maps"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/kalku/action/internal/diffscope"
	"github.com/kalku/action/internal/gittest"
	"github.com/kalku/action/workers"
)

func TestAPatchGivesTheSameLinesHoweverItWasMade(t *testing.T) {
	repo, _, all := awkward(t)
	// A patch leaves out what git takes for binary, and the lines of a pure rename.
	want := maps.Clone(all)
	delete(want, "Nul.java")
	delete(want, "notes.go")
	plain := repo.Git("diff", "main") + "\n"
	for name, patch := range map[string]string{
		"plain":     plain,
		"no prefix": repo.Git("diff", "--no-prefix", "main"),
		"mnemonic":  repo.Git("-c", "diff.mnemonicPrefix", "-c", "diff.suppressBlankEmpty", "-c", "core.quotePath=false", "diff", "--binary", "-U1", "main"),
		"mailed":    repo.Git("format-patch", "--stdout", "main"),
		"notepad":   "\uFEFF" + strings.ReplaceAll(plain, "\n", "\r\n"),
	} {
		t.Run(name, func(t *testing.T) {
			scope, err := diffscope.FromPatch(repo.Root, strings.NewReader(patch), workers.All)
			must(t, err)
			wantScope(t, scope, want)
		})
	}
}

func TestABadPatchIsRefused(t *testing.T) {
	repo := gittest.New(t)
	repo.Write(files{"a.go": "one\ntwo\n", "../outside.go": "one\n"})
	const header = "diff --git a/a.go b/a.go\n--- a/a.go\n+++ b/a.go\n"
	const good = header + "@@ -1 +1,2 @@\n one\n+two\n"
	for patch, words := range map[string]string{
		header + "@@ -1 +1,2 @@\n one\n+three\n":              "stale: line 2 of a.go",
		header + "@@ -1 +1,2 @@\n zero\n+two\n":               "stale: line 1 of a.go",
		header + "@@ -7,0 +8 @@\n+two\n":                      "stale: line 8 of a.go",
		header + "@@ -1 +1,2 @@\n one\n":                      "cut short",
		header + "@@@ -1 -1 +1 @@@\n++one\n":                  "combined diff",
		header + "@@ nonsense\n":                              "cannot read the diff",
		header + "@@ -1,2 +1,2 @@\n one\n+two\n":              "damaged in a.go, near line 3",
		header + "@@ -2,0 +3 @@\n+three\n":                    "stale: line 3 of a.go",
		header + "@@ -1,0 +2 @@\n+two\n@@ -0,0 +1 @@\n+one\n": "stale: line 1 of a.go",
		good + good:                              "twice",
		strings.ReplaceAll(good, "a.go", "b.go"): "b/b.go, which is not under",
		"--- /dev/null\n+++ b/../outside.go\n@@ -0,0 +1 @@\n+one\n":   "not under",
		"\x1b[1m" + strings.ReplaceAll(good, "\n", "\x1b[m\n\x1b[1m"): "--no-color",
		"x":                                "not a unified diff",
		header + "@@ -1,0 +0,1 @@\n+two\n": "stale: line 1 of a.go",
		"@@ -1 +1,2 @@\n one\n+two\n":      "not a unified diff",
	} {
		_, err := diffscope.FromPatch(repo.Root, strings.NewReader(patch), workers.All)
		wantError(t, err, words)
	}
	if scope, err := diffscope.FromPatch(repo.Root, strings.NewReader("\n"), workers.All); err != nil || len(scope) > 0 {
		t.Errorf("an empty diff: %v, %v", scope, err)
	}
}

func TestAnEndlessPatchIsRefused(t *testing.T) {
	if _, err := diffscope.FromPatch(t.TempDir(), rand.NewChaCha8([32]byte{}), workers.All); !errors.Is(err, diffscope.ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}

func TestAPatchFindsItsFileWithOrWithoutAPrefix(t *testing.T) {
	root := t.TempDir()
	must(t, os.CopyFS(root, fstest.MapFS{"a.go": {Data: []byte("one\n\ntwo\n")}, "b/a.go": {Data: []byte("one\n\ntwo\n")}}))
	const hunk = "@@ -1,2 +1,3 @@\n one\n\n+two\n\n\n"
	for header, want := range map[string]string{
		"--- a/a.go\n+++ b/a.go\n": "a.go", "--- b/a.go\n+++ b/a.go\n": "b/a.go", "--- a.go.orig\n+++ a.go\n": "a.go", "--- a.go/a.go\n+++ a.go/a.go\n": "a.go",
		"\uFEFF--- ./a.go\n+++ ./a.go\n": "a.go",
	} {
		scope, err := diffscope.FromPatch(root, strings.NewReader(header+hunk), workers.All)
		must(t, err)
		wantScope(t, scope, map[string]string{want: "3-3"})
	}
}

func FuzzAPatchPicksOnlyLinesOfItsFile(f *testing.F) {
	const source = "def f(a):\n    return 'é' # x\n"
	f.Add(".py", source, "--- a/a.py\n+++ b/a.py\n@@ -1,2 +1,2 @@\n def f(a):\n-    return 1\n+    return 'é' # x\n")
	for _, extension := range []string{".go", ".java", ".rs", ".ex"} {
		f.Add(extension, "a(\"b\", 'c') /* d */ ~s(e) r#\"f\"#\n", "--- /dev/null\n+++ b/a"+extension+"\n@@ -0,0 +1 @@\n+a(\"b\", 'c') /* d */ ~s(e) r#\"f\"#\n")
	}
	f.Fuzz(func(t *testing.T, extension, content, patch string) {
		root := t.TempDir()
		if strings.Contains(extension, "/") || os.WriteFile(root+"/a"+extension, []byte(content), 0o644) != nil {
			return
		}
		scope, _ := diffscope.FromPatch(root, strings.NewReader(patch), workers.All)
		for file, lines := range scope {
			for _, r := range lines.Ranges {
				if file != "a"+extension || r.First < 1 || r.Last < r.First || r.Last > 1+strings.Count(content, "\n") {
					t.Errorf("got %v of %s", r, file)
				}
			}
		}
	})
}
