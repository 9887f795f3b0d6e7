package cache

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// Reading more than this of what lies outside a repository would cost more than a cache saves.
const (
	maxOutsideFiles = 200_000
	maxOutsideBytes = 8 << 30
)

// settleTime is how old a file's last change must be before its stamp is trusted. A second change could share its clock tick.
const settleTime = 2 * time.Second

// ErrTooLarge is wrapped by the error for folders that hold too much to be read.
var ErrTooLarge = fmt.Errorf("more than %d files or %d GiB", maxOutsideFiles, maxOutsideBytes>>30)

// hashedFile is a file's content at a stamp.
type hashedFile struct {
	Stamp   Stamp
	Content Key
}

// Folders returns a key of all that is in or at these paths, links followed, but for the folders that skip accepts.
// It keeps the files' keys in memo, and reads only those whose stamps have changed since.
func Folders(ctx context.Context, paths []string, skip func(dir string) bool, memo Store) (Key, error) {
	if len(paths) == 0 {
		return Key{}, nil
	}
	list := lister{skip: skip, visited: map[string]bool{}}
	for _, path := range paths {
		if err := list.add(ctx, path); err != nil {
			return Key{}, fmt.Errorf("%s: %w", path, err)
		}
	}

	memoKey := KeyOf("folders", paths)
	known, _ := Load[map[string]hashedFile](memo, memoKey)
	contents, stale := make([]Key, len(list.files)), false
	var reading errgroup.Group
	reading.SetLimit(runtime.GOMAXPROCS(0))
	for i, file := range list.files {
		if saved, ok := known[file]; ok && saved.Stamp == list.stamps[i] {
			contents[i] = saved.Content
			continue
		}
		stale = true
		reading.Go(func() error {
			// What cannot be read is the same to the tests whatever it holds.
			contents[i], _ = File(file)
			return context.Cause(ctx)
		})
	}
	if err := reading.Wait(); err != nil {
		return Key{}, err
	}

	sum := sha256.New()
	settled, old := map[string]hashedFile{}, time.Now().Add(-settleTime).UnixNano()
	for i, file := range list.files {
		fmt.Fprintf(sum, "%s\x00%s", file, contents[i][:])
		if stale && list.stamps[i].Changed < old {
			settled[file] = hashedFile{list.stamps[i], contents[i]}
		}
	}
	if stale {
		// Without the memo the next run only reads more.
		_ = memo.Save(memoKey, settled)
	}
	return Key(sum.Sum(nil)), nil
}

// lister gathers regular files, in an order that depends on their names alone.
type lister struct {
	skip    func(dir string) bool
	visited map[string]bool
	files   []string
	stamps  []Stamp
	bytes   int64
}

func (l *lister) add(ctx context.Context, path string) error {
	stamp, err := StampOf(path)
	switch kind := stamp.Mode & unix.S_IFMT; {
	case err != nil:
		return nil //nolint:nilerr // A path that is missing counts as that.
	case kind == unix.S_IFREG:
		l.files, l.stamps, l.bytes = append(l.files, path), append(l.stamps, stamp), l.bytes+stamp.Size
		if len(l.files) > maxOutsideFiles || l.bytes > maxOutsideBytes {
			return ErrTooLarge
		}
		return nil
	case kind != unix.S_IFDIR:
		return nil
	}
	resolved, _ := filepath.EvalSymlinks(path)
	if l.visited[resolved] {
		return nil
	}
	l.visited[resolved] = true
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		if inner := filepath.Join(path, entry.Name()); !entry.IsDir() || (entry.Name() != ".git" && !l.skip(inner)) {
			if err := l.add(ctx, inner); err != nil {
				return err
			}
		}
	}
	return context.Cause(ctx)
}
