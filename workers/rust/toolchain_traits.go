package rust

import (
	"context"
	"os/exec"
	"regexp"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/kalku/action/internal/language"
)

var toolchainTraits = language.Toolchain{
	Runtimes:         []language.Runtime{rustRuntime},
	InstallVariables: []string{"RUSTUP_HOME"},
	CacheVariables:   []string{"CARGO_HOME", "CARGO_TARGET_DIR"},
	BuildVariables:   []string{"CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR", "CARGO_INSTALL_ROOT"},
	Caches:           []string{"$HOME/.cargo"},
	Kept:             []string{".cargo/registry", ".cargo/git"},
	SandboxPaths:     []string{"RUSTUP_HOME"},
	Registries:       []string{"index.crates.io", "static.crates.io", "static.rust-lang.org"},
	// Cargo's built-in git does not read the variables that send git to the relay.
	ProxyEnv:   func(string, int) []string { return []string{"CARGO_NET_GIT_FETCH_WITH_CLI=true"} },
	OfflineEnv: []string{"CARGO_NET_OFFLINE=true"},
}

var rustRuntime = language.Runtime{
	Name: "Rust", Version: []string{"rustc", "--version"}, Oldest: "1.77",
	Rules: []language.VersionRule{
		{Files: []string{"rust-toolchain", "rust-toolchain.toml"}, Pattern: regexp.MustCompile(`(?m)^\s*channel\s*=\s*["']([^"']+)["']`)},
		{Files: []string{"rust-toolchain"}, Pattern: regexp.MustCompile(`\A\s*(\w[\w.-]*)\s*\z`)},
		language.ToolVersions("rust", `([^\s#]+)`),
		{Files: []string{"Cargo.toml"}, Pattern: regexp.MustCompile(`(?m)^rust-version\s*=\s*["']([\d.]+)["']`), Range: language.AtLeast},
	},
	Installers: []language.Installer{{Home: "toolchains/*", Command: rustupInstall}},
	Activate:   activateToolchain,
	HostStep:   "- run: rustup default %s",
}

// rustupInstall gives rustup a home in the cache, as the machine's is read-only in the bot and is not kept by the Action.
func rustupInstall(want language.Pin, dir, _ string) []string {
	command := []string{"env", "RUSTUP_HOME=" + dir, "rustup", "toolchain", "install", want.Version, "--profile=minimal", "--no-self-update"}
	var file struct {
		Toolchain struct{ Components, Targets []string }
	}
	_ = toml.Unmarshal([]byte(want.Content), &file) // Only rust-toolchain.toml can list any.
	for _, component := range file.Toolchain.Components {
		command = append(command, "--component="+component)
	}
	for _, target := range file.Toolchain.Targets {
		command = append(command, "--target="+target)
	}
	return command
}

// activateToolchain names even the machine's own toolchain, or rustup would go by the project's file and install into its own home.
func activateToolchain(ctx context.Context, choice language.Choice) ([]string, error) {
	if choice.Home != "" {
		return []string{"RUSTUP_TOOLCHAIN=" + choice.Home}, nil
	}
	ask := exec.CommandContext(ctx, "rustup", "default")
	ask.Dir = "/"
	answer, err := ask.Output()
	if err != nil || len(choice.Pins) == 0 {
		return nil, nil //nolint:nilerr // Without rustup, nothing reads the file.
	}
	name, _, _ := strings.Cut(strings.TrimSpace(string(answer)), " ")
	return []string{"RUSTUP_TOOLCHAIN=" + name}, nil
}
