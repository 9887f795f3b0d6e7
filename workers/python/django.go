package python

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	usesDjangoTests = regexp.MustCompile(`(?m)^\s*(from|import) (django|rest_framework)(\.test\b| import test\b)`)
	namesDatabases  = regexp.MustCompile(`\bDATABASES?(\b|_)`)
	// makesTestDatabase matches the ways in which a project gives its tests a database without pytest-django.
	makesTestDatabase = regexp.MustCompile(`\bsetup_databases\(|\bcreate_test_db\(|\bsettings\.configure\(`)
	extendsRunner     = regexp.MustCompile(`\bDiscoverRunner\b`)
)

// manageScript returns the project's manage.py, or nothing if there is none or no clear choice.
func manageScript(project fs.FS) string {
	if exists(project, "manage.py") {
		return "manage.py"
	}
	found := slices.DeleteFunc(slices.Collect(pythonFiles(project)), func(file string) bool { return !isManage(file) })
	if len(found) != 1 {
		return ""
	}
	return found[0]
}

// djangoArguments puts what starts Django before the user's arguments.
func djangoArguments(project fs.FS, given []string) ([]string, error) {
	scripted, script := djangoCommand(project), manageScript(project)
	switch {
	case scripted != nil && len(given) == 0:
		return scripted, nil
	case script != "" && scripted == nil && (needsDjangoRunner(project) || !isReusableApp(project)):
		return append([]string{script}, given...), nil
	case option(given, "--settings", "--settings") != "":
		return append([]string{djangoModule}, given...), nil
	case scripted != nil:
		return append(scripted[:2], given...), nil
	case testSettings(project) != "":
		return append([]string{djangoModule, "--settings=" + testSettings(project)}, given...), nil
	}
	return nil, errors.New(`runner under [python] in .kalku.toml is "django", which needs a manage.py in the project's folder, or exactly one below it, or "--settings=MODULE" in test_args`)
}

// isReusableApp reports whether Django tests have settings of their own, and nothing that would load them under unittest.
func isReusableApp(project fs.FS) bool {
	// Django would not enter a folder of tests that is no package.
	if exists(project, "manage.py") || testSettings(project) == "" || exists(project, "tests") && discoveryStart(project) != nil {
		return false
	}
	hasTests := false
	for file := range pythonFiles(project) {
		content, _ := fs.ReadFile(project, file)
		if !strings.HasPrefix(path.Base(file), "run") && makesTestDatabase.Match(content) && !extendsRunner.Match(content) {
			return false
		}
		hasTests = hasTests || usesDjangoTests.Match(content)
	}
	return hasTests
}

func isManage(file string) bool { return path.Base(file) == "manage.py" }

// needsDjangoRunner reports whether the project has Django tests that rely on `manage.py test` for their set-up.
func needsDjangoRunner(project fs.FS) bool {
	script := manageScript(project)
	if script == "" {
		return false
	}
	folder := path.Dir(script)
	// Django would not enter a folder of tests that is no package.
	if folder == "." && discoveryStart(project) != nil && djangoRefusal(project, unittest) == "" {
		return false
	}
	hasTests, hasOwnSetUp := false, false
	for file := range pythonFiles(project) {
		content, _ := fs.ReadFile(project, file)
		// Django looks for tests only below manage.py.
		if folder == "." || strings.HasPrefix(file, folder+"/") {
			hasTests = hasTests || usesDjangoTests.Match(content)
		} else if testFile.MatchString(path.Base(file)) {
			return false
		}
		hasOwnSetUp = hasOwnSetUp || makesTestDatabase.Match(content) && !extendsRunner.Match(content)
	}
	return hasTests && !hasOwnSetUp
}

// djangoRefusal says why the project's tests must not run unless pytest-django runs them, or is empty.
// A project that may have a safe set-up of its own is left to django_guard.py, which sees the database that is used.
func djangoRefusal(project fs.FS, runner string) string {
	if runner == django {
		return ""
	}
	files := slices.Collect(pythonFiles(project))
	if !slices.ContainsFunc(files, func(file string) bool { return isManage(file) || strings.Contains(file, "settings") }) {
		return ""
	}
	test, hasDatabase := "", false
	for _, file := range files {
		content, _ := fs.ReadFile(project, file)
		names := namesDatabases.Match(content)
		if makesTestDatabase.Match(content) || bytes.Contains(content, []byte(":memory:")) || names && strings.Contains(file, "test") {
			return ""
		}
		hasDatabase = hasDatabase || names || isManage(file)
		if usesDjangoTests.Match(content) {
			test = cmp.Or(test, file)
		}
	}
	if test == "" || !hasDatabase {
		return ""
	}
	return test + " has Django tests. With " + runner + " alone they would use the real database and could empty it, so no test is run. " +
		"For `manage.py test`, set runner = \"django\" under [python] in .kalku.toml. Install pytest-django, set " +
		`DJANGO_SETTINGS_MODULE in pytest's configuration, and set runner = "pytest" to use pytest instead.`
}
