// Package kalkutest runs kalku on the fixtures under testdata, for the tests of the engine and the workers.
package kalkutest

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/kalku/action/internal/analysis"
	"github.com/kalku/action/internal/config"
	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/gittest"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/selfexec"
	"github.com/kalku/action/workers"
)

// Main is TestMain for a package whose tests run the engine. Runs share one cache, which is
// kept between test runs so that each worker is built once.
func Main(m *testing.M) {
	selfexec.Dispatch()
	if os.Getenv("KALKU_CACHE_DIR") == "" {
		cache, err := os.UserCacheDir()
		if err == nil {
			err = os.Setenv("KALKU_CACHE_DIR", filepath.Join(cache, "kalku-tests"))
		}
		if err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// SkipIfShort skips, under go test -short, a test that is slow or needs more than Go and git.
func SkipIfShort(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("needs a toolchain or takes long")
	}
}

// Project copies a fixture, a folder or a .txtar under testdata, into a new git repository.
func Project(t *testing.T, fixture string) string {
	t.Helper()
	SkipIfShort(t)
	_, thisFile, _, _ := runtime.Caller(0)
	source := filepath.Join(thisFile, "../../../testdata", fixture)
	files := os.DirFS(source)
	if archive, err := txtar.ParseFile(source + ".txtar"); err == nil {
		files, err = txtar.FS(archive)
		must(t, err)
	}
	repo := gittest.New(t)
	must(t, os.CopyFS(repo.Root, files))
	repo.Commit(nil)
	return repo.Root
}

// Request asks for a whole run with two workers and no cache, under the project's own .kalku.toml.
func Request(t *testing.T, root string) engine.Request {
	t.Helper()
	settings, err := config.Load(func(path string) ([]byte, error) { return os.ReadFile(filepath.Join(root, path)) }, ".", workers.All)
	must(t, err)
	// A search for witnesses may need a build of its own. The gate proven still asks for one.
	settings.Run.Workers, settings.Run.Witnesses = 2, false
	return engine.Request{Root: root, Scope: report.Scope{Kind: report.ScopeAll}, Config: settings, NoCache: true}
}

// Run runs Request, as changed. It checks what holds for every run: the tree is
// untouched, and each span's bytes are its original.
func Run(t *testing.T, root string, changes ...func(*engine.Request)) *report.Report {
	t.Helper()
	req := Request(t, root)
	for _, change := range changes {
		change(&req)
	}
	before := fingerprints(t, root)
	result := engine.Run(t.Context(), req, workers.All, nil, analysis.All...)
	// Tests give the same result under any user.
	result.Warnings = slices.DeleteFunc(result.Warnings, func(warning string) bool { return warning == engine.RootWarning })
	if after := fingerprints(t, root); !maps.Equal(before, after) {
		maps.DeleteFunc(after, func(file, sum string) bool { return before[file] == sum })
		t.Errorf("the run wrote to the working tree (%d files before): %v", len(before), after)
	}
	for _, w := range result.Wekufe {
		if text := string(read(t, root, w.File)[w.Span.Start.Byte:w.Span.End.Byte]); text != w.Original {
			t.Errorf("%s: the span holds %q, not the original %q", w.Location(), text, w.Original)
		}
	}
	return result
}

func fingerprints(t *testing.T, root string) map[string]string {
	t.Helper()
	sums := map[string]string{}
	must(t, fs.WalkDir(os.DirFS(root), ".", func(file string, entry fs.DirEntry, err error) error {
		if err == nil {
			sums[file] = entry.Type().String()
			if entry.Type().IsRegular() {
				sums[file] = fmt.Sprintf("%x", sha256.Sum256(read(t, root, file)))
			}
		}
		return err
	}))
	return sums
}

func read(t *testing.T, root, file string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(root, file))
	must(t, err)
	return content
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
