package python

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/kalku/action/internal/language"
	"github.com/kalku/action/internal/timeouts"
)

// interpreter is a Python, and in words where it was found.
type interpreter struct {
	path, source string
	configured   bool
}

// findInterpreter takes the Python that the user's own test command would most likely run.
func findInterpreter(ctx context.Context, given language.Launch) (interpreter, error) {
	project := projectDir(workspaceOf(given))
	if name, _ := given.Settings["interpreter"].(string); name != "" {
		return configuredInterpreter(project, name)
	}
	if found, ok := inEnvironment(os.Getenv("VIRTUAL_ENV"), "the active environment"); ok {
		return found, nil
	}
	if given.Origin != "" {
		if found, ok := besideProject(given.Origin, project); ok {
			return found, nil
		}
		if found, ok := ofPoetry(ctx, project); ok {
			return found, nil
		}
	}
	for _, name := range []string{"python3", "python"} {
		if path, err := exec.LookPath(name); err == nil {
			return interpreter{path: path, source: name + " on PATH"}, nil
		}
	}
	return interpreter{}, errors.New("no Python was found in an active environment, a .venv or PATH; " +
		"install Python 3.10 or newer, or set interpreter under [python] in .kalku.toml")
}

func configuredInterpreter(project, name string) (interpreter, error) {
	place := name
	if strings.Contains(name, "/") && !filepath.IsAbs(name) {
		place = filepath.Join(project, name)
	}
	path, err := exec.LookPath(place)
	if err != nil {
		return interpreter{}, fmt.Errorf("the Python interpreter %q cannot be run (%w); install it, or change interpreter under [python] in .kalku.toml", name, err)
	}
	return interpreter{path: path, source: "set in .kalku.toml", configured: true}, nil
}

// besideProject looks in the project's folder and those above it, where a uv workspace keeps its environment.
func besideProject(origin, project string) (interpreter, bool) {
	for dir := project; ; dir = filepath.Dir(dir) {
		if custom := os.Getenv("UV_PROJECT_ENVIRONMENT"); custom != "" {
			if !filepath.IsAbs(custom) {
				custom = filepath.Join(dir, custom)
			}
			if found, ok := inEnvironment(custom, "uv's environment"); ok {
				return found, true
			}
		}
		for _, name := range []string{".venv", "venv"} {
			if found, ok := inEnvironment(filepath.Join(dir, name), "the project's "+name); ok {
				return found, true
			}
		}
		if len(dir) <= len(filepath.Clean(origin)) {
			return interpreter{}, false
		}
	}
}

func ofPoetry(ctx context.Context, project string) (interpreter, bool) {
	if !exists(os.DirFS(project), "poetry.lock") {
		return interpreter{}, false
	}
	// It fails when Poetry is not installed or has made no environment, and then there is none to take.
	folder, _ := query(ctx, project, "poetry", "env", "info", "--path")
	return inEnvironment(folder, "Poetry's environment")
}

// query runs a command that should answer at once, and returns what it prints.
func query(ctx context.Context, dir, program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, timeouts.ToolQuery)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.WaitDelay = dir, timeouts.LastOutput
	output, err := cmd.Output()
	return strings.TrimSpace(string(output)), err
}

func inEnvironment(folder, source string) (interpreter, bool) {
	path, err := exec.LookPath(filepath.Join(folder, "bin", "python"))
	return interpreter{path: path, source: source}, folder != "" && err == nil
}
