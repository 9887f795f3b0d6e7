package python_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/gittest"
	"github.com/kalku/action/internal/kalkutest"
	"github.com/kalku/action/internal/report"
)

func TestMain(m *testing.M) {
	// The fixtures are to find their own environments.
	os.Unsetenv("VIRTUAL_ENV")
	kalkutest.Main(m)
}

func TestTheWorkersOwnUnitTestsPass(t *testing.T) {
	kalkutest.SkipIfShort(t)
	// Copying reads the files, so go test runs this again when one of them changes.
	worker := t.TempDir()
	if err := os.CopyFS(worker, os.DirFS("worker")); err != nil {
		t.Fatal(err)
	}
	wantText(t, python(t, "-m", "unittest", "discover", "--verbose", "--start-directory", worker), "... ok")
}

func TestCodeThatRunsOnceIsJudgedByEveryTestThatCanSeeIt(t *testing.T) {
	root := kalkutest.Project(t, "python/import_time")
	r := kalkutest.Run(t, root)
	kalkutest.Want(t, root, r)
	if w := find(t, r, `"a"`); w.KilledBy == nil {
		t.Error("a module that no longer imports has no killer")
	}
}

func TestStateLeftByOneTestIsSeenByAnother(t *testing.T) {
	root := kalkutest.Project(t, "python/left_behind")
	r := kalkutest.Run(t, root)
	kalkutest.Want(t, root, r)
	if r.SlowPath != 0 {
		t.Errorf("%d wekufe took the slow path; bodies and defaults need none", r.SlowPath)
	}
}

func TestThreadsAndChildProcessesSeeTheWekufe(t *testing.T) {
	root := kalkutest.Project(t, "python/surroundings")
	r := kalkutest.Run(t, root)
	kalkutest.Want(t, root, r)
	if w := find(t, r, "<"); !strings.Contains(w.Why, "equal sides") {
		t.Errorf("a boundary that no test touches is explained as %q", w.Why)
	}
}

func TestThreadsAndFilesFromImportAreNotForked(t *testing.T) {
	root := kalkutest.Project(t, "python/unforkable")
	r := kalkutest.Run(t, root, func(req *engine.Request) { req.Config.Run.TimeoutFloorMS = 5000 })
	kalkutest.Want(t, root, r)
	if r.SlowPath != len(r.Wekufe) {
		t.Errorf("%d of %d wekufe took the slow path", r.SlowPath, len(r.Wekufe))
	}
}

func TestAFolderThatAPlugInMakesCostsNoSlowPath(t *testing.T) {
	kalkutest.SkipIfShort(t)
	repo := gittest.New(t)
	repo.Commit(gittest.Files{
		"pytest.ini":   "",
		"conftest.py":  "import os\n\nos.makedirs('.results', exist_ok=True)\n",
		"sums.py":      "def parts():\n    return 1, 2, 3  # want: literal=killed literal=survived literal=survived\n",
		"test_sums.py": "import os\nimport sums\n\n\ndef test_first():\n    assert os.path.isdir('.results') and sums.parts()[0] == 1\n",
	})
	r := kalkutest.Run(t, repo.Root, oneWorker)
	kalkutest.Want(t, repo.Root, r)
	if r.SlowPath > 0 {
		t.Errorf("%d wekufe took the slow path", r.SlowPath)
	}
}

func TestAHangLeavesTheCollectedTestsWarm(t *testing.T) {
	root := kalkutest.Project(t, "python/hangs")
	kalkutest.WantOneProcess(t)
	kalkutest.Want(t, root, kalkutest.Run(t, root, oneWorker))
}

func TestTheLoopGuardEndsAnEndlessLoop(t *testing.T) {
	root := kalkutest.Project(t, "python/loops")
	r := kalkutest.Run(t, root)
	kalkutest.Want(t, root, r)
	for _, w := range r.Wekufe {
		if w.Outcome == report.Timeout {
			wantText(t, w.Why, "loop")
		}
	}
}

func TestXdistAndACoverageMinimumDoNoHarm(t *testing.T) {
	root := kalkutest.Project(t, "python/plugins")
	activate(t, "python-plugins")
	r := kalkutest.Run(t, root)
	kalkutest.Want(t, root, r)
	wantToolchain(t, r, "with pytest", "python-plugins", "the active environment")
}

