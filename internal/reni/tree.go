package reni

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/kalku/action/internal/cache"
)

// Tree is one worker's copy of the repository.
type Tree struct {
	Path string
	// OutsideLinks, in the lead's tree, are the targets of the checkout's links that lie outside it.
	OutsideLinks []string
	// synced is the file system's own time when the tree was last as sealed.
	synced int64
	clean  string
	// watcher is nil where changes cannot be noticed; the whole tree is then compared.
	watcher *watcher
	folders map[string]fs.FileInfo
}

// Restore undoes what was written to the tree since it was sealed. It reports whether
// a folder had to be made anew, which leaves a process that held it with a stale one.
func (t *Tree) Restore(ctx context.Context) (remade bool, err error) {
	if t.watcher != nil && !t.watcher.changed() {
		return false, nil
	}
	return t.Renew(ctx)
}

// Renew is Restore for a tree that may be behind the last seal.
func (t *Tree) Renew(ctx context.Context) (remade bool, err error) {
	if err := (mirror{from: t.clean, to: t.Path, synced: t.synced}).run(ctx); err != nil {
		return false, err
	}
	return t.watch(), nil
}

// watch takes the tree as it stands for unchanged, and reports whether a folder is not the one it was.
func (t *Tree) watch() (remade bool) {
	if t.folders == nil {
		t.watcher = newWatcher()
	}
	folders := map[string]fs.FileInfo{}
	_ = filepath.WalkDir(t.Path, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return nil //nolint:nilerr // What cannot be read was not copied either.
		}
		folders[path], _ = entry.Info()
		if before, known := t.folders[path]; known && !os.SameFile(before, folders[path]) {
			remade = true
		}
		if t.watcher != nil && !t.watcher.add(path) {
			t.Close()
		}
		return nil
	})
	t.folders = folders
	_ = os.Chtimes(filepath.Dir(t.Path), time.Now(), time.Now())
	now, _ := cache.StampOf(filepath.Dir(t.Path))
	t.synced = now.Changed
	if t.watcher != nil {
		t.watcher.changed()
	}
	return remade
}

// Close stops watching the tree.
func (t *Tree) Close() {
	if t.watcher != nil {
		t.watcher.close()
		t.watcher = nil
	}
}
