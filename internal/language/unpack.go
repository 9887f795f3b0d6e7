package language

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
)

// PrebuiltEnv names a read-only directory of workers that are already built, laid out
// like the cache directory. The images set it.
const PrebuiltEnv = "KALKU_WORKERS_DIR"

// Unpack returns a directory that holds a worker's embedded source, after build (which may
// be nil) has run in it. That happens once for each source and variant, such as a
// toolchain's version, and again if the directory is damaged. The directory is moved after
// build, so keep its path out of the output.
func Unpack(cache string, source fs.FS, variant string, build func(dir string) error) (string, error) {
	name, err := contentName(source, variant)
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, name)
	if isIntact(dir) {
		return dir, nil
	}
	if prebuilt := os.Getenv(PrebuiltEnv); prebuilt != "" {
		if place := filepath.Join(prebuilt, filepath.Base(cache), name); isDir(place) {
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
	if err := writeChecksums(draft); err != nil {
		return "", err
	}
	if isDir(dir) && !isIntact(dir) {
		// Another run may have moved it first; any other failure shows in the next rename.
		_ = os.Rename(dir, filepath.Join(staging, "damaged"))
	}
	// Losing the race to another run leaves the same files in place.
	if err := os.Rename(draft, dir); err != nil && !isIntact(dir) {
		return "", err
	}
	return dir, nil
}

// checksumsFile lists the files of an unpacked worker. A power cut or a cache cleaner can leave some empty or missing.
const checksumsFile = ".checksums"

func writeChecksums(dir string) error {
	sums := map[string]uint32{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(file string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(filepath.Join(dir, file))
		sums[file] = crc32.ChecksumIEEE(content)
		return err
	})
	if err != nil {
		return err
	}
	list, err := json.Marshal(sums)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, checksumsFile), list, 0o644)
}

func isIntact(dir string) bool {
	var sums map[string]uint32
	if list, err := os.ReadFile(filepath.Join(dir, checksumsFile)); err != nil || json.Unmarshal(list, &sums) != nil {
		return false
	}
	for file, sum := range sums {
		if content, err := os.ReadFile(filepath.Join(dir, file)); err != nil || crc32.ChecksumIEEE(content) != sum {
			return false
		}
	}
	return true
}

func contentName(source fs.FS, variant string) (string, error) {
	sum := sha256.New()
	// With the file's name in the digest, no folder is taken for damaged because an older kalku wrote it.
	sum.Write([]byte(checksumsFile + variant))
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
