package action

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// The runner's temporary directory, and a folder in it, as a container sees them. Older runners mount only the second.
const (
	containerTemp = "/github/runner_temp"
	containerHome = "/github/home"
)

// saveReport writes the JSON report, and returns its path as the job's later steps see it.
func (s *step) saveReport(content []byte) (string, error) {
	path := s.inputs.report
	if path == "" {
		// The name is new each time, as a job may run the Action more than once.
		path = filepath.Join(temporaryDirectory(), "kalku-"+strings.ToLower(rand.Text()[:8])+".json")
	}
	if err := create(s.inWorkspace(path), content); err != nil {
		return "", err
	}
	return onHost(path), nil
}

func temporaryDirectory() string {
	for _, dir := range []string{os.Getenv("RUNNER_TEMP"), containerHome} {
		if _, err := os.Stat(dir); err == nil {
			return dir
		}
	}
	return os.TempDir()
}

// onHost undoes the runner's rewriting of paths, which it does for inputs but not for outputs.
// Its temporary directory is _temp, beside the folder that RUNNER_WORKSPACE names.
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
	return handOver(path)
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
	return handOver(dir)
}

// handOver gives what root made to the owner of its folder, or the runner could not clean it up.
func handOver(path string) error {
	parent, err := os.Stat(filepath.Dir(path))
	if err != nil || os.Geteuid() != 0 {
		return err
	}
	uid, gid := ownerOf(parent)
	return os.Lchown(path, int(uid), int(gid))
}
