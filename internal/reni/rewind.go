package reni

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
)

// File is content to put in place of the checkout's.
type File struct {
	Content []byte
	Mode    fs.FileMode
}

// Rewind makes the list and the copies those of another version, which lacks some paths and has these files.
func (o *Origin) Rewind(lacks []string, has map[string]File) {
	o.lacks, o.has = slices.Sorted(slices.Values(lacks)), has
	o.Files = slices.DeleteFunc(o.Files, func(file string) bool {
		_, gone := slices.BinarySearch(o.lacks, file)
		return gone
	})
	o.Files = slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(o.Files, maps.Keys(has)))))
}

// rewind stays inside the tree, whatever links the checkout has where the other version had folders.
func (o *Origin) rewind(tree string) error {
	root, err := os.OpenRoot(tree)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, file := range o.lacks {
		err = errors.Join(err, root.RemoveAll(file))
		// Folders that this empties go too; the first that does not ends it.
		for dir := path.Dir(file); dir != "." && root.Remove(dir) == nil; {
			dir = path.Dir(dir)
		}
	}
	for file, earlier := range o.has {
		err = errors.Join(err, root.RemoveAll(file), root.MkdirAll(path.Dir(file), 0o755), root.WriteFile(file, earlier.Content, earlier.Mode))
	}
	return err
}
