package python

import (
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/kalku/action/internal/language"
)

var (
	// makeTest matches the recipe of a Makefile's target named test.
	makeTest = regexp.MustCompile(`(?m)^(?:[\w.-]+ +)*test(?: +[\w.-]+)* *:.*\n((?:\t.*\n?)+)`)
	// toxCommands matches an option of tox.ini with its continuation lines.
	toxCommands = regexp.MustCompile(`(?m)^commands *=(.*\n?(?:[ \t#].*\n?|\r?\n)*)`)
	runsPytest  = regexp.MustCompile(`(?m)^[^#\n]*?(?:^|[\s/@])pytest([ \t].*|\r?)$`)
	pathLike    = regexp.MustCompile(`^\w[\w./-]*$`)
	toxSyntax   = strings.NewReplacer("{toxinidir}/", "", "{tox_root}/", "", "{posargs:", "", "}", "")
)

// testCommand returns the test framework of a project, which may be a workspace's member, and its arguments.
func testCommand(given language.Launch) (runner string, args []string, err error) {
	project, above := projectFiles(given), workspaceOf(given)
	workspace, settings := projectFiles(above), map[string]any{}
	maps.Copy(settings, given.Settings)
	if settings["runner"] == nil && above.Project != given.Project && configuresPytest(workspace) && !needsDjangoRunner(project) {
		settings["runner"] = pytest
	}
	runner, args, err = chooseRunner(project, settings)
	if runner == pytest && settings["test_args"] == nil {
		if args = namedTestPaths(project, ".", project); len(args) == 0 && above.Project != given.Project {
			args = namedTestPaths(workspace, strings.TrimPrefix(given.Project, above.Project+"/"), project)
		}
	}
	return runner, args, err
}

// namedTestPaths returns the paths to which `make test` or tox limits pytest, where pytest alone would collect more,
// such as benchmarks or tests that need Docker. Those commands are in the folder home, and the project is in its subfolder dir.
func namedTestPaths(home fs.FS, dir string, project fs.FS) []string {
	none, paths := []string{}, []string{}
	for _, command := range pytestCommands(home) {
		if len(command) == 0 {
			return none
		}
		var inside []string
		for _, named := range command {
			if relative, ok := strings.CutPrefix(named, dir+"/"); ok || dir == "." {
				inside = append(inside, relative)
			}
		}
		// The other commands for this project are those that its tests' command leaves out.
		if slices.Contains(inside, "tests") || slices.Contains(inside, "test") {
			paths = append(paths, inside...)
		}
	}
	leftOut := func(file string) bool {
		return isTestFile(file) && !slices.ContainsFunc(paths, func(named string) bool { return strings.HasPrefix(file+"/", named+"/") })
	}
	if len(paths) == 0 || pytestOptions(project, "")["testpaths"] != nil || !slices.ContainsFunc(slices.Collect(pythonFiles(project)), leftOut) {
		return none
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// pytestCommands lists, for each run of pytest by `make test` or tox, the paths that it is given.
func pytestCommands(home fs.FS) (commands [][]string) {
	for _, args := range scriptedCommands(home, runsPytest) {
		commands = append(commands, pathsIn(home, args))
	}
	return commands
}

// scriptedCommands lists the arguments of each command of `make test` or tox that a pattern matches.
func scriptedCommands(home fs.FS, pattern *regexp.Regexp) (commands [][]string) {
	sections := map[string]*regexp.Regexp{"Makefile": makeTest, "tox.ini": toxCommands}
	for _, file := range slices.Sorted(maps.Keys(sections)) {
		content, _ := fs.ReadFile(home, file)
		joined := strings.NewReplacer("\\\r\n", " ", "\\\n", " ").Replace(string(content))
		for _, block := range sections[file].FindAllStringSubmatch(joined, -1) {
			for _, command := range pattern.FindAllStringSubmatch(block[1], -1) {
				commands = append(commands, words(toxSyntax.Replace(command[1])))
			}
		}
	}
	return commands
}

func pathsIn(home fs.FS, args []string) (paths []string) {
	for i, arg := range args {
		isValue := i > 0 && slices.Contains([]string{"--cov", "--ignore", "--deselect", "-c", "-k", "-m"}, args[i-1])
		switch arg = path.Clean(arg); {
		case isValue:
		case arg == ".":
			return nil
		case exists(home, arg):
			paths = append(paths, arg)
		case i == 0 && pathLike.MatchString(arg):
			paths = append(paths, "?") // a path from another folder, after tox's changedir
		}
	}
	return paths
}

func isTestFile(file string) bool { return testFile.MatchString(path.Base(file)) }
