//go:build linux

package bot_test

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/kalku/action/internal/gittest"
	"github.com/kalku/action/internal/language"
	"github.com/kalku/action/workers"
)

func printed(t *testing.T, command ...string) string {
	t.Helper()
	output, err := exec.Command(command[0], command[1:]...).Output()
	must(t, err)
	return strings.TrimSpace(string(output))
}

// copyInto puts a folder where the sandbox's user can reach it, with links for files if the disk allows.
func copyInto(t *testing.T, from, dir string) {
	t.Helper()
	printed(t, "sh", "-c", `mkdir -p "$2"; cp -alfH "$1" "$2" 2>/dev/null || cp -afH "$1" "$2"`, "sh", from, dir)
}

// prebuild does what the image does, from the cache in which other tests have built the workers.
func prebuild(t *testing.T, dir string, names ...string) {
	cache, err := os.UserCacheDir()
	must(t, err)
	for _, known := range workers.All {
		if !slices.Contains(names, known.Name) {
			continue
		}
		own := filepath.Join(cache, "kalku-tests", known.Name)
		command, err := known.Command(t.Context(), language.Launch{Cache: own})
		must(t, err)
		_, rest, _ := strings.Cut(strings.Join(command, "/"), own+"/worker-")
		name, _, _ := strings.Cut(rest, "/")
		copyInto(t, filepath.Join(own, "worker-"+name), filepath.Join(dir, known.Name))
	}
}

// Each project has one comparison that no test checks at its limit. Python has the other tests of this package.
func TestEveryLanguageIsInstalledAndMeasuredInTheSandbox(t *testing.T) {
	tools := openDir(t)
	goRoot, rust := printed(t, "go", "env", "GOROOT"), printed(t, "rustc", "--print", "sysroot")
	copyInto(t, rust, tools)
	prebuild(t, tools, "java", "rust", "elixir", "javascript")

	library := gittest.New(t)
	archive, err := txtar.ParseFile("testdata/languages.txtar")
	must(t, err)
	gitHost := library.Serve("")
	projects := map[string]files{}
	for _, file := range archive.Files {
		folder, name, _ := strings.Cut(file.Name, "/")
		if projects[folder] == nil {
			projects[folder] = files{}
		}
		projects[folder][name] = strings.ReplaceAll(string(file.Data), "LIBRARY", gitHost+"/octo/limits")
	}
	library.Commit(projects["library"])
	delete(projects, "library")

	// run.confine must not ask for a sandbox inside the sandbox.
	w := newWorldOf(t, files{".kalku.toml": "[run]\nspells = [\"compare\"]\nconfine = true\n"})
	p := w.startBot(
		"--sandbox-read="+goRoot+","+tools, "--registries=repo.maven.apache.org,registry.npmjs.org,git+"+strings.TrimPrefix(gitHost, "http://"),
		fmt.Sprintf("--sandbox-env=KALKU_WORKERS_DIR=%s,PATH=%s/bin:%[1]s/%[3]s/bin:/usr/bin:/bin", tools, goRoot, filepath.Base(rust)),
		"--sandbox-env=NODE_EXTRA_CA_CERTS=/etc/ssl/certs/ca-certificates.crt",
	)
	for _, folder := range slices.Sorted(maps.Keys(projects)) {
		head := w.Head(w.OpenPull(projects[folder]))
		p.deliverUntilIdle()
		check := w.wantChecks(head, "failure")
		t.Log(folder, check.Title)
		if !strings.Contains(check.Title, "1 change that no test noticed") || len(check.Annotations) != 1 {
			t.Errorf("%s:\n%s", folder, check.Summary)
		}
	}
}
