// Package elixir starts the Elixir worker, whose source it embeds.
package elixir

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/kalku/action/internal/language"
)

//go:embed worker/lib
var source embed.FS

// Language describes Mix projects, umbrellas among them.
var Language = language.Language{
	Name:       "elixir",
	Extensions: []string{".ex"},
	Manifests:  []string{"mix.exs"},
	Grouping:   language.Outermost,
	Disposable: []string{"_build", ".elixir_ls", "cover"},
	Tests:      language.TestSyntax{Ending: "_test.exs", Opening: regexp.MustCompile(`(?m)^[ \t]*(?:test|property)[ (]+"([^"#\\]*)`)},
	Source:     sourceTraits,
	Toolchain:  toolchainTraits,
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
	dir, err := language.Unpack(launch.Cache, source, found.String(), func(dir string) error {
		return compile(ctx, found, dir)
	})
	if err != nil {
		return nil, err
	}
	return []string{
		"sh", "-c", launcher, "sh",
		"env", "PATH=" + found.path(), found.program("elixir"), "--erl", vmFlags, "-pa", filepath.Join(dir, "ebin"), "-e", "Kalku.Server.main()",
	}, nil
}

func compile(ctx context.Context, found toolchain, dir string) error {
	args := []string{"--erl", vmFlags, "-o", "ebin"}
	err := fs.WalkDir(source, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			args = append(args, path)
		}
		return err
	})
	if err != nil {
		return err
	}
	elixirc := exec.CommandContext(ctx, found.program("elixirc"), args...)
	elixirc.Dir, elixirc.Env = dir, append(elixirc.Environ(), "PATH="+found.path())
	if output, err := elixirc.CombinedOutput(); err != nil {
		return fmt.Errorf("the Elixir worker does not compile with %s: %w\n%s", found, err, strings.TrimSpace(string(output)))
	}
	return nil
}
