package python_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/gittest"
	"github.com/kalku/action/internal/kalkutest"
	"github.com/kalku/action/internal/report"
)

const coldPytest = "python3 -B -m pytest -q -p no:cacheprovider"

func oneWorker(req *engine.Request) { req.Config.Run.Workers = 1 }

func TestChecksAfterTheTestsAndTestsThatSkipAreJudgedWithTheWholeSuite(t *testing.T) {
	for fixture, command := range map[string]string{"endings": coldPytest, "class_teardown": "python3 -B -m unittest"} {
		t.Run(fixture, func(t *testing.T) {
			root := kalkutest.Project(t, "python/"+fixture)
			r := kalkutest.Run(t, root)
			kalkutest.Want(t, root, r)
			if !r.Complete || len(r.FlakyTests) > 0 {
				t.Errorf("incomplete %q, flaky %q", r.Incomplete, r.FlakyTests)
			}
			kalkutest.Cold(t, root, r, command)
		})
	}
}

func TestACastLeavesNoFileOrRowToFailTheNext(t *testing.T) {
	root := kalkutest.Project(t, "python/leftovers")
	database := filepath.Join(t.TempDir(), "test.db")
	t.Setenv("TEST_DATABASE", database)
	r := kalkutest.Run(t, root, oneWorker)
	kalkutest.Want(t, root, r)
	if rows := countRows(t, database, "users"); rows != "0" || !r.Complete {
		t.Errorf("%s rows are left; incomplete %q", rows, r.Incomplete)
	}
	// Patched in, this one hangs the suite before the test that fails.
	r.Wekufe = slices.DeleteFunc(r.Wekufe, func(w report.Wekufe) bool { return w.Enclosing == "is_small" })
	kalkutest.Cold(t, root, r, `TMPDIR=$(mktemp -d "`+t.TempDir()+`/XXXXXX") `+coldPytest)
}

func TestATestThatFailsByItselfKillsNothing(t *testing.T) {
	root := kalkutest.Project(t, "python/unsound")
	t.Setenv("COUNTERS", t.TempDir())
	r := kalkutest.Run(t, root, oneWorker)
	kalkutest.Want(t, root, r)
	if w := find(t, r, "3"); w.Outcome != report.Nondeterministic || r.Exit != report.ExitUnmeasured {
		t.Errorf("with its only test gone red, a wekufe is %s and the exit code %d", w.Outcome, r.Exit)
	}
	wantText(t, strings.Join(r.Incomplete, "\n"), "test_goes_red")
}

// What the session makes at its start, its end removes. No cast may find it missing, or already there.
func TestASessionsOwnSetUpIsRepeatedWithItsCleanUp(t *testing.T) {
	kalkutest.SkipIfShort(t)
	outside, cache := t.TempDir(), t.TempDir()
	t.Setenv("SERVICE", filepath.Join(outside, "service"))
	t.Setenv("PYTHONPYCACHEPREFIX", cache)
	repo := gittest.New(t)
	repo.Commit(gittest.Files{
		"pytest.ini": "",
		"conftest.py": "import os, subprocess\n" +
			"def pytest_sessionstart(): subprocess.check_call(['mkdir', os.environ['SERVICE']])\n" +
			"def pytest_sessionfinish(): os.rmdir(os.environ['SERVICE'])\n",
		"sums.py": "def parts():\n    return 1, 2  # want: literal=killed literal=survived\n",
		"test_sums.py": "import os, py_compile, sums\ndef test_first():\n    py_compile.compile(__file__)\n" +
			"    assert os.path.isdir(os.environ['SERVICE']) and sums.parts()[0] == 1\n",
	})
	kalkutest.Want(t, repo.Root, kalkutest.Run(t, repo.Root, oneWorker))
	for _, folder := range []string{outside, cache} {
		if left, err := os.ReadDir(folder); err != nil || len(left) > 0 {
			t.Errorf("the run left %v in a folder of the user's (error %v)", left, err)
		}
	}
}

func TestSessionFixturesAreSetUpOnceWhereThatIsExact(t *testing.T) {
	root, log := kalkutest.Project(t, "python/session_fixtures"), filepath.Join(t.TempDir(), "log")
	t.Setenv("SET_UPS", log)
	r := kalkutest.Run(t, root, oneWorker)
	kalkutest.Want(t, root, r)
	if left, _ := filepath.Glob(log + ".*"); len(left) > 0 || !r.Complete || len(r.FlakyTests) > 0 {
		t.Errorf("left %q, incomplete %q, flaky %q", left, r.Incomplete, r.FlakyTests)
	}

	// With the other tests gone, nothing can spoil what the first one's fixture wrote outside.
	t.Setenv("SET_UPS", log+"2")
	t.Setenv("PYTEST_ADDOPTS", "-k test_fare")
	r = kalkutest.Run(t, root, oneWorker)
	if setUps, err := os.ReadFile(log + "2"); string(setUps) != "xx" || r.Counts[report.Killed] != 2 {
		t.Errorf("want one set-up for the baseline and one for all casts; got %q (error %v) and %v", setUps, err, r.Counts)
	}
}

func TestStateInNativeCodeCountsAndALibrarysCacheDoesNot(t *testing.T) {
	root, log := kalkutest.Project(t, "python/native_state"), filepath.Join(t.TempDir(), "log")
	literals := func(req *engine.Request) { req.Config.Run.Spells = []string{"literal"} }
	kalkutest.Want(t, root, kalkutest.Run(t, root, literals))

	t.Setenv("RUNS", log)
	t.Setenv("PYTEST_ADDOPTS", "-k 'test_host or test_unrelated'")
	unrelated := "import os\ndef test_unrelated():\n    with open(os.environ['RUNS'], 'a') as log: log.write('x')\n"
	if err := os.WriteFile(filepath.Join(root, "test_unrelated.py"), []byte(unrelated), 0o644); err != nil {
		t.Fatal(err)
	}
	r := kalkutest.Run(t, root, literals)
	if runs, err := os.ReadFile(log); string(runs) != "x" || r.Counts[report.Survived] != 1 {
		t.Errorf("want the other test to run in the baseline alone; got %q (error %v) and %v", runs, err, r.Counts)
	}
}

func TestATracebackOfTheSourceNeedsNoCheckOfUnreachedCode(t *testing.T) {
	kalkutest.SkipIfShort(t)
	for reader, patches := range map[string]bool{"traceback.format_exc()": false, "inspect.getsource(sums)": true} {
		repo := gittest.New(t)
		repo.Commit(gittest.Files{
			"pytest.ini": "",
			"sums.py":    "def fail():\n    raise KeyError\ndef unused():\n    return 1\n",
			"test_sums.py": "import inspect, sqlite3, traceback, sums\ndef test_fail():\n    sqlite3.connect(':memory:')\n" +
				"    try: sums.fail()\n    except KeyError: " + reader + "\n",
		})
		if r := kalkutest.Run(t, repo.Root); r.Counts[report.NoCoverage] != 1 || (r.Timing.Plain > 0) != patches {
			t.Errorf("%s: %v after %d ms of plain runs; errors %q", reader, r.Counts, r.Timing.Plain, r.Errors)
		}
	}
}

func countRows(t *testing.T, database, table string) string {
	t.Helper()
	return python(t, "-c", "import sqlite3, sys; print(*sqlite3.connect(sys.argv[1]).execute('select count(*) from "+table+"').fetchone())", database)
}
