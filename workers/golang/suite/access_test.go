package suite

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/kalku/action/workers/golang/inject/shm"
	"github.com/kalku/action/workers/golang/project"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestReadAccesses(t *testing.T) {
	tree, outside, log := t.TempDir(), t.TempDir(), filepath.Join(t.TempDir(), "log")
	t.Setenv("TMPDIR", t.TempDir())
	for _, name := range []string{tree + "/old", tree + "/new", outside + "/old", outside + "/new"} {
		must(t, writeFile(name, nil))
		if filepath.Base(name) == "old" {
			must(t, os.Chtimes(name, time.Time{}, time.Unix(1, 0)))
		}
	}
	for name, content := range map[string]string{"hosts": "::1 localhost\n", "script": "#!/bin/sh\n", "binary": "\x7fELF\x00"} {
		must(t, os.WriteFile(filepath.Join(tree, name), []byte(content), 0o755))
	}
	must(t, os.Symlink(outside, tree+"/link"))
	for lines, want := range map[string]Access{
		"open /dev/null":                  0,
		"getenv HOME":                     Env,
		"open old":                        Files,
		"open gone.go":                    Files | Writes | Code,
		"open hosts":                      Files | Writes,
		"open script":                     Files | Writes | Code,
		"open binary":                     Files | Writes | Code,
		"stat new":                        Files,
		"open new":                        Files | Writes,
		"open " + os.TempDir() + "/gone":  Files | Writes,
		"open " + outside + "/old":        Files | Outside,
		"stat link/absent":                Files | Outside,
		"open link/new":                   Files | Outside | Writes | WritesOutside,
		"chdir " + outside + "\nopen new": Files | Outside | Writes | WritesOutside,
	} {
		// Test 0 is over before the lines, test 1 runs during them, and test 2 never ends.
		begin, end := "getenv "+shm.BeginMark, "getenv "+shm.EndMark
		must(t, writeFile(log, []byte(begin+"0\n"+begin+"1\n"+end+"0\n"+lines+"\n"+end+"1\n"+begin+"2\n")))
		got, err := readAccesses(log, make([]shm.Entry, 3), tree, tree, time.Now())
		if err != nil || !slices.Equal(got, []Access{0, want, unknown}) {
			t.Errorf("%q: got %05b, want %05b; %v", lines, got, want, err)
		}
	}
}

func TestRedirectInstalls(t *testing.T) {
	home := t.TempDir()
	for _, name := range []string{"bin/tool", "bin/own", "pkg/mod/x"} {
		must(t, writeFile(filepath.Join(home, name), nil))
	}
	t.Setenv("PATH", "/usr/bin:"+home+"/bin/")
	for _, bin := range []string{"", home + "/bin"} {
		dir := t.TempDir()
		env, err := redirectInstalls(project.Toolchain{Root: "/go", Path: home + ":/second", Bin: bin, Modules: "/mod"}, dir, []string{"own"})
		want := []string{"GOBIN=" + dir + "/bin"}
		if bin == "" {
			want = []string{"GOPATH=" + dir + ":/second", "GOMODCACHE=/mod"}
		}
		if want = append(want, "PATH=/go/bin:/usr/bin:"+dir+"/bin:"+home+"/bin/"); err != nil || !slices.Equal(env, want) {
			t.Errorf("GOBIN=%s: got %q, %v", bin, env, err)
		}
		for name, wanted := range map[string]bool{"bin/tool": true, "bin/own": false, "pkg/mod/x": bin == ""} {
			if _, err := os.Stat(filepath.Join(dir, name)); (err == nil) != wanted {
				t.Errorf("GOBIN=%s: %s: %v", bin, name, err)
			}
		}
	}
}

func TestBinariesOfOneNameAreBuiltApart(t *testing.T) {
	a, b, again := &Suite{ID: "m/a"}, &Suite{ID: "m/b"}, &Suite{ID: "m/x/a/v2"}
	if got := batches([]*Suite{a, again, b}); len(got) != 2 || !slices.Equal(got[0], []*Suite{a, b}) || got[1][0] != again {
		t.Errorf("got %v", got)
	}
}
