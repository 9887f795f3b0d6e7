package python

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/kalku/action/internal/language"
)

func project(files map[string]string) fstest.MapFS {
	made := fstest.MapFS{}
	for name, content := range files {
		made[name] = &fstest.MapFile{Data: []byte(content)}
	}
	return made
}

func TestInstallFollowsEachToolsConventions(t *testing.T) {
	for name, c := range map[string]struct {
		files map[string]string
		want  plan
	}{
		"requirement files": {
			map[string]string{"requirements.txt": "", "requirements/test.txt": "", "requirements-dev.txt": ""},
			plan{Files: []string{"requirements.txt", "requirements/test.txt"}, Requirements: []string{"pytest"}},
		},
		"setup.py, with nothing for tests alone": {
			map[string]string{"setup.py": "", "dev-requirements.txt": ""},
			plan{Files: []string{"dev-requirements.txt"}, Requirements: []string{"--editable=.[test,tests,testing,dev,devel,develop,development]", "pytest"}},
		},
		"groups that include each other": {
			map[string]string{"pyproject.toml": "\ufeff[build-system]\nrequires = []\r\n[dependency-groups]\n" +
				`dev = ["lint"]` + "\n" + `tests = ["a>1", {include-group = "b"}]` + "\n" + `b = ["b", {include-group = "tests"}]`},
			plan{Requirements: []string{"--editable=.[test,tests,testing]", "a>1", "b", "pytest"}},
		},
		"uv application": {
			map[string]string{
				"pyproject.toml": "[project]\ndependencies = ['a', 'member']\n[dependency-groups]\ndev = ['b']",
				"uv.lock": `package = [
					{name = "a", version = "1", source = {registry = "r"}},
					{name = "b", version = "1", source = {git = "https://example.com/b?rev=main#abc"}},
					{name = "c", version = "1", source = {registry = "r"}}, {name = "c", version = "2", source = {registry = "r"}},
					{name = "member", version = "1", source = {editable = "libs/member"}}, {name = "app", source = {virtual = "."}}]`,
			},
			plan{Requirements: []string{"a", "member", "b", "--editable=./libs/member", "pytest"}, Pins: []string{"a==1", "b @ git+https://example.com/b@abc"}},
		},
		"Poetry application": {
			map[string]string{
				"pyproject.toml": `
					build-system = {requires = ["poetry-core"]}
					[tool.poetry]
					package-mode = false
					dependencies = {python = "^3.10", a = "^0.2.3", b = {version = "~1.2", extras = ["x", "y"]}, c = {version = "1", optional = true}}
					group.test.dependencies = {d = "^2.1", e = "*", f = "1.0", g = {path = "g"}, h = ">=1,<3"}`,
				"poetry.lock": "[[package]]\nname = 'a'\nversion = '0.2.9'",
			},
			plan{
				Requirements: []string{"a>=0.2.3,==0.2.*", "b[x,y]>=1.2,==1.2.*", "d>=2.1,==2.*", "e", "f==1.0", "./g", "h>=1,<3", "pytest"},
				Pins:         []string{"a==0.2.9"},
			},
		},
		"Pipenv": {
			map[string]string{"Pipfile": "[packages]\na = '==1'\n[dev-packages]\nb = '*'"},
			plan{Requirements: []string{"a==1", "b", "pytest"}},
		},
	} {
		got, err := planInstall(project(c.files), pytest)
		if err != nil || !slices.Equal(got.Files, c.want.Files) || !slices.Equal(got.Requirements, c.want.Requirements) || !slices.Equal(got.Pins, c.want.Pins) {
			t.Errorf("%s:\n got %q, %v\nwant %q", name, got, err, c.want)
		}
	}
}

func TestRunnerIsTheOneThatTheProjectPointsTo(t *testing.T) {
	const testCase = "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass\n"
	app := func(file, content string) map[string]string {
		return map[string]string{"tests/__init__.py": "", "tests/settings.py": "", "tests/pg.py": "", "tests/test_a.py": "from django.test import TestCase", file: content}
	}
	for _, c := range []struct {
		files map[string]string
		want  string
	}{
		{map[string]string{"test_a.py": testCase}, "unittest"},
		{map[string]string{"tests/__init__.py": "", "tests/test_a.py": testCase}, "unittest"},
		{map[string]string{"tests/test_a.py": testCase}, "unittest --start-directory tests"},
		{map[string]string{"test_a.py": testCase, ".venv/test_b.py": "def test_b(): pass"}, "unittest"},
		{map[string]string{"test_a.py": testCase, "deep/b_test.py": "def test_b(): pass"}, "pytest"},
		{map[string]string{"test_a.py": testCase, "requirements-dev.txt": "mypy\r\npytest>=8\r\n"}, "pytest"},
		{map[string]string{"test_a.py": testCase, "setup.cfg": "[tool:pytest]"}, "pytest"},
		{app("tox.ini", "[testenv]\r\ncommands =\r\n  coverage run -m django test --settings=tests.pg tests {posargs}\r\n"), "django django --settings=tests.pg tests"},
		{app("Makefile", "test:\n\tDJANGO_SETTINGS_MODULE=tests.pg django-admin test -v2\n"), "django django --settings=tests.pg"},
		{app("runtests.py", "os.environ.setdefault('DJANGO_SETTINGS_MODULE', 'tests.pg')"), "django django --settings=tests.pg"},
		{app("demo/manage.py", ""), "django django --settings=tests.settings"},
		{app("manage.py", ""), "django manage.py"},
		{app("tests/test_b.py", "def test_left_from_nose(): pass"), "django django --settings=tests.settings"},
		{app("tests/test_b.py", "import pytest"), "pytest"},
		{app("pytest.ini", ""), "pytest"},
	} {
		runner, args, err := chooseRunner(project(c.files), nil)
		if got := strings.Join(append([]string{runner}, args...), " "); err != nil || got != c.want {
			t.Errorf("%v: got %q, %v; want %q", c.files, got, err, c.want)
		}
	}
}

