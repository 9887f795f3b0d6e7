package python

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"

	"github.com/kalku/action/internal/language"
)

var toolchainTraits = language.Toolchain{
	Runtimes:         []language.Runtime{pythonRuntime},
	InstallVariables: []string{"VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONHOME", "pythonLocation", "Python_ROOT_DIR", "Python2_ROOT_DIR", "Python3_ROOT_DIR"},
	CacheVariables:   []string{"PIP_CACHE_DIR", "UV_CACHE_DIR", "UV_PYTHON_INSTALL_DIR"},
	Caches:           []string{"$XDG_CACHE_HOME/pip", "$XDG_CACHE_HOME/uv"},
	Kept:             []string{".cache/pip", ".cache/uv", ".cache/pypoetry"},
	SystemPaths:      []string{"/etc/python3*"},
	Registries:       []string{"pypi.org", "files.pythonhosted.org", "releases.astral.sh", language.CondaForgeHost},
	OfflineEnv:       []string{"PIP_NO_INDEX=1", "UV_OFFLINE=1"},
}

var pythonRuntime = language.Runtime{
	Name: "Python", Version: []string{"python3", "--version"}, Oldest: "3.10", Setting: "interpreter",
	Rules: []language.VersionRule{
		language.FirstWord(".python-version"),
		language.ToolVersions("python", `([^\s#]+)`),
		{Files: []string{"Pipfile"}, Pattern: regexp.MustCompile(`(?m)^python_(?:full_)?version\s*=\s*["']([\d.]+)["']`)},
		// The second key is Poetry's.
		{Files: []string{"pyproject.toml"}, Pattern: regexp.MustCompile(`(?m)^(?:requires-python|python)\s*=\s*["']([<>=~^!*\d][^"']*)["']`), Range: language.Specifiers},
		{Files: []string{"setup.cfg", "setup.py"}, Pattern: regexp.MustCompile(`\bpython_requires\s*=\s*["']?([<>=~!][^"'#\n]*)`), Range: language.Specifiers},
	},
	Releases: []string{"3.13", "3.12", "3.14", "3.11", "3.10"},
	Installers: []language.Installer{
		{Home: "*py*", Command: func(want language.Pin, dir, _ string) []string {
			return []string{"uv", "python", "install", "--no-bin", "--no-cache", "--install-dir", dir, want.Version}
		}},
		// uv's builds come from hosts that a firewall or a mirror of the registries often leaves out.
		language.FromCondaForge("python", "."),
	},
	Activate: activateForSetup,
	HostStep: "- uses: actions/setup-python@v6\n  with:\n    python-version: \"%s\"",
}

// activateForSetup gives a setup command an active environment, since the system's Python refuses to be installed into.
func activateForSetup(ctx context.Context, choice language.Choice) ([]string, error) {
	if choice.SetupDir == "" {
		return nil, nil
	}
	bin := filepath.Join(choice.SetupDir, "bin")
	if _, err := os.Stat(filepath.Join(bin, "pip")); err != nil {
		// With the system's packages in sight, pip install --user works too.
		venv := exec.CommandContext(ctx, "python3", "-I", "-m", "venv", "--clear", "--system-site-packages", choice.SetupDir)
		if output, err := venv.CombinedOutput(); err != nil {
			return nil, fmt.Errorf("cannot make a Python environment for the setup command; is the venv module installed? %w\n%s", err, output)
		}
	}
	return []string{"VIRTUAL_ENV=" + choice.SetupDir, "PATH=" + bin + string(os.PathListSeparator) + os.Getenv("PATH")}, nil
}
