package action

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/kalku/action/internal/git"
)

// The runner's temporary directory, and a folder in it, as a container sees them. Older runners mount only the second.
const (
	containerTemp = "/github/runner_temp"
	containerHome = "/github/home"
)

// checkReportPath refuses a path where the report would replace a tracked file, or land among git's own.
func checkReportPath(ctx context.Context, path string) error {
	// create follows links in the folders, and makes the folders that are missing.
	dir, rest := filepath.Dir(path), filepath.Base(path)
	for !exists(dir) {
		dir, rest = filepath.Dir(dir), filepath.Join(filepath.Base(dir), rest)
	}
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return err
	}
	target, err := filepath.Abs(filepath.Join(dir, rest))
	switch {
	case err != nil:
		return err
	case git.Owns(target):
		return errors.New("it is inside a .git folder")
	case !exists(filepath.Dir(target)):
		return nil
	}
	tracked, err := git.Tracks(ctx, target)
	if tracked {
		return errors.New("git tracks it")
	}
	return err
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// newReportPath is new each time, as a job may run the Action more than once.
func newReportPath() string {
	return filepath.Join(temporaryDirectory(), "kalku-"+strings.ToLower(rand.Text()[:8])+".json")
}

func temporaryDirectory() string {
	for _, dir := range []string{os.Getenv("RUNNER_TEMP"), containerHome} {
		if _, err := os.Stat(dir); err == nil {
			return dir
		}
	}
	return os.TempDir()
}

// onHost turns a path in the container into the one that later steps see. The runner translates the paths in
// inputs but not those in outputs. Its temporary directory is _temp, beside the folder that RUNNER_WORKSPACE names.
func onHost(path string) string {
	if inWorkspace, ok := strings.CutPrefix(path, "/github/workspace/"); ok {
		return inWorkspace
	}
	pipeline := os.Getenv("RUNNER_WORKSPACE")
	for mount, folder := range map[string]string{containerTemp: "_temp", containerHome: "_temp/_github_home"} {
		if rest, ok := strings.CutPrefix(path, mount+"/"); ok && pipeline != "" {
			return filepath.Join(pipeline, "..", folder, rest)
		}
	}
	return path
}

// create replaces what is at path, never writing through a link that a pull request put there.
func create(path string, content []byte) error {
	if err := makeFolder(filepath.Dir(path)); err != nil {
		return err
	}
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.WriteFile(path, content, 0o644); err != nil {
		return err
	}
	return chownToParent(path)
}

func makeFolder(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := makeFolder(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	return chownToParent(dir)
}

// chownToParent gives what root made to the owner of its folder. Otherwise the runner could not remove it.
func chownToParent(path string) error {
	parent, err := os.Stat(filepath.Dir(path))
	if err != nil || os.Geteuid() != 0 {
		return err
	}
	uid, gid := ownerOf(parent)
	return os.Lchown(path, int(uid), int(gid))
}
