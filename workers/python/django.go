package python

import (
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
	makesTestDatabase = regexp.MustCompile(`\bsetup_databases\(|\bcreate_test_db\(|\bsettings\.configure\(|:memory:`)
)

// djangoRefusal says why the project's tests must not run unless pytest-django runs them, or is empty.
// A project that may have a safe set-up of its own is left to django_guard.py, which sees the database that is used.
func djangoRefusal(project fs.FS) string {
	files := slices.Collect(pythonFiles(project))
	isManage := func(file string) bool { return path.Base(file) == "manage.py" }
	if !slices.ContainsFunc(files, func(file string) bool { return isManage(file) || strings.Contains(file, "settings") }) {
		return ""
	}
	test, hasDatabase := "", false
	for _, file := range files {
		content, _ := fs.ReadFile(project, file)
		names := namesDatabases.Match(content)
		if makesTestDatabase.Match(content) || names && strings.Contains(file, "test") {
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
	return test + " has Django tests, and kalku does not run `manage.py test`. Without Django's test runner they would use " +
		"the real database and could empty it, so no test is run. Install pytest-django, set DJANGO_SETTINGS_MODULE " +
		`in pytest's configuration, and set runner = "pytest" under [python] in .kalku.toml.`
}
