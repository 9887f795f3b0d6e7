package elixir_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/kalkutest"
	"github.com/kalku/action/internal/report"
)

// coldSuite runs the tests from nothing, in the order that kalku uses, with an empty TMPDIR.
const coldSuite = `rm -rf _build/test/lib/%s && export TMPDIR=$(mktemp -d) && trap 'rm -rf "$TMPDIR"' EXIT && LC_ALL=C.UTF-8 mix test --seed 0`

// runAndPatch checks a fixture's marks, and then each verdict by patching.
func runAndPatch(t *testing.T, fixture, app string, changes ...func(*engine.Request)) *report.Report {
	t.Helper()
	root := kalkutest.Project(t, "elixir/"+fixture)
	r := kalkutest.Run(t, root, changes...)
	kalkutest.Want(t, root, r)
	kalkutest.Cold(t, root, r, fmt.Sprintf(coldSuite, app))
	return r
}

func wantSoundTests(t *testing.T, r *report.Report) {
	t.Helper()
	if len(r.FailingTests)+len(r.FlakyTests)+len(r.Incomplete) > 0 {
		t.Errorf("failing tests %q, flaky tests %q, incomplete %q", r.FailingTests, r.FlakyTests, r.Incomplete)
	}
}

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestWhatStartUpMadeIsThereInEveryCast(t *testing.T) {
	wantSoundTests(t, runAndPatch(t, "start_up", "fee"))
}

func TestACheckAfterTheTestsIsNeitherAFlakeNorACrash(t *testing.T) {
	wantSoundTests(t, runAndPatch(t, "teardown", "audit"))
}

func TestAMocksCopyIsTestedCodeAndTestsThatStopCompilingKill(t *testing.T) {
	root := kalkutest.Project(t, "elixir/mocked")
	r := kalkutest.Run(t, root)
	kalkutest.Want(t, root, r)
	wantSoundTests(t, r)
}

func TestUnsoundTestsKillNothing(t *testing.T) {
	root := kalkutest.Project(t, "elixir/unsound")
	t.Setenv("OUTSIDE", t.TempDir())
	r := kalkutest.Run(t, root, oneWorker)
	kalkutest.Want(t, root, r)
	t.Setenv("SOUND", "1")
	t.Setenv("OUTSIDE", ".")
	kalkutest.Cold(t, root, r, "rm -f row && "+fmt.Sprintf(coldSuite, "desk"))
}

func TestATestThatSkipsItselfHasNotPassed(t *testing.T) {
	r := kalkutest.Run(t, kalkutest.Project(t, "elixir/skipping"), oneWorker)
	if len(r.Wekufe) != 1 || !strings.Contains(r.Wekufe[0].Why, "skip themselves: FlagTest: test on") {
		t.Errorf("got %+v, errors %q", r.Wekufe, r.Errors)
	}
}

func TestCodeThatCannotBeCastIsListed(t *testing.T) {
	root := kalkutest.Project(t, "elixir/unmeasured")
	r := kalkutest.Run(t, root, oneWorker)
	kalkutest.Want(t, root, r)
	// Its id counts the same literal in the branch that is not compiled.
	if !slices.ContainsFunc(r.Wekufe, func(w report.Wekufe) bool { return w.Original == "100" && w.Ordinal == 2 }) {
		t.Error("the second 100 in limit/0 has lost its ordinal")
	}
	listed := map[string]string{}
	for _, entry := range r.Unmeasured {
		for _, lines := range entry.Lines {
			for line := lines[0]; line <= lines[1]; line++ {
				listed[fmt.Sprintf("%s:%d", entry.File, line)] = entry.Reason + "; " + entry.Fix
			}
		}
	}
	err := fs.WalkDir(os.DirFS(root), ".", func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.HasPrefix(file, ".git/") {
			return err
		}
		text, err := os.ReadFile(filepath.Join(root, file))
		for i, line := range strings.Split(string(text), "\n") {
			got, isListed := listed[fmt.Sprintf("%s:%d", file, i+1)]
			if _, want, marked := strings.Cut(line, "unmeasured: "); marked != isListed || !strings.Contains(got, want) {
				t.Errorf("%s:%d: %s\nis listed as %q", file, i+1, line, got)
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestBuildsStayInTheCopyAndFollowAnEditedDependency(t *testing.T) {
	root, outside := kalkutest.Project(t, "elixir/outside"), t.TempDir()
	t.Setenv("OUTSIDE", outside)
	for _, name := range []string{"MIX_BUILD_PATH", "MIX_BUILD_ROOT", "MIX_DEPS_PATH"} {
		t.Setenv(name, filepath.Join(outside, name))
	}
	write(t, filepath.Join(outside, "rates/mix.exs"), `defmodule Rates.MixProject do use Mix.Project; def project, do: [app: :rates, version: "0.1.0"] end`)
	beside, _ := filepath.Rel(root, filepath.Join(outside, "rates"))
	manifest, _ := os.ReadFile(filepath.Join(root, "mix.exs"))
	write(t, filepath.Join(root, "mix.exs"), strings.Replace(string(manifest), "RATES", beside, 1))
	// Every version has the same size and time, so only its content tells it from the last.
	runWith := func(total string, want report.Outcome) {
		t.Helper()
		rates, old := filepath.Join(outside, "rates/lib/rates.ex"), time.Unix(1e9, 0)
		write(t, rates, "defmodule Rates do def total, do: "+total+" end")
		if err := os.Chtimes(rates, old, old); err != nil {
			t.Fatal(err)
		}
		r := kalkutest.Run(t, root, oneWorker, func(req *engine.Request) { req.NoCache = false })
		if len(r.Wekufe) != 1 || r.Wekufe[0].Outcome != want {
			t.Fatalf("with a total of %s: want %s, got %v, errors %q", total, want, r.Counts, r.Errors)
		}
	}
	runWith("50", report.Killed)
	runWith("90", report.Survived)

	builds, _ := filepath.Glob(filepath.Join(sharedCache(), "builds/*.build"))
	newest := slices.MaxFunc(builds, func(a, b string) int { return modified(t, a).Compare(modified(t, b)) })
	if err := os.Truncate(newest, 5000); err != nil {
		t.Fatal(err)
	}
	runWith("80", report.Survived)

	if entries, _ := os.ReadDir(outside); len(entries) != 1 {
		t.Errorf("the runs wrote outside their copies: %v", entries)
	}
}

func modified(t *testing.T, path string) time.Time {
	t.Helper()
	info, err := os.Stat(path)
	if err != nil {
		t.Fatal(err)
	}
	return info.ModTime()
}

func TestADamagedWorkerIsCompiledAgain(t *testing.T) {
	kalkutest.SkipIfShort(t)
	cache, built := t.TempDir(), filepath.Dir(compiledWorker(t, sharedCache()))
	if err := os.CopyFS(filepath.Join(cache, filepath.Base(built)), os.DirFS(built)); err != nil {
		t.Fatal(err)
	}
	server := func() string { return filepath.Join(compiledWorker(t, cache), "Elixir.Kalku.Server.beam") }
	write(t, server(), "damaged")
	if content, err := os.ReadFile(server()); err != nil || !strings.HasPrefix(string(content), "FOR1") {
		t.Errorf("the module holds %.20q, error %v", content, err)
	}
}
