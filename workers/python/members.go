package python

import (
	"cmp"
	"context"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/kalku/action/internal/language"
)

// workspaceManifest is the part of pyproject.toml that ties a workspace and its members together.
type workspaceManifest struct {
	Project struct {
		Name        string         `toml:"name"`
		Scripts     map[string]any `toml:"scripts"`
		EntryPoints map[string]any `toml:"entry-points"`
	} `toml:"project"`
	Tool struct {
		UV struct {
			Workspace struct {
				Members []string `toml:"members"`
				Exclude []string `toml:"exclude"`
			} `toml:"workspace"`
		} `toml:"uv"`
		Poetry struct {
			Name    string         `toml:"name"`
			Scripts map[string]any `toml:"scripts"`
			Plugins map[string]any `toml:"plugins"`
		} `toml:"poetry"`
	} `toml:"tool"`
}

// members lists the members of a workspace that are projects of their own, as folders from the project's.
func members(given language.Launch) []string {
	if given.Settings["runner"] != nil || given.Settings["test_args"] != nil {
		return nil // they are one command for the whole workspace
	}
	workspace := projectFiles(given)
	tested := slices.DeleteFunc(declaredMembers(workspace), func(dir string) bool { return len(testFiles(workspace, dir)) == 0 })
	if len(tested) > 0 && (testsCollide(workspace, tested) || isPartlyInstalled(given, tested)) {
		return tested
	}
	return separateMembers(workspace)
}

// testsCollide reports whether two members have tests that Python would import under one name, so that no pytest can run both.
func testsCollide(workspace fs.FS, dirs []string) bool {
	options := pytestOptions(workspace, "")
	if options["testpaths"] != nil || strings.Contains(strings.Join(options["addopts"], " "), "importlib") {
		return false
	}
	owners := map[string]string{}
	for _, dir := range dirs {
		for _, file := range testFiles(workspace, dir) {
			for path.Dir(file) != "." && exists(workspace, path.Join(path.Dir(file), "__init__.py")) {
				file = path.Dir(file)
			}
			name := path.Base(file)
			if owner, taken := owners[name]; taken && owner != dir {
				return true
			}
			owners[name] = dir
		}
	}
	return false
}

// isPartlyInstalled reports whether the environment has some of the members and lacks others, as after `uv sync --package`.
func isPartlyInstalled(given language.Launch, dirs []string) bool {
	python, err := findInterpreter(context.Background(), given)
	if err != nil {
		return false
	}
	installed, found := installedPackages(python), map[bool]bool{}
	for _, dir := range dirs {
		// A member with no build system is never installed.
		var manifest pyproject
		if readTOML(projectFiles(given), dir+"/pyproject.toml", &manifest) == nil && manifest.isPackage() {
			found[installed[packageName(projectFiles(given), dir)]] = true
		}
	}
	return len(found) == 2
}

// packageName is the normalized name of the package in a folder.
func packageName(workspace fs.FS, dir string) string {
	var manifest workspaceManifest
	_ = readTOML(workspace, dir+"/pyproject.toml", &manifest) // a malformed one names nothing
	return normalized(cmp.Or(manifest.Project.Name, manifest.Tool.Poetry.Name))
}

func testFiles(workspace fs.FS, dir string) (files []string) {
	if member, err := fs.Sub(workspace, dir); err == nil {
		for file := range pythonFiles(member) {
			if isTestFile(file) {
				files = append(files, path.Join(dir, file))
			}
		}
	}
	return files
}

// separateMembers is for a workspace whose tests can all run together. A member stays part of it if tests outside
// the member could kill its wekufe, or if its tests may rely on the workspace's set-up.
func separateMembers(workspace fs.FS) []string {
	// Each candidate has a pattern for the names by which other code would use it.
	candidates := map[string]*regexp.Regexp{}
	for _, dir := range declaredMembers(workspace) {
		if member, err := fs.Sub(workspace, dir); err == nil && testsItself(member) && !hasConftestAbove(workspace, dir) {
			if names := publicNames(member); len(names) > 0 {
				names = append(names, regexp.QuoteMeta(path.Base(dir)))
				candidates[dir] = regexp.MustCompile(`(^|\W)(` + strings.Join(names, "|") + `)(\W|$)`)
			}
		}
	}
	if len(candidates) == 0 || pytestOptions(workspace, "")["pythonpath"] != nil {
		return nil
	}
	for file := range pythonFiles(workspace) {
		content, _ := fs.ReadFile(workspace, file)
		maps.DeleteFunc(candidates, func(dir string, names *regexp.Regexp) bool {
			return !strings.HasPrefix(file, dir+"/") && names.Match(content)
		})
	}
	return slices.Sorted(maps.Keys(candidates))
}

