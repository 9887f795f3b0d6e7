// Package rust carries the worker for Rust projects, and builds it with the user's own toolchain.
package rust

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kalku/action/internal/language"
)

//go:embed Cargo.toml Cargo.lock runtime src
var source embed.FS

const (
	executable  = "kalku-rust"
	installRust = "install Rust 1.82 or newer from https://rustup.rs"
)

// Language describes the Rust worker.
var Language = language.Language{
	Name:       "rust",
	Extensions: []string{".rs"},
	Manifests:  []string{"Cargo.toml"},
	Grouping:   language.Outermost,
	Disposable: []string{"target"},
	Tests: language.TestSyntax{
		Files:    regexp.MustCompile(`\.rs$`),
		Apart:    regexp.MustCompile(`(^|/)tests/.*\.rs$`),
		Silences: regexp.MustCompile(`#!?\[cfg`),
		Imports:  regexp.MustCompile(`^\s*use .*;\s*$`),
		Opening:  regexp.MustCompile(`(?s)#\[(?:\w+::)*(?:rs)?test\b.*?\bfn\s+([\pL\w]+)`),
		From:     regexp.MustCompile(`#\[cfg\(test\)\]\s*mod \w+ \{`),
	},
	Source:    sourceTraits,
	Toolchain: toolchainTraits,
	Settings: []language.Setting{
		{Key: "features", Kind: language.TextList, Help: "cargo features to turn on", ChoosesSites: true},
		{Key: "all_features", Kind: language.Boolean, Help: "turn on every feature", ChoosesSites: true},
		{Key: "no_default_features", Kind: language.Boolean, Help: "leave the default features off", ChoosesSites: true},
		{Key: "profile", Kind: language.Text, Help: "the cargo profile that tests are built with", ChoosesSites: true},
		{Key: "runner", Kind: language.Text, Help: `"nextest" runs each test in a process of its own, and "cargo" does not; the default is nextest where .config/nextest.toml exists`},
		{Key: "test_args", Kind: language.TextList, Help: "arguments for the test harness, as after -- in cargo test"},
	},
	Command: command,
	Doctor:  doctor,
}

func command(ctx context.Context, launch language.Launch) ([]string, error) {
	if _, err := exec.LookPath("cargo"); err != nil {
		return nil, fmt.Errorf("cargo is not on PATH; %s", installRust)
	}
	dir, err := language.Unpack(launch.Cache, source, "", func(dir string) error {
		target := filepath.Join(launch.Cache, "worker-target")
		_, absent := os.Stat(target)
		if err := build(ctx, dir, target); err == nil || absent != nil || ctx.Err() != nil {
			return err
		}
		// What an earlier build left may be damaged.
		return errors.Join(os.RemoveAll(target), build(ctx, dir, target))
	})
	return []string{filepath.Join(dir, executable)}, err
}

// build compiles the worker into dir. All versions of its source share one target
// directory, so its dependencies are compiled once.
func build(ctx context.Context, dir, target string) error {
	cargo := exec.CommandContext(ctx, "cargo", "build", "--locked", "--quiet", "--color=never", "--target-dir", target)
	cargo.Dir = dir
	cargo.Env = append(slices.DeleteFunc(os.Environ(), tunesTheProject), "CARGO_BUILD_BUILD_DIR="+target)
	if output, err := cargo.CombinedOutput(); err != nil {
		return fmt.Errorf("cannot build kalku's Rust worker, which needs Rust 1.82 or newer, a linker and, once, crates.io: %w\n%s", err, output)
	}
	built, err := os.ReadFile(filepath.Join(target, "debug", executable))
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, executable), built, 0o755)
}

// tunesTheProject reports whether a variable is meant for the user's code, and could break the worker's build.
func tunesTheProject(variable string) bool {
	return slices.ContainsFunc([]string{"RUSTFLAGS=", "CARGO_ENCODED_RUSTFLAGS=", "CARGO_BUILD_", "CARGO_PROFILE_"},
		func(prefix string) bool { return strings.HasPrefix(variable, prefix) })
}
