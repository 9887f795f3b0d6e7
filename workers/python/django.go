package python

import (
	"bytes"
	"cmp"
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
