package python_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/gittest"
	"github.com/kalku/action/internal/kalkutest"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/workers"
)

// withPytest makes a .venv that has pytest and these files, and returns its site-packages.
func withPytest(t *testing.T, root string, files map[string]string) string {
	t.Helper()
	packages := bareEnvironment(t, root)
	write(t, packages, files)
	write(t, packages, map[string]string{"pytest.pth": python(t, "-c", "import importlib.util as u; print(u.find_spec('pytest').origin.rsplit('/', 2)[0])")})
	return packages
}

func TestTheCopyIsImportedNotAnEditableInstall(t *testing.T) {
	t.Setenv("LC_ALL", "C.UTF-8") // in which a .pth file is read
	root := kalkutest.Project(t, "python/installed")
	withPytest(t, root, map[string]string{"project.pth": filepath.Join(root, "lib")})
	kalkutest.Want(t, root, kalkutest.Run(t, root))
}

func TestTheCopyIsImportedNotAWheelThatAPluginLoadsEarly(t *testing.T) {
	root := kalkutest.Project(t, "python/installed")
	packages := withPytest(t, root, map[string]string{
		"early.py":                           "import pkg, space.part",
		"early-1.dist-info/METADATA":         "Name: early\nVersion: 1\n",
		"early-1.dist-info/entry_points.txt": "[pytest11]\nearly = early\n",
	})
	if err := os.CopyFS(packages, os.DirFS(filepath.Join(root, "lib"))); err != nil {
		t.Fatal(err)
	}
	r := kalkutest.Run(t, root)
	// The installed copy has the marks too.
	if err := os.RemoveAll(packages); err != nil {
		t.Fatal(err)
	}
	kalkutest.Want(t, root, r)
}

// setuptools installs this layout by an import hook, which points at the first worker's tree.
func TestInstallingGivesAnEnvironmentThatAlsoServesOffline(t *testing.T) {
	t.Setenv("KALKU_CACHE_DIR", t.TempDir())
	root := kalkutest.Project(t, "python/installed")
	write(t, root, map[string]string{"tests/test_dependency.py": "import six"})
	install := func(req *engine.Request) { req.Install = true }
	r := kalkutest.Run(t, root, install)
	kalkutest.Want(t, root, r)
	wantToolchain(t, r, "a new environment")

	t.Setenv("PIP_NO_INDEX", "1")
	kalkutest.Want(t, root, kalkutest.Run(t, root, install))
}

func TestAnEnvironmentMadeBySetupIsTaken(t *testing.T) {
	root := kalkutest.Project(t, "python/unittest")
	r := kalkutest.Run(t, root, func(req *engine.Request) {
		req.Install, req.Config.Run.Setup, req.Config.Run.Spells = true, "python3 -m venv --without-pip .venv", []string{"negate"}
	})
	wantToolchain(t, r, "the .venv that setup made")
	if !r.Complete {
		t.Errorf("incomplete: %q", r.Incomplete)
	}
}

func TestBadInputIsNamedWithItsFix(t *testing.T) {
	kalkutest.SkipIfShort(t)
	const test = "import gate\ndef test_gate():\n    assert gate.LIMIT\n"
	for name, c := range map[string]struct {
		files gittest.Files
		setUp func(t *testing.T, root string)
		want  []string
	}{
		"interpreter": {files: gittest.Files{".kalku.toml": "[python]\ninterpreter = 'env/python'"}, want: []string{`"env/python"`, "change interpreter"}},
		"runner":      {files: gittest.Files{".kalku.toml": "[python]\nrunner = 'nose'"}, want: []string{`"nose"`, `choose "pytest"`}},
		"manifest":    {files: gittest.Files{"pyproject.toml": "\n[project"}, want: []string{"pyproject.toml:2", "mend"}},
		"syntax":      {files: gittest.Files{"gate.py": "LIMIT = 1\ndef (:"}, want: []string{"gate.py:2", "cannot parse", "exclude"}},
		"dependency":  {files: gittest.Files{"gate.py": "import absent\nLIMIT = 1"}, want: []string{"test_gate.py", "provides absent"}},
		"conftest":    {files: gittest.Files{"conftest.py": "import absent"}, want: []string{"conftest.py", "provides absent"}},
		"usage":       {files: gittest.Files{"pytest.ini": "[pytest]\naddopts = --absent"}, want: []string{"--absent", "plugin"}},
		"deselected":  {files: gittest.Files{"pytest.ini": "[pytest]\naddopts = -k absent"}, want: []string{"deselected all 1", "addopts"}},
		"internal": {
			files: gittest.Files{"conftest.py": "def pytest_collection_finish(): raise OSError('no luck')"},
			want:  []string{"no luck"},
		},
		"death": {files: gittest.Files{"test_gate.py": "import os\ndef test_gate(): os._exit(3)"}, want: []string{"status 3", "mend the suite"}},
		"framework": {
			setUp: func(t *testing.T, root string) { bareEnvironment(t, root) },
			want:  []string{"need pytest", ".venv/bin/python' -m ensurepip && ", " -m pip install pytest"},
		},
		"other copy": {
			setUp: func(t *testing.T, root string) {
				write(t, root, map[string]string{"conftest.py": "import importlib.util as u, sys\n" +
					"spec = u.spec_from_file_location('gate', " + strconv.Quote(filepath.Join(root, "gate.py")) + ")\n" +
					"sys.modules['gate'] = u.module_from_spec(spec)\nspec.loader.exec_module(sys.modules['gate'])"})
			},
			want: []string{"rather than kalku's copy"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			repo := gittest.New(t)
			repo.Write(gittest.Files{"pyproject.toml": "", "gate.py": "LIMIT = 1", "test_gate.py": test})
			repo.Commit(c.files)
			if c.setUp != nil {
				c.setUp(t, repo.Root)
			}
			r := kalkutest.Run(t, repo.Root)
			if r.Exit != report.ExitUnmeasured || r.Counts[report.Survived] > 0 {
				t.Errorf("exit %d, counts %v", r.Exit, r.Counts)
			}
			wantText(t, strings.Join(r.Errors, "\n"), c.want...)
		})
	}
}

func TestDoctorSaysWhatIsFoundAndWhatIsMissing(t *testing.T) {
	root := kalkutest.Project(t, "python/installed")
	packages := bareEnvironment(t, root)
	found, fixes := doctor(t, root)
	wantText(t, found, "the project's .venv")
	wantText(t, fixes, "pip install pytest", "pip install six")

	withPytest := python(t, "-c", "import site; print(site.getsitepackages()[0])")
	write(t, packages, map[string]string{"six-1.dist-info/METADATA": "Name: six\nVersion: 1\n", "pytest.pth": withPytest})
	_, fixes = doctor(t, root)
	wantText(t, fixes, "No module named 'pkg'", "-m pytest`", "test_args")

	write(t, packages, map[string]string{"project.pth": filepath.Join(root, "lib")})
	if found, fixes = doctor(t, root); fixes != "" {
		t.Errorf("with all installed: %s", fixes)
	}
	wantText(t, found, "pytest 9", "1 declared, none missing")
}

// doctor returns what kalku doctor finds, and what it advises.
func doctor(t *testing.T, root string) (found, fixes string) {
	t.Helper()
	findings, err := engine.Doctor(t.Context(), kalkutest.Request(t, root), workers.All, func(engine.Progress) {})
	if err != nil || len(findings) != 1 {
		t.Fatal(findings, err)
	}
	for _, check := range findings[0].Checks {
		found, fixes = found+check.Found+"\n", fixes+check.Fix
	}
	return found, fixes
}
