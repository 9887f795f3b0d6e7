package language

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// PrebuiltEnv names a read-only directory of workers that are already built, laid out
// like the cache directory. The images set it.
const PrebuiltEnv = "KALKU_WORKERS_DIR"

// Unpack returns a directory that holds a worker's embedded source, after build (which may
// be nil) has run in it. That happens once for each source and variant, such as a
// toolchain's version. The directory is moved after build, so keep its path out of the output.
func Unpack(cache string, source fs.FS, variant string, build func(dir string) error) (string, error) {
	name, err := contentName(source, variant)
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, name)
	places := []string{dir}
	if prebuilt := os.Getenv(PrebuiltEnv); prebuilt != "" {
		places = append(places, filepath.Join(prebuilt, filepath.Base(cache), name))
	}
	for _, place := range places {
		if isDir(place) {
			return place, nil
		}
	}

	if err := os.MkdirAll(cache, 0o755); err != nil {
		return "", err
	}
	staging, err := os.MkdirTemp(cache, "unpacking-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(staging)
	draft := filepath.Join(staging, name)
	if err := os.CopyFS(draft, source); err != nil {
		return "", err
	}
	if build != nil {
		if err := build(draft); err != nil {
			return "", err
		}
	}
	// Losing the race to another run leaves the same files in place.
	if err := os.Rename(draft, dir); err != nil && !isDir(dir) {
		return "", err
	}
	return dir, nil
}

func contentName(source fs.FS, variant string) (string, error) {
	sum := sha256.New()
	sum.Write([]byte(variant))
	err := fs.WalkDir(source, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(source, path)
		fmt.Fprintf(sum, "\x00%s\x00%d\x00%s", path, len(content), content)
		return err
	})
	return fmt.Sprintf("worker-%x", sum.Sum(nil)[:8]), err
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
