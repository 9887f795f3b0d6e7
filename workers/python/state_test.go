package python_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/gittest"
	"github.com/kalku/action/internal/kalkutest"
)

const coldPytest = "python3 -B -m pytest -q -p no:cacheprovider"

func oneWorker(req *engine.Request) { req.Config.Run.Workers = 1 }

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

func countRows(t *testing.T, database, table string) string {
	t.Helper()
	return python(t, "-c", "import sqlite3, sys; print(*sqlite3.connect(sys.argv[1]).execute('select count(*) from "+table+"').fetchone())", database)
}
