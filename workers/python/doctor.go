package python

import (
	"context"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/kalku/action/internal/language"
)

const (
	askVersion = `import sys; print(sys.version.split()[0]); sys.exit(sys.version_info < (3, 10))`
	askPackage = `import importlib.metadata as m; print(m.version(sys.argv[1]))`
	// Prints those of its arguments, which are requirements, whose package is not installed.
	askMissing = `
import importlib.metadata as m, re, sys
for name in dict.fromkeys(re.match(r"[\w.-]+", wanted)[0] for wanted in sys.argv[1:]):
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
	runner, _, err := chooseRunner(project, given.Settings)
	framework := language.Check{Name: "test framework", Found: runner}
	if err != nil {
		framework.Fix = err.Error()
	} else if runner != unittest {
		if version, err = ask(askPackage, runner); err != nil {
			framework = language.Check{Name: framework.Name, Fix: "install " + runner + ": " + python.path + " -m pip install " + runner}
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
		dependencies.Fix = "install the missing packages: " + python.path + " -m pip install " + strings.Join(strings.Fields(missing), " ")
	default:
		dependencies.Found = fmt.Sprintf("%d declared, none missing", len(declared))
	}
	return append(checks, framework, dependencies)
}

// unconditional is a requirement that starts with a package's name and has no marker.
var unconditional = regexp.MustCompile(`^[A-Za-z0-9][\w.-]*\s*([\[(<>=!~@#][^;]*)?$`)

// declaredRequirements lists what the project itself needs on every platform.
func declaredRequirements(project fs.FS) ([]string, error) {
	var manifest pyproject
	if err := readTOML(project, "pyproject.toml", &manifest); err != nil {
		return nil, err
	}
	declared := slices.Concat(manifest.Project.Dependencies, fromTable(manifest.Tool.Poetry.Dependencies))
	listed, _ := fs.ReadFile(project, "requirements.txt")
	for line := range strings.Lines(strings.TrimPrefix(string(listed), "\ufeff")) {
		declared = append(declared, strings.TrimSpace(line))
	}
	return slices.DeleteFunc(declared, func(wanted string) bool { return !unconditional.MatchString(wanted) }), nil
}
