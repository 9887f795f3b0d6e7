package rust

import (
	"bytes"
	"context"
	"go/version"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/kalku/action/internal/language"
)

func doctor(ctx context.Context, launch language.Launch) []language.Check {
	dir := filepath.Join(launch.Origin, launch.Project)
	rustc, err := output(ctx, dir, "rustc", "--version")
	if err != nil {
		return []language.Check{{Name: "rustc", Found: rustc, Fix: installRust}}
	}
	checks := []language.Check{{Name: "rustc", Found: rustc}}
	if fields := strings.Fields(rustc); len(fields) > 1 && isOlder(fields[1], "1.82") {
		checks[0].Fix = installRust
	}

	linker := language.Check{Name: "linker"}
	if linker.Found, err = exec.LookPath("cc"); err != nil {
		linker.Fix = "install a C compiler, such as gcc or clang: Rust links through cc"
	}

	// Without --no-deps, cargo would write a Cargo.lock into the checkout.
	manifest := language.Check{Name: "Cargo.toml", Found: "cargo reads it"}
	if said, err := output(ctx, dir, "cargo", "metadata", "--no-deps", "--offline", "--format-version=1"); err != nil {
		manifest.Found, manifest.Fix = said, "make `cargo metadata --no-deps` work in "+launch.Project
	}
	return append(checks, linker, manifest)
}

// isOlder compares Rust releases, which are numbered as Go's are.
func isOlder(release, than string) bool {
	return version.Compare("go"+release, "go"+than) < 0
}

// output returns what a command printed or, when it fails, the first line of its complaint.
func output(ctx context.Context, dir, name string, args ...string) (string, error) {
	var complaint bytes.Buffer
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.Stderr = dir, &complaint
	printed, err := cmd.Output()
	if err != nil {
		first, _, _ := strings.Cut(complaint.String(), "\n")
		return first, err
	}
	return strings.TrimSpace(string(printed)), nil
}
