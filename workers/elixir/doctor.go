package elixir

import (
	"bytes"
	"context"
	"os"
	"path/filepath"

	"github.com/kalku/action/internal/language"
)

// doctor only reads files, since mix.exs is a program.
func doctor(ctx context.Context, launch language.Launch) []language.Check {
	compiler := language.Check{Name: "elixir"}
	if found, err := findToolchain(ctx, launch); err != nil {
		compiler.Fix = err.Error()
	} else {
		compiler.Found = found.String()
	}
	dir := filepath.Join(launch.Origin, launch.Project)
	checks := []language.Check{compiler}
	if lock, _ := os.ReadFile(filepath.Join(dir, "mix.lock")); bytes.Contains(lock, []byte("{:hex,")) {
		checks = append(checks, dependencies(dir))
	}
	return checks
}

func dependencies(dir string) language.Check {
	check := language.Check{Name: "dependencies"}
	if fetched, _ := os.ReadDir(filepath.Join(dir, "deps")); len(fetched) > 0 {
		check.Found = "in deps"
	} else {
		check.Fix = "run `mix deps.get`; otherwise kalku fetches them, which needs Hex and the network"
	}
	return check
}
