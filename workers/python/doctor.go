package python

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/kalku/action/internal/language"
)

const (
	askVersion = `import sys; print(sys.version.split()[0]); sys.exit(sys.version_info < (3, 10))`
	askPackage = `import importlib.metadata as m; print(m.version(sys.argv[1]))`
	// Prints those of the packages named in its arguments that are not installed.
	askMissing = `
import importlib.metadata as m
for name in sys.argv[1:]:
    if not any(m.distributions(name=name)):
        print(name)`
)

func doctor(ctx context.Context, given language.Launch) []language.Check {
	python, err := findInterpreter(ctx, given)
	if err != nil {
		return []language.Check{{Name: "Python", Fix: err.Error()}}
	}
	ask := func(script string, args ...string) (string, error) {
		// The project's own modules stay off the path, and bytecode out of its environment.
		return query(ctx, projectDir(given), python.path, append([]string{"-B", "-c", "import sys; sys.path.pop(0)\n" + script}, args...)...)
	}
	version, err := ask(askVersion)
	checks := []language.Check{{Name: "Python", Found: fmt.Sprintf("%s (%s, %s)", version, python.path, python.source)}}
	if err != nil {
		checks[0].Fix = "kalku needs Python 3.10 or newer; activate such an environment, or set interpreter under [python] in .kalku.toml"
		return checks
	}

	project := projectFiles(given)
	runner, _, err := testCommand(given)
	framework := language.Check{Name: "test framework", Found: runner}
	if err != nil {
		framework.Fix = err.Error()
	} else if runner != unittest {
		if version, err = ask(askPackage, runner); err != nil {
			framework = language.Check{Name: framework.Name, Fix: "install " + runner + ": " + installCommand(python, given, runner)}
		} else {
			framework.Found += " " + version
		}
	}

	if refusal := djangoRefusal(project, runner); refusal != "" && framework.Fix == "" {
		if version, err = ask(askPackage, "pytest-django"); runner == pytest && err == nil {
			framework.Found += ", pytest-django " + version
		} else {
			framework = language.Check{Name: framework.Name, Fix: refusal}
		}
	}

	dependencies := language.Check{Name: "dependencies"}
	declared, err := declaredRequirements(project)
	var missing string
	if err == nil {
		missing, err = ask(askMissing, declared...)
	}
	switch {
	case err != nil:
		dependencies.Fix = err.Error()
	case missing != "":
		dependencies.Fix = "install the missing packages: " + installCommand(python, given, strings.Fields(missing)...)
	default:
		dependencies.Found = fmt.Sprintf("%d declared, none missing", len(declared))
	}
	return append(checks, framework, dependencies)
}

// unconditional is a requirement that starts with a package's name and has no marker.
var unconditional = regexp.MustCompile(`^([A-Za-z0-9][\w.-]*)\s*([\[(<>=!~@#][^;]*)?$`)

// declaredRequirements names the packages that the project itself needs on every platform.
func declaredRequirements(project fs.FS) (names []string, err error) {
	var manifest pyproject
	if err := readTOML(project, "pyproject.toml", &manifest); err != nil {
		return nil, err
	}
	declared := slices.Concat(manifest.Project.Dependencies, fromTable(manifest.Tool.Poetry.Dependencies))
	for _, name := range slices.Sorted(maps.Keys(manifest.Tool.Poetry.Dependencies)) {
		if details, _ := manifest.Tool.Poetry.Dependencies[name].(map[string]any); text(details, "path") != "" && details["optional"] != true {
			declared = append(declared, name)
		}
	}
	listed, _ := fs.ReadFile(project, "requirements.txt")
	for line := range strings.Lines(strings.TrimPrefix(string(listed), "\ufeff")) {
		declared = append(declared, strings.TrimSpace(line))
	}
	for _, wanted := range declared {
		if match := unconditional.FindStringSubmatch(wanted); match != nil && !slices.Contains(names, match[1]) {
			names = append(names, match[1])
		}
	}
	return names, nil
}
