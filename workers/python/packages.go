package python

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/kalku/action/internal/language"
)

var (
	nameSeparators = regexp.MustCompile(`[-_.]+`)
	madeByUV       = regexp.MustCompile(`(?m)^uv *=`)
	needsQuotes    = regexp.MustCompile(`[^\w@%+=:,./-]`)
)

// normalized is the spelling by which package names are compared.
func normalized(name string) string {
	return nameSeparators.ReplaceAllString(strings.ToLower(name), "-")
}

func environmentFiles(python interpreter) fs.FS {
	return os.DirFS(filepath.Dir(filepath.Dir(python.path)))
}

// installedPackages reads the normalized names of the packages in a virtual environment, without starting its Python.
func installedPackages(python interpreter) map[string]bool {
	installed := map[string]bool{}
	records, _ := fs.Glob(environmentFiles(python), "lib/*/site-packages/*.dist-info")
	for _, record := range records {
		name, _, _ := strings.Cut(path.Base(record), "-")
		installed[normalized(name)] = true
	}
	return installed
}

// installer is the start of a shell command that installs packages for this Python. The environments that uv makes have no pip.
func installer(python interpreter) string {
	environment, program := environmentFiles(python), quoted(python.path)
	switch {
	case !exists(environment, "pyvenv.cfg") || installedPackages(python)["pip"]:
		return program + " -m pip install"
	case matches(environment, "pyvenv.cfg", madeByUV):
		return "uv pip install --python " + program
	}
	return program + " -m ensurepip && " + program + " -m pip install"
}

// installCommand installs the named packages. Members of the workspace come from their folders, since no index has this version of them.
func installCommand(python interpreter, given language.Launch, names ...string) string {
	above := workspaceOf(given)
	workspace, folders := projectFiles(above), map[string]string{}
	for _, dir := range declaredMembers(workspace) {
		folders[packageName(workspace, dir)] = filepath.Join(projectDir(above), dir)
	}
	command := installer(python)
	for _, name := range withLocalDependencies(folders, names) {
		if folder := folders[normalized(name)]; folder != "" {
			name = "-e " + quoted(folder)
		}
		command += " " + name
	}
	return command
}

// withLocalDependencies adds the members that the named ones need, which pip would otherwise look for in an index.
func withLocalDependencies(folders map[string]string, names []string) []string {
	seen := map[string]bool{}
	for _, name := range names {
		seen[normalized(name)] = true
	}
	for i := 0; i < len(names); i++ {
		folder := folders[normalized(names[i])]
		if folder == "" {
			continue
		}
		needed, _ := declaredRequirements(os.DirFS(folder)) // the installer reports a malformed manifest
		for _, name := range needed {
			if key := normalized(name); folders[key] != "" && !seen[key] {
				seen[key], names = true, append(names, name)
			}
		}
	}
	return names
}

func quoted(word string) string {
	if needsQuotes.MatchString(word) {
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return word
}
