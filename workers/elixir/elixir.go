// Package elixir starts the Elixir worker, whose source it embeds.
package elixir

import (
	"context"
	"path/filepath"
	"regexp"

	"github.com/kalku/action/internal/language"
)

// Language describes Mix projects, umbrellas among them.
var Language = language.Language{
	Name: "elixir",
	// Only .ex files have sites. The worker lists what there is to change in the others as unmeasured.
	Extensions: []string{".ex", ".exs", ".eex", ".heex", ".leex"},
	Manifests:  []string{"mix.exs"},
	Grouping:   language.Outermost,
	Disposable: []string{"_build", ".elixir_ls", "cover"},
	Tests: language.TestSyntax{
		Files:   regexp.MustCompile(`_test\.exs$`),
		Imports: regexp.MustCompile(`^\s*(import|alias|require) `),
		Opening: regexp.MustCompile(`(?m)^[ \t]*(?:test|property)[ (]+"([^"#\\]*)`),
	},
	Source:    sourceTraits,
	Toolchain: toolchainTraits,
	Settings: []language.Setting{
		{Key: "test_args", Kind: language.TextList, Help: "options of mix test: --include, --exclude, --only, --no-start"},
	},
	Command: command,
	Doctor:  doctor,
}

// vmFlags turn busy waiting off, which would take the other workers' cores, and read file names as UTF-8 in any locale.
const vmFlags = "+sbwt none +sbwtdcpu none +sbwtdio none +fnu"

// launcher moves the connection to descriptors 3 and 4, out of the tests' reach.
const launcher = `exec "$@" 3<&0 4>&1 </dev/null >&2`

func command(ctx context.Context, launch language.Launch) ([]string, error) {
	found, err := findToolchain(ctx, launch)
	if err != nil {
		return nil, err
	}
	dir, err := install(ctx, launch.Cache, found)
	if err != nil {
		return nil, err
	}
	return []string{
		"sh", "-c", launcher, "sh",
		"env", "PATH=" + found.path(), found.program("elixir"), "--erl", vmFlags, "-pa", filepath.Join(dir, "ebin"), "-e", "Kalku.Server.main()",
	}, nil
}
