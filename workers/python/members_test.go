package python

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kalku/action/internal/language"
)

func TestAMemberIsSeparateUnlessThatCouldLoseAKill(t *testing.T) {
	const uv, settings = "[tool.uv.workspace]\nmembers = ['libs/*']\n", "[tool.pytest.ini_options]\n"
	for name, c := range map[string]struct {
		files map[string]string
		want  string
	}{
		"uv":                     {want: "libs/a libs/b"},
		"Poetry":                 {map[string]string{"pyproject.toml": "[tool.poetry.dependencies]\nx = '1'\na = {path = './libs/a'}"}, "libs/a"},
		"no workspace":           {map[string]string{"pyproject.toml": ""}, ""},
		"excluded":               {map[string]string{"pyproject.toml": uv + "exclude = ['libs/a']"}, "libs/b"},
		"no settings":            {map[string]string{"libs/a/pyproject.toml": ""}, "libs/b"},
		"tested at the root":     {map[string]string{"tests/test_all.py": "import apple"}, "libs/b"},
		"used by another member": {map[string]string{"libs/b/pear.py": "from apple import core"}, "libs/b"},
		"entry points":           {map[string]string{"libs/a/pyproject.toml": settings + "[project.entry-points.x]\ny = 'apple'"}, "libs/b"},
		"shared fixtures":        {map[string]string{"libs/conftest.py": ""}, ""},
		"shared import path":     {map[string]string{"pytest.ini": "[pytest]\npythonpath = libs/b"}, ""},
	} {
		files := map[string]string{
			"pyproject.toml":        uv,
			"libs/a/pyproject.toml": settings, "libs/a/src/apple/core.py": "", "libs/a/tests/test_core.py": "import apple",
			"libs/b/pyproject.toml": settings, "libs/b/pear.py": "", "libs/b/test_pear.py": "import pear",
		}
		maps.Copy(files, c.files)
		if got := strings.Join(separateMembers(project(files)), " "); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

// onDisk writes a repository, and returns the launch of the project at its root.
func onDisk(t *testing.T, files ...map[string]string) language.Launch {
	t.Helper()
	t.Setenv("VIRTUAL_ENV", "")
	root, all := filepath.Join(t.TempDir(), "my repo"), map[string]string{".venv/bin/python": ""}
	for _, more := range files {
		maps.Copy(all, more)
	}
	if err := errors.Join(os.CopyFS(root, project(all)), os.Chmod(filepath.Join(root, ".venv/bin/python"), 0o755)); err != nil {
		t.Fatal(err)
	}
	return language.Launch{Origin: root, Project: "."}
}

// In this workspace one member uses the other, and only the root has settings.
var dependentMembers = map[string]string{
	"pyproject.toml":        "[tool.uv.workspace]\nmembers = ['libs/*']\n[tool.pytest.ini_options]\npython_files = 'test*.py'\n",
	"libs/a/pyproject.toml": "[build-system]\nrequires = []\n[project]\nname = 'Apple.Core'", "libs/a/apple.py": "", "libs/a/tests/test_a.py": "",
	"libs/b/pyproject.toml": "[build-system]\nrequires = []\n[project]\nname = 'pear'\ndependencies = ['apple-core>1']",
	"libs/b/pear.py":        "import apple", "libs/b/tests/test_b.py": "",
}

func TestEveryMemberIsSeparateWhereTheirTestsCannotRunTogether(t *testing.T) {
	const packages, both = ".venv/lib/python3.12/site-packages/", "libs/a libs/b"
	for name, c := range map[string]struct {
		files map[string]string
		want  string
	}{
		"they can":             {},
		"packages of one name": {map[string]string{"libs/a/tests/__init__.py": "", "libs/b/tests/__init__.py": ""}, both},
		"modules of one name":  {map[string]string{"libs/b/tests/test_a.py": ""}, both},
		"imported by path":     {map[string]string{"libs/b/tests/test_a.py": "", "pytest.ini": "[pytest]\naddopts = --import-mode=importlib"}, ""},
		"one is installed":     {map[string]string{packages + "apple_core-1.dist-info/METADATA": ""}, both},
		"both are installed":   {map[string]string{packages + "apple_core-1.dist-info/METADATA": "", packages + "pear-1.dist-info/METADATA": ""}, ""},
	} {
		if got := strings.Join(members(onDisk(t, dependentMembers, c.files)), " "); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAdviceInstallsMembersFromTheirFoldersWithTheEnvironmentsOwnTool(t *testing.T) {
	given := onDisk(t, dependentMembers, map[string]string{".venv/pyvenv.cfg": "home = /usr/bin\nuv = 0.9.0\n"})
	python, err := findInterpreter(t.Context(), given)
	got := strings.ReplaceAll(installCommand(python, given, "six", "pear"), given.Origin, "R")
	if want := "uv pip install --python 'R/.venv/bin/python' six -e 'R/libs/b' -e 'R/libs/a'"; got != want || err != nil {
		t.Errorf("got %s (error %v)\nwant %s", got, err, want)
	}
}

func TestPytestIsGivenThePathsOfTheProjectsOwnCommand(t *testing.T) {
	const tox = "[testenv]\r\ndeps =\r\n  pytest\r\ncommands =\r\n  a: pytest {toxinidir}/libs/a/tests {posargs}\r\n\r\n  bench: pytest libs/a/bench\r\n" +
		"  docker: pytest elsewhere {posargs}\r\n"
	for name, c := range map[string]struct{ file, content, want string }{
		"none":                {"README", "", "pytest"},
		"tox at the root":     {"tox.ini", tox, "pytest tests"},
		"tox runs all too":    {"tox.ini", tox + "  python -m pytest {posargs}\r\n", "pytest"},
		"make test":           {"libs/a/Makefile", "all:\n\tpytest\ntest check: x\n\t@uv run pytest --cov bench \\\n\t  ./tests/\n", "pytest tests"},
		"nothing is left out": {"libs/a/Makefile", "test:\n\tpytest tests bench\n", "pytest"},
	} {
		given := onDisk(t, dependentMembers, map[string]string{"libs/a/bench/test_speed.py": "", c.file: c.content})
		given.Project = "libs/a"
		runner, args, err := testCommand(given)
		if got := strings.Join(append([]string{runner}, args...), " "); got != c.want || err != nil {
			t.Errorf("%s: got %q (error %v), want %q", name, got, err, c.want)
		}
	}
}
