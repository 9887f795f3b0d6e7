package cache

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// File returns the key of a file's content.
func File(path string) (Key, error) {
	file, err := os.Open(path)
	if err != nil {
		return Key{}, err
	}
	defer file.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	return Key(sum.Sum(nil)), err
}

// Tree describes everything under root by its relative path, but for the folders that skip accepts.
func Tree(ctx context.Context, root string, skip func(dir string) bool) (map[string]string, error) {
	entries := map[string]string{}
	return entries, fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case !entry.IsDir():
			entries[name], err = describe(root, name)
			return err
		case skip(name):
			return fs.SkipDir
		}
		entries[name] = "folder"
		return context.Cause(ctx)
	})
}

// describe gives a link to a file that file's content too, since it may lie outside the tree.
func describe(root, name string) (string, error) {
	path := filepath.Join(root, name)
	target, _ := os.Readlink(path)
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return target, nil //nolint:nilerr // A link may dangle.
	}
	content, err := File(path)
	return fmt.Sprintf("%t %x %s", info.Mode()&0o100 != 0, content, target), err
}
