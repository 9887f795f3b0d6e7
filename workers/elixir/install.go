package elixir

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/kalku/action/internal/language"
	"github.com/kalku/action/internal/timeouts"
)

//go:embed worker/lib
var source embed.FS

// checksumFile holds a digest of the compiled worker, by which damage is noticed.
const checksumFile = "ebin.sha256"

// install returns the folder of the compiled worker. It compiles again if the cached one is damaged.
func install(ctx context.Context, cache string, found toolchain) (string, error) {
	unpack := func() (string, error) {
		return language.Unpack(cache, source, found.String(), func(dir string) error {
			if err := compile(ctx, found, dir); err != nil {
				return err
			}
			return os.WriteFile(filepath.Join(dir, checksumFile), checksum(dir), 0o644)
		})
	}
	dir, err := unpack()
	if err != nil {
		return "", err
	}
	if saved, _ := os.ReadFile(filepath.Join(dir, checksumFile)); bytes.Equal(saved, checksum(dir)) {
		return dir, nil
	}
	if err := os.RemoveAll(dir); err != nil {
		return "", fmt.Errorf("the Elixir worker in %s is damaged; remove that folder: %w", dir, err)
	}
	return unpack()
}

// checksum takes a file that cannot be read for an empty one, which changes the digest as well.
func checksum(dir string) []byte {
	sum := sha256.New()
	modules, _ := os.ReadDir(filepath.Join(dir, "ebin"))
	for _, module := range modules {
		content, _ := os.ReadFile(filepath.Join(dir, "ebin", module.Name()))
		sum.Write(content)
	}
	return sum.Sum(nil)
}

func compile(ctx context.Context, found toolchain, dir string) error {
	ctx, cancel := timeouts.Within(ctx, timeouts.Hello, "compiling the Elixir worker")
	defer cancel()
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
	elixirc.WaitDelay = timeouts.LastOutput
	if output, err := elixirc.CombinedOutput(); err != nil {
		return fmt.Errorf("the Elixir worker does not compile with %s: %w\n%s", found, cmp.Or(context.Cause(ctx), err), strings.TrimSpace(string(output)))
	}
	return nil
}
