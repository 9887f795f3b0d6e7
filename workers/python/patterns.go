package python

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
)

// testPatterns is what the project's runner takes for a test.
type testPatterns struct {
	// Files are globs of file names, and Functions are prefixes or globs of function names.
	Files     []string `json:"files"`
	Functions []string `json:"functions"`
	// Paths are globs of the files and folders in which it looks. With none it looks in the whole project.
	Paths []string `json:"paths"`
}

// pytestFiles are pytest's configuration files in the order in which it tries them.
var pytestFiles = []string{"pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg"}

// findTestPatterns takes the settings of the workspace for a member that has none, as pytest does.
func findTestPatterns(project, workspace fs.FS, runner string, args []string) testPatterns {
	if runner != pytest {
		// unittest imports testimonials.py too, and takes none of its functions for a test.
		patterns := testPatterns{Files: []string{"test*.py"}, Functions: []string{"test_", "test[A-Z]*"}}
		if pattern := option(args, "-p", "--pattern"); pattern != "" {
			patterns.Files = []string{pattern}
		}
		if start := option(args, "-s", "--start-directory"); start != "" && exists(project, path.Clean(start)) {
			patterns.Paths = []string{start}
		}
		return patterns
	}

	options := pytestOptions(project, option(args, "-c", "--config-file"))
	if options == nil && !hasPytestSettings(project) {
		options = pytestOptions(workspace, "")
		delete(options, "testpaths") // it applies only in the workspace's own folder
	}
	patterns := testPatterns{Files: []string{"test_*.py", "*_test.py"}, Functions: []string{"test"}}
	if files := options["python_files"]; len(files) > 0 {
		patterns.Files = files
	}
	// The methods of a unittest.TestCase are tests whatever python_functions says.
	patterns.Functions = append(patterns.Functions, options["python_functions"]...)
	if paths := options["testpaths"]; len(paths) > 0 {
		named := slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return !exists(project, path.Clean(arg)) })
		patterns.Paths = slices.Concat(paths, named)
	}
	return patterns
}

func hasPytestSettings(project fs.FS) bool {
	return pytestOptions(project, "") != nil || len(present(project, "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml")) > 0
}

// option returns the value of a command-line option in any of its spellings.
func option(args []string, short, long string) string {
	for i, arg := range args {
		if (arg == short || arg == long) && i+1 < len(args) {
			return args[i+1]
		}
		for _, prefix := range []string{long + "=", short} {
			if value, found := strings.CutPrefix(arg, prefix); found {
				return value
			}
		}
	}
	return ""
}

// pytestOptions reads the first file that configures pytest. pytest itself reports a file that is malformed.
func pytestOptions(project fs.FS, chosen string) map[string][]string {
	files := pytestFiles
	if chosen != "" {
		files = []string{path.Clean(chosen)}
	}
	for _, file := range files {
		content, err := fs.ReadFile(project, file)
		if err != nil {
			continue
		}
		options := iniOptions(string(content))
		if path.Ext(file) == ".toml" {
			options = tomlOptions(project, file)
		}
		// A file that is named after pytest counts even when it is empty.
		if options != nil || strings.Contains(file, "pytest") {
			return options
		}
	}
	return nil
}

var (
	iniSection = regexp.MustCompile(`^\[(.*)\]`)
	iniOption  = regexp.MustCompile(`^(\w+)\s*[=:](.*)`)
)

// iniOptions returns the words of each option in pytest's section, or nil if there is no such section.
func iniOptions(content string) (options map[string][]string) {
	inside, name := false, ""
	for line := range strings.Lines(strings.TrimPrefix(content, "\ufeff")) {
		if section := iniSection.FindStringSubmatch(line); section != nil {
			if inside = section[1] == "pytest" || section[1] == "tool:pytest"; inside {
				options = map[string][]string{}
			}
			continue
		}
		if trimmed := strings.TrimSpace(line); !inside || strings.HasPrefix(trimmed, "#") || strings.HasPrefix(trimmed, ";") {
			continue
		}
		if start := iniOption.FindStringSubmatch(line); start != nil {
			name, line = start[1], start[2]
		}
		options[name] = append(options[name], words(line)...)
	}
	return options
}

// tomlOptions is like iniOptions, for the tables pytest, tool.pytest and tool.pytest.ini_options.
func tomlOptions(project fs.FS, file string) map[string][]string {
	var table map[string]any
	if readTOML(project, file, &table) != nil {
		return nil
	}
	if tool, ok := table["tool"].(map[string]any); ok {
		table = tool
	}
	table, ok := table["pytest"].(map[string]any)
	if !ok {
		return nil
	}
	if older, ok := table["ini_options"].(map[string]any); ok {
		table = older
	}
	options := map[string][]string{}
	for name, value := range table {
		options[name] = append(words(text(table, name)), textList(value)...)
	}
	return options
}

var word = regexp.MustCompile(`"[^"]*"|'[^']*'|\S+`)

// words splits at spaces outside quotes.
func words(line string) (found []string) {
	for _, quoted := range word.FindAllString(line, -1) {
		found = append(found, strings.Trim(quoted, `"'`))
	}
	return found
}
