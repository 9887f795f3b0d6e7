package python

import (
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
)

const (
	pytest   = "pytest"
	unittest = "unittest"
	django   = "django"
)

var (
	// A requirement on pytest, or its section of a configuration file; not a linter's rule about it.
	namesPytest   = regexp.MustCompile(`(?m)^\s*\[(tool[.:])?pytest|(^\s*|["'])pytest\b`)
	importsPytest = regexp.MustCompile(`(?m)^\s*(import|from) pytest\b`)
	// bareTest matches a test that unittest would not find.
	bareTest = regexp.MustCompile(`(?m)^(async )?def test|^class Test\w*(\(\))?:`)
	testFile = regexp.MustCompile(`^(test.*|.*_test)\.py$`)
)

// chooseRunner returns the test framework and its arguments. Django's start with the path of manage.py, or with djangoModule.
func chooseRunner(project fs.FS, settings map[string]any) (runner string, args []string, err error) {
	runner, _ = settings["runner"].(string)
	args = textList(settings["test_args"])
	switch runner {
	case "":
		runner = guessRunner(project, args)
	case pytest, unittest, django:
	default:
		return "", nil, fmt.Errorf("runner under [python] in .kalku.toml is %q; choose %q, %q or %q", runner, pytest, unittest, django)
	}
	if runner == django {
		args, err = djangoArguments(project, args)
		return runner, args, err
	}
	if len(args) == 0 && runner == unittest {
		args = discoveryStart(project)
	}
	return runner, append([]string{}, args...), nil
}

func guessRunner(project fs.FS, args []string) string {
	switch {
	case djangoCommand(project) != nil && len(pytestCommands(project)) == 0:
		return django
	case configuresPytest(project) || hasTestFile(project, importsPytest):
		return pytest
	}
	isDjango := option(args, "-s", "--start-directory") == "" && (needsDjangoRunner(project) || isReusableApp(project))
	// Without its settings pytest could not run a Django project, so bare tests there are left from another runner.
	if hasTestFile(project, bareTest) && (!isDjango || os.Getenv(settingsVariable) != "") {
		return pytest
	}
	if isDjango {
		return django
	}
	return unittest
}

func configuresPytest(project fs.FS) bool {
	own := []string{"conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml"}
	if slices.ContainsFunc(own, func(name string) bool { return exists(project, name) }) {
		return true
	}
	shared := append([]string{"pyproject.toml", "setup.cfg", "setup.py", "tox.ini", "Pipfile"}, requirementFiles(project)...)
	return slices.ContainsFunc(shared, func(name string) bool { return matches(project, name, namesPytest) })
}

// hasTestFile looks for a conftest.py, or a test file that matches.
func hasTestFile(project fs.FS, pattern *regexp.Regexp) bool {
	for file := range pythonFiles(project) {
		if name := path.Base(file); name == "conftest.py" || testFile.MatchString(name) && matches(project, file, pattern) {
			return true
		}
	}
	return false
}

// pythonFiles yields the project's own source files, and none of its environments or build output.
func pythonFiles(project fs.FS) iter.Seq[string] {
	return func(yield func(string) bool) {
		_ = fs.WalkDir(project, ".", func(file string, entry fs.DirEntry, _ error) error {
			name := path.Base(file)
			switch {
			case file == ".":
			case entry.IsDir():
				if strings.HasPrefix(name, ".") || name == "site-packages" || name == "node_modules" || slices.Contains(disposable, name) {
					return fs.SkipDir
				}
			case path.Ext(name) == ".py" && !yield(file):
				return fs.SkipAll
			}
			return nil
		})
	}
}

// textList returns a list from a TOML file as strings, and nil for any other value.
func textList(value any) (list []string) {
	switch value := value.(type) {
	case []string:
		return value
	case []any:
		for _, item := range value {
			list = append(list, fmt.Sprint(item))
		}
	}
	return list
}

// discoveryStart names the folder of tests where discovery from the project's own would not enter it.
func discoveryStart(project fs.FS) []string {
	for _, folder := range []string{"tests", "test", "src"} {
		if exists(project, folder) {
			if exists(project, folder+"/__init__.py") {
				return nil
			}
			if beside, _ := fs.Glob(project, "test*.py"); len(beside) == 0 || folder != "src" {
				return []string{"--start-directory", folder}
			}
		}
	}
	return nil
}

func matches(project fs.FS, name string, pattern *regexp.Regexp) bool {
	content, err := fs.ReadFile(project, name)
	return err == nil && pattern.Match(content)
}