// declaredMembers lists uv's members and Poetry's path dependencies. planInstall reports a manifest that is malformed.
func declaredMembers(workspace fs.FS) (dirs []string) {
	var manifest workspaceManifest
	var dependencies pyproject
	if readTOML(workspace, "pyproject.toml", &manifest) != nil || readTOML(workspace, "pyproject.toml", &dependencies) != nil {
		return nil
	}
	expand := func(globs []string) (found []string) {
		for _, glob := range globs {
			matched, _ := fs.Glob(workspace, path.Clean(glob))
			found = append(found, matched...)
		}
		return found
	}
	globs, poetry := manifest.Tool.UV.Workspace.Members, dependencies.Tool.Poetry
	tables := []map[string]any{poetry.Dependencies, poetry.Dev}
	for _, group := range poetry.Groups {
		tables = append(tables, group.Dependencies)
	}
	for _, table := range tables {
		for _, entry := range table {
			details, _ := entry.(map[string]any)
			globs = append(globs, text(details, "path"))
		}
	}
	excluded := append(expand(manifest.Tool.UV.Workspace.Exclude), ".")
	return slices.DeleteFunc(expand(globs), func(dir string) bool {
		return slices.Contains(excluded, dir) || !exists(workspace, dir+"/pyproject.toml")
	})
}

// testsItself reports whether a member has both pytest settings and tests.
func testsItself(member fs.FS) bool {
	return hasPytestSettings(member) && len(testFiles(member, ".")) > 0
}

func hasConftestAbove(workspace fs.FS, dir string) bool {
	for dir != "." {
		if dir = path.Dir(dir); exists(workspace, path.Join(dir, "conftest.py")) {
			return true
		}
	}
	return false
}

// publicNames lists a member's top-level modules and its commands, as patterns.
// It lists nothing for a member with entry points, which other code loads without naming it.
func publicNames(member fs.FS) (names []string) {
	var manifest workspaceManifest
	if readTOML(member, "pyproject.toml", &manifest) != nil || len(manifest.Project.EntryPoints)+len(manifest.Tool.Poetry.Plugins) > 0 {
		return nil
	}
	names = slices.AppendSeq(slices.Collect(maps.Keys(manifest.Project.Scripts)), maps.Keys(manifest.Tool.Poetry.Scripts))
	for file := range pythonFiles(member) {
		parts := strings.Split(strings.TrimSuffix(strings.TrimPrefix(file, "src/"), ".py"), "/")
		if slices.Contains([]string{"test", "tests", "conftest", "setup", "docs", "examples"}, parts[0]) {
			continue
		}
		names = append(names, parts[0])
		// A folder that is no package may be one that is imported from, such as lib.
		if len(parts) > 1 && !exists(member, "src/"+parts[0]) && !exists(member, parts[0]+"/__init__.py") {
			names = append(names, parts[1])
		}
	}
	for i, name := range names {
		names[i] = regexp.QuoteMeta(strings.ToValidUTF8(name, "?"))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// workspaceOf returns the launch of the workspace that a project is a member of, or else its own.
// Members share their workspace's environment.
func workspaceOf(given language.Launch) language.Launch {
	for above := given; given.Origin != "" && path.Clean(above.Project) != "."; {
		above.Project = path.Dir(above.Project)
		isGiven := func(dir string) bool { return path.Join(above.Project, dir) == given.Project }
		if slices.ContainsFunc(declaredMembers(projectFiles(above)), isGiven) {
			return above
		}
	}
	return given
}