func TestUnittestNeedsNoPytest(t *testing.T) {
	root := kalkutest.Project(t, "python/unittest")
	bareEnvironment(t, root)
	r := kalkutest.Run(t, root)
	kalkutest.Want(t, root, r)
	wantToolchain(t, r, "with unittest", "the project's .venv")
	kalkutest.Cold(t, root, r, "python3 -B -m unittest discover -s tests")
}

func TestEachFormOfAwaitIsKilledAndSurvives(t *testing.T) {
	root := kalkutest.Project(t, "python/await")
	kalkutest.Want(t, root, kalkutest.Run(t, root))
}

// find returns the first wekufe with this original text.
func find(t *testing.T, r *report.Report, original string) report.Wekufe {
	t.Helper()
	i := slices.IndexFunc(r.Wekufe, func(w report.Wekufe) bool { return w.Original == original })
	if i < 0 {
		t.Fatalf("no wekufe replaces %s", original)
	}
	return r.Wekufe[i]
}

func wantToolchain(t *testing.T, r *report.Report, parts ...string) {
	t.Helper()
	if len(r.Projects) != 1 {
		t.Fatalf("projects: %+v, errors: %q", r.Projects, r.Errors)
	}
	wantText(t, r.Projects[0].Toolchain, parts...)
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from: %s", part, text)
		}
	}
}

// activate makes one of the environments of .ci/install.d/python the active one.
func activate(t *testing.T, name string) {
	t.Helper()
	tools := os.Getenv("KALKU_TOOLS")
	if tools == "" {
		t.Fatalf("this test needs the environment %s; run it through .ci/test", name)
	}
	t.Setenv("VIRTUAL_ENV", filepath.Join(tools, name))
}

// bareEnvironment makes a .venv with nothing installed, and returns its site-packages.
func bareEnvironment(t *testing.T, root string) string {
	t.Helper()
	python(t, "-m", "venv", "--without-pip", filepath.Join(root, ".venv"))
	found, _ := filepath.Glob(filepath.Join(root, ".venv/lib/*/site-packages"))
	if len(found) != 1 {
		t.Fatalf("site-packages: %q", found)
	}
	return found[0]
}

func python(t *testing.T, args ...string) string {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), "python3", append([]string{"-B"}, args...)...).CombinedOutput()
	if err != nil {
		t.Fatalf("python3 %q: %v\n%s", args, err, output)
	}
	return strings.TrimSpace(string(output))
}

func write(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o755); err != nil {
			t.Fatal(err)
		}
	}
}

func TestAWorkspaceMemberRunsOnlyItsOwnTests(t *testing.T) {
	kalkutest.SkipIfShort(t)
	repo := gittest.New(t)
	repo.Commit(gittest.Files{
		"pyproject.toml":            "[tool.uv.workspace]\nmembers = ['libs/*']\n",
		"libs/apple/pyproject.toml": "[tool.pytest.ini_options]\npython_functions = 'check'\n",
		"libs/apple/apple.py":       "def days():\n    return 90  # want: literal=killed\n",
		"libs/apple/test_apple.py":  "import pytest\nimport apple\n\n\ndef check_days():\n    assert apple.days() == 90\n",
		"libs/pear/pyproject.toml":  "[tool.pytest.ini_options]\n",
		"libs/pear/test_pear.py":    "import not_installed\n",
	})
	kalkutest.Want(t, repo.Root, kalkutest.Run(t, repo.Root, oneWorker, func(req *engine.Request) { req.Dir = "libs/apple" }))
}

func TestWhatProbesCannotSeeIsJudgedWithTextPatches(t *testing.T) {
	for _, runner := range []string{"pytest", "unittest"} {
		t.Run(runner, func(t *testing.T) {
			root := kalkutest.Project(t, "python/plain")
			if runner == "pytest" {
				write(t, root, map[string]string{"pytest.ini": ""})
			}
			r := kalkutest.Run(t, root, oneWorker)
			kalkutest.Want(t, root, r)
			if wantToolchain(t, r, "with "+runner); !r.Complete {
				t.Errorf("incomplete: %q", r.Incomplete)
			}
		})
	}
}
