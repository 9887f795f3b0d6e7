package python

import (
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
)

// djangoModule stands for manage.py in a project that has none for its tests, as is usual for a reusable app.
const djangoModule = "django"

const settingsVariable = "DJANGO_SETTINGS_MODULE"

var (
	runsDjango    = regexp.MustCompile(`(?m)^[^#\n]*?(?:-m django|django-admin(?:\.py)?)["']? test\b(.*)$`)
	namesSettings = regexp.MustCompile(settingsVariable + `["']?\]?\s*(?:[:?]?=|,)\s*["']?([A-Za-z_][\w.]*)`)
)

// djangoCommand returns the arguments with which `make test` or tox runs `django test`, or nil if neither does.
func djangoCommand(project fs.FS) []string {
	for _, given := range scriptedCommands(project, runsDjango) {
		settings := option(given, "--settings", "--settings")
		if settings == "" || !hasModule(project, settings) {
			settings = testSettings(project)
		}
		if settings == "" {
			continue
		}
		labels := slices.DeleteFunc(given, func(word string) bool { return word == settings || !hasModule(project, word) })
		return append([]string{djangoModule, "--settings=" + settings}, labels...)
	}
	return nil
}

// testSettings returns the module of settings that a project has for its tests, or nothing.
func testSettings(project fs.FS) string {
	candidates := []string{os.Getenv(settingsVariable)}
	for _, file := range []string{"tox.ini", "Makefile", "runtests.py", "run_tests.py", "tests/runtests.py"} {
		content, _ := fs.ReadFile(project, file)
		for _, match := range namesSettings.FindAllSubmatch(content, -1) {
			candidates = append(candidates, string(match[1]))
		}
	}
	for _, module := range append(candidates, "tests.settings", "test_settings") {
		if hasModule(project, module) {
			return module
		}
	}
	return ""
}

func hasModule(project fs.FS, module string) bool {
	file := strings.ReplaceAll(module, ".", "/")
	return exists(project, file+".py") || exists(project, file+"/__init__.py")
}
