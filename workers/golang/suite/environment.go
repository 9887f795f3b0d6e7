package suite

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kalku/action/workers/golang/inject/shm"
	"github.com/kalku/action/workers/golang/project"
)

// environment returns the variables that a test binary gets on top of the worker's own.
func environment(toolchain project.Toolchain, binary Binary, record string) []string {
	env := []string{
		shm.Env + "=" + record,
		"PATH=" + searchPath(toolchain, os.Getenv("PATH")),
		// A program that a test builds gets the wekufe too.
		fmt.Sprintf(`GOFLAGS=%s "-overlay=%s"`, toolchain.Flags, binary.Overlay),
	}
	if toolchain.TempDir != "" {
		// t.TempDir prefers GOTMPDIR, but only TMPDIR is this worker's own and emptied after a cast.
		env = append(env, "GOTMPDIR="+os.TempDir())
	}
	return env
}

// searchPath puts the toolchain first, as go test does.
func searchPath(toolchain project.Toolchain, path string) string {
	return filepath.Join(toolchain.Root, "bin") + ":" + path
}

// redirectInstalls makes dir the place where go install writes, so that no program with a wekufe in it
// lands among the user's own. It returns the variables that say so. The user's other programs are linked in,
// for tests that look for a tool there.
func redirectInstalls(toolchain project.Toolchain, dir string, programs []string) ([]string, error) {
	ownBin := filepath.Join(dir, "bin")
	if err := os.MkdirAll(ownBin, 0o755); err != nil {
		return nil, err
	}
	usersBin, env := toolchain.Bin, []string{"GOBIN=" + ownBin}
	if roots := filepath.SplitList(toolchain.Path); usersBin == "" && len(roots) > 0 {
		// Tests look for the program in GOPATH/bin then, so GOPATH has to move.
		usersBin = filepath.Join(roots[0], "bin")
		env = []string{"GOPATH=" + strings.Join(append([]string{dir}, roots[1:]...), ":"), "GOMODCACHE=" + toolchain.Modules}
		if err := linkEntries(roots[0], dir, []string{"bin"}); err != nil {
			return nil, err
		}
	}
	folders := filepath.SplitList(os.Getenv("PATH"))
	if i := slices.IndexFunc(folders, func(folder string) bool { return filepath.Clean(folder) == filepath.Clean(usersBin) }); i >= 0 {
		env = append(env, "PATH="+searchPath(toolchain, strings.Join(slices.Insert(folders, i, ownBin), ":")))
	}
	// The go command may write through a link, so the repository's own programs get none.
	return env, linkEntries(usersBin, ownBin, programs)
}

func linkEntries(from, to string, except []string) error {
	entries, err := os.ReadDir(from)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
		return err
	}
	for _, entry := range entries {
		if !slices.Contains(except, entry.Name()) {
			if err := os.Symlink(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())); err != nil {
				return err
			}
		}
	}
	return nil
}
