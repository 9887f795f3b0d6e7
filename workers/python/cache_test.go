package python_test

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/gittest"
	"github.com/kalku/action/internal/kalkutest"
	"github.com/kalku/action/internal/report"
)

// edgeProject has one wekufe, which its test kills only while the module dep says EDGE = 10.
func edgeProject(t *testing.T, preamble string) (root string, run func() report.Wekufe) {
	t.Helper()
	kalkutest.SkipIfShort(t)
	repo, cache := gittest.New(t), t.TempDir()
	repo.Commit(gittest.Files{
		"pyproject.toml": "", ".gitignore": ".venv", ".kalku.toml": "[run]\nspells = ['compare']",
		"sizes.py": "def big(n):\n    return n > 10\n",
		"test_sizes.py": preamble + "\nimport unittest, dep, sizes\nclass T(unittest.TestCase):\n" +
			"    def test_edge(self):\n        self.assertEqual(sizes.big(dep.EDGE), dep.EDGE > 10)\n",
	})
	t.Setenv("KALKU_CACHE_DIR", cache)
	return repo.Root, func() report.Wekufe {
		t.Helper()
		r := kalkutest.Run(t, repo.Root, oneWorker, func(req *engine.Request) { req.NoCache = false })
		if len(r.Wekufe) != 1 || len(r.Errors) > 0 {
			t.Fatalf("%d wekufe, errors %q", len(r.Wekufe), r.Errors)
		}
		return r.Wekufe[0]
	}
}

func TestADependencyEditedInPlaceEndsCachedVerdicts(t *testing.T) {
	for _, way := range []string{"installed", "PYTHONPATH", "import hook", "added by the test"} {
		t.Run(way, func(t *testing.T) {
			folder, preamble := t.TempDir(), ""
			extendPath := "import sys; sys.path.append(" + strconv.Quote(folder) + ")"
			if way == "added by the test" {
				preamble = extendPath
			}
			root, run := edgeProject(t, preamble)
			switch packages := bareEnvironment(t, root); way {
			case "installed":
				folder = packages
			case "PYTHONPATH":
				t.Setenv("PYTHONPATH", folder)
			case "import hook":
				write(t, packages, map[string]string{
					"dep-1.dist-info/direct_url.json": `{"url": "file://` + folder + `", "dir_info": {"editable": true}}`,
					"dep.pth":                         "import finder",
					"finder.py": "import sys, importlib.machinery as m\nclass Finder:\n" +
						"    def find_spec(name, *_): return m.PathFinder.find_spec(name, [" + strconv.Quote(folder) + "])\n" +
						"sys.meta_path.append(Finder)\n",
				})
			}
			write(t, folder, map[string]string{"dep.py": "EDGE = 10"})
			first, again := run(), run()
			if first.Outcome != report.Killed || again.Cached != (preamble == "") {
				t.Errorf("at first %s; reused when nothing changed: %v", first.Outcome, again.Cached)
			}
			write(t, folder, map[string]string{"dep.py": "EDGE = 15"})
			if w := run(); w.Outcome != report.Survived {
				t.Errorf("after the edit: %s, cached %v", w.Outcome, w.Cached)
			}
		})
	}
}

func TestDamagedBytecodeIsCompiledAgain(t *testing.T) {
	root, run := edgeProject(t, "")
	write(t, root, map[string]string{"dep.py": "EDGE = 10"})
	t.Setenv("UNRELATED", "1")
	run()
	entries, _ := filepath.Glob(filepath.Join(os.Getenv("KALKU_CACHE_DIR"), "python/bytecode/*"))
	if len(entries) < 3 {
		t.Fatalf("cached bytecode: %q", entries)
	}
	// Each entry is filled with zeros, cut short, or replaced by another sound one.
	other, _ := os.ReadFile(entries[0])
	for i, entry := range entries {
		content, _ := os.ReadFile(entry)
		if err := os.WriteFile(entry, [][]byte{make([]byte, len(content)), content[:len(content)/2], other}[i%3], 0o644); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("UNRELATED", "2")
	if w := run(); w.Outcome != report.Killed || w.Cached {
		t.Errorf("%s, cached %v", w.Outcome, w.Cached)
	}
}
