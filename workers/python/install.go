package python

import (
	"errors"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// plan is what pip is asked for on a disposable machine.
type plan struct {
	// Files are installed one by one, since a file with hashes tolerates no company.
	Files []string `json:"files"`
	// Requirements are arguments of one pip install, held to the versions in Pins.
	Requirements []string `json:"requirements"`
	Pins         []string `json:"pins"`
}

// Names of extras, groups and requirement files. Those for development bring linters
// and the like, so they are taken only when the tests have none of their own.
var (
	forTests       = []string{"test", "tests", "testing"}
	forDevelopment = []string{"dev", "devel", "develop", "development"}

	legacyTestExtra = regexp.MustCompile(`(?m)["'](tests?|testing)["']\s*:|^(tests?|testing)\s*=`)
)

// planInstall follows the conventions of pip, uv, Poetry and Pipenv.
func planInstall(project fs.FS, runner string) (plan, error) {
	var manifest pyproject
	var pipenv pipfile
	var uv, poetry lockFile
	err := errors.Join(
		readTOML(project, "pyproject.toml", &manifest), readTOML(project, "Pipfile", &pipenv),
		readTOML(project, "uv.lock", &uv), readTOML(project, "poetry.lock", &poetry),
	)
	if err != nil {
		return plan{}, err
	}

	names := forTests
	if len(manifest.extras(names))+len(manifest.groups(names))+len(namedFiles(project, names)) == 0 &&
		!matches(project, "setup.py", legacyTestExtra) && !matches(project, "setup.cfg", legacyTestExtra) {
		names = slices.Concat(forTests, forDevelopment)
	}

	var wanted []string
	if manifest.isPackage() || exists(project, "setup.py") {
		// pip only warns of an extra that does not exist.
		wanted = []string{"--editable=.[" + strings.Join(names, ",") + "]"}
	} else {
		wanted = slices.Concat(manifest.Project.Dependencies, manifest.extras(names), fromTable(manifest.Tool.Poetry.Dependencies))
	}
	wanted = slices.Concat(wanted, manifest.groups(names), fromTable(pipenv.Packages), fromTable(pipenv.DevPackages), uv.members())
	if runner == pytest {
		wanted = append(wanted, pytest)
	}
	return plan{
		Files:        append(present(project, "requirements.txt", "requirements/base.txt"), namedFiles(project, names)...),
		Requirements: wanted,
		Pins:         append(uv.pins(), poetry.pins()...),
	}, nil
}

func requirementFiles(project fs.FS) []string {
	return append(present(project, "requirements.txt"), namedFiles(project, slices.Concat(forTests, forDevelopment))...)
}

func namedFiles(project fs.FS, names []string) (files []string) {
	for _, name := range names {
		files = append(files, present(project,
			"requirements-"+name+".txt", "requirements_"+name+".txt", "requirements."+name+".txt",
			name+"-requirements.txt", name+"_requirements.txt", "requirements/"+name+".txt", name+"/requirements.txt")...)
	}
	return files
}

func present(project fs.FS, names ...string) []string {
	return slices.DeleteFunc(names, func(name string) bool { return !exists(project, name) })
}

// fromTable turns the dependencies of Poetry or Pipenv into arguments for pip.
func fromTable(table map[string]any) (requirements []string) {
	for _, name := range slices.Sorted(maps.Keys(table)) {
		details, _ := table[name].(map[string]any)
		if version, ok := table[name].(string); ok {
			details = map[string]any{"version": version}
		}
		if name != "python" && details["optional"] != true {
			requirements = append(requirements, requirement(name, details))
		}
	}
	return requirements
}