func TestTheRunnersOwnPatternsSayWhatATestIs(t *testing.T) {
	for _, c := range []struct {
		files         map[string]string
		command, want string
	}{
		{nil, "pytest", "{[test_*.py *_test.py] [test] []}"},
		{nil, "unittest", "{[test*.py] [test_ test[A-Z]*] []}"},
		{map[string]string{"qa/a.py": ""}, "unittest -s qa --pattern=*_check.py", "{[*_check.py] [test_ test[A-Z]*] [qa]}"},
		{
			map[string]string{"setup.cfg": "\ufeff[tool:pytest]\r\ntestpaths =\r\n  a\r\n# b\r\n  'c d'\r\npython_functions: it_\r\n[other]\r\ntestpaths = e"},
			"pytest", "{[test_*.py *_test.py] [test it_] [a c d]}",
		},
		{
			map[string]string{"pyproject.toml": "[tool.pytest]\npython_files = ['tests.py']\ntestpaths = ['a']", "tox.ini": "[pytest]\ntestpaths = b", "c/a.py": ""},
			"pytest -x c", "{[tests.py] [test] [a c]}",
		},
		{map[string]string{"pyproject.toml": "[project]", "tox.ini": "[pytest]\ntestpaths = b"}, "pytest", "{[test_*.py *_test.py] [test] [b]}"},
		{map[string]string{"pytest.ini": "", "tox.ini": "[pytest]\ntestpaths = b"}, "pytest", "{[test_*.py *_test.py] [test] []}"},
		{map[string]string{"pytest.ini": "", "ci.ini": "[pytest]\npython_files = a.py b.py"}, "pytest -c ci.ini", "{[a.py b.py] [test] []}"},
	} {
		command := strings.Fields(c.command)
		if got := fmt.Sprint(findTestPatterns(project(c.files), project(nil), command[0], command[1:])); got != c.want {
			t.Errorf("%s with %q: got %s, want %s", c.command, c.files, got, c.want)
		}
	}
}

func TestDjangoIsRefusedUnlessItMayHaveATestDatabase(t *testing.T) {
	const test, settings = "from django.test import TestCase", "DATABASES = {}"
	for _, c := range []struct {
		files   map[string]string
		refused bool
	}{
		{map[string]string{"backend/manage.py": "", "backend/app/tests.py": test}, true},
		{map[string]string{"site/settings.py": settings, "tests/test_a.py": "from rest_framework.test import APITestCase"}, true},
		{map[string]string{"manage.py": "", "tests/test_a.py": "import unittest"}, false},
		{map[string]string{"tests/settings.py": "", "tests/test_a.py": test}, false},
		{map[string]string{"manage.py": "", "tests/test_a.py": test, "conftest.py": "setup_databases(0, False)"}, false},
		{map[string]string{"manage.py": "", "tests/test_a.py": test, "site/test_settings.py": settings}, false},
	} {
		if got := djangoRefusal(project(c.files), unittest); (got != "") != c.refused {
			t.Errorf("%q: got %q", c.files, got)
		}
	}
}

func TestInterpretersAreTakenInOrder(t *testing.T) {
	root := t.TempDir()
	program := func(name, script string) string {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte("#!/bin/sh\n"+script), 0o755); err != nil {
			t.Fatal(err)
		}
		return path
	}
	t.Setenv("PATH", filepath.Join(root, "bin"))
	t.Setenv("UV_PROJECT_ENVIRONMENT", "")
	given := language.Launch{Origin: root, Project: "app", Settings: map[string]any{}}
	want := func(path string) {
		t.Helper()
		if found, err := findInterpreter(t.Context(), given); err != nil || found.path != path {
			t.Errorf("got %+v, %v; want %s", found, err, path)
		}
	}

	if _, err := findInterpreter(t.Context(), given); err == nil || !strings.Contains(err.Error(), "install Python") {
		t.Errorf("with no Python: %v", err)
	}
	want(program("bin/python3", ""))
	program("app/poetry.lock", "")
	program("bin/poetry", "echo '"+filepath.Join(root, "poetry")+"'")
	want(program("poetry/bin/python", ""))
	want(program(".venv/bin/python", ""))
	want(program("app/.venv/bin/python", ""))
	t.Setenv("UV_PROJECT_ENVIRONMENT", "uv")
	want(program("app/uv/bin/python", ""))
	t.Setenv("VIRTUAL_ENV", filepath.Join(root, "active"))
	want(program("active/bin/python", ""))
	given.Settings["interpreter"] = "tools/python"
	want(program("app/tools/python", ""))
}
