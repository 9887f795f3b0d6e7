// Package python starts the Python worker, whose source it carries, on the project's own interpreter.
package python

import (
	"context"
	"embed"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/kalku/action/internal/language"
)

//go:embed worker/main.py worker/kalku_worker/*.py
var embedded embed.FS

// Language is Python 3.10 and newer, tested with pytest, unittest or Django's runner.
var Language = language.Language{
	Name:       "python",
	Extensions: []string{".py"},
	Manifests:  []string{"pyproject.toml", "setup.py", "setup.cfg", "requirements*.txt", "Pipfile", "pytest.ini", "tox.ini"},
	Grouping:   language.Outermost,
	Members:    members,
	Disposable: disposable,
	Tests: language.TestSyntax{
		Files:    regexp.MustCompile(`\.py$`),
		Silences: regexp.MustCompile(`xfail|expectedFailure`),
		Imports:  regexp.MustCompile(`^\s*(import|from) `),
		Opening:  regexp.MustCompile(`(?m)^[ \t]*(?:async )?def (test[\pL\w]*)\(`),
	},
	Source:    sourceTraits,
	Toolchain: toolchainTraits,
	Settings: []language.Setting{
		{Key: "interpreter", Kind: language.Text, Help: "the Python that runs the tests: a command, or a path from the project's folder"},
		{Key: "runner", Kind: language.Text, Help: `"pytest", "unittest" or "django"; by default, whichever the project's files point to`},
		{Key: "test_args", Kind: language.TextList, Help: "arguments for pytest, unittest discover or manage.py test"},
	},
	Command: command,
	Doctor:  doctor,
}

var disposable = []string{
	"__pycache__", ".venv", "venv", ".tox", ".nox", ".pytest_cache", ".mypy_cache", ".ruff_cache", "build", "dist", "htmlcov",
}

// launch is what the worker is told on its command line.
type launch struct {
	// Bytecode is where compiled code is kept, out of the project and its environment.
	Bytecode string `json:"bytecode"`
	// Source says why this interpreter was taken. A Configured one is never replaced.
	Source     string       `json:"source"`
	Configured bool         `json:"configured"`
	Runner     string       `json:"runner"`
	TestArgs   []string     `json:"test_args"`
	Tests      testPatterns `json:"tests"`
	// DjangoRefusal, if it is set, is the error to give unless pytest-django runs the tests.
	DjangoRefusal string `json:"django_refusal"`
	// Installer is the command that adds a package to the interpreter's environment.
	Installer string `json:"installer"`
	Install   plan   `json:"install"`
	// EnvironmentDir is the folder in the tree whose dependencies the tests run with: the project's, or its workspace's.
	EnvironmentDir string `json:"environment_dir"`
}

func command(ctx context.Context, given language.Launch) ([]string, error) {
	source, err := fs.Sub(embedded, "worker")
	if err != nil {
		return nil, err
	}
	worker, err := language.Unpack(given.Cache, source, "", nil)
	if err != nil {
		return nil, err
	}
	python, err := findInterpreter(ctx, given)
	if err != nil {
		return nil, err
	}
	told := launch{Bytecode: filepath.Join(given.Cache, "bytecode"), Source: python.source, Configured: python.configured}
	if given.Origin != "" {
		project, workspace := projectFiles(given), workspaceOf(given)
		told.EnvironmentDir = workspace.Project
		told.Installer = installer(python)
		if told.Runner, told.TestArgs, err = testCommand(given); err != nil {
			return nil, err
		}
		told.Tests = findTestPatterns(project, projectFiles(workspace), told.Runner, told.TestArgs)
		told.DjangoRefusal = djangoRefusal(project, told.Runner)
		if told.Install, err = planInstall(projectFiles(workspace), told.Runner); err != nil {
			return nil, err
		}
	}
	encoded, err := json.Marshal(told)
	if err != nil {
		return nil, err
	}
	line := []string{python.path, "-B", filepath.Join(worker, "main.py"), told.Bytecode, string(encoded)}
	if _, chosen := os.LookupEnv("PYTHONHASHSEED"); !chosen {
		// Sets must come out in one order on every worker, or their tests would differ.
		line = append([]string{"env", "PYTHONHASHSEED=0"}, line...)
	}
	return line, nil
}

func projectDir(given language.Launch) string {
	return filepath.Join(given.Origin, filepath.FromSlash(given.Project))
}

func projectFiles(given language.Launch) fs.FS { return os.DirFS(projectDir(given)) }

func exists(project fs.FS, name string) bool {
	_, err := fs.Stat(project, name)
	return err == nil
}
