package cache

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/kalku/action/internal/sparse"
)

// File returns the key of a file's content.
func File(path string) (Key, error) {
	file, err := os.Open(path)
	if err != nil {
		return Key{}, err
	}
	defer file.Close()
	sum := sha256.New()
	err = sparse.EachPart(file, func(offset int64, data io.Reader) error {
		length, err := io.Copy(sum, data)
		fmt.Fprint(sum, " ", offset, length)
		return err
	})
	size, _ := file.Seek(0, io.SeekEnd)
	fmt.Fprint(sum, " ", size)
	return Key(sum.Sum(nil)), err
}

// Folder is how Tree describes one.
const Folder = "folder"

// Tree describes everything under root by its relative path, but for the folders that skip accepts.
func Tree(ctx context.Context, root string, skip func(dir string) bool) (map[string]string, error) {
	entries := map[string]string{}
	return entries, fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case !entry.IsDir():
			entries[name], err = Describe(root, name)
			return err
		case skip(name):
			return fs.SkipDir
		}
		entries[name] = Folder
		return context.Cause(ctx)
	})
}

// Describe is one entry of Tree. A link to a file has that file's content too, since it may lie outside the tree.
func Describe(root, name string) (string, error) {
	path := filepath.Join(root, name)
	target, _ := os.Readlink(path)
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return target, nil //nolint:nilerr // A link may dangle.
	}
	content, err := File(path)
	return fmt.Sprintf("%t %x %s", info.Mode()&0o100 != 0, content, target), err
}

// Paths returns a key of what files hold, and of the names in folders. A path that is missing counts as that.
func Paths(paths []string) Key {
	var parts []any
	for _, path := range paths {
		var content Key
		entries, err := os.ReadDir(path)
		if err != nil {
			content, _ = File(path)
		} else {
			parts = append(parts, Folder)
		}
		parts = append(parts, content)
		for _, entry := range entries {
			parts = append(parts, entry.Name())
		}
	}
	return KeyOf(parts...)
}
