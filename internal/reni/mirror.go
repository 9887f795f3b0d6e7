package reni

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/kalku/action/internal/cache"
	"github.com/kalku/action/internal/sparse"
)

// mirror makes one tree equal to another, touching only what differs.
type mirror struct {
	from, to string
	// skip, if set, leaves out entries of from, named by their relative path.
	skip func(path string, entry fs.DirEntry) bool
	// synced, if set, is when the trees were last equal. A file changed since is copied even if its size and time agree.
	synced int64
	// outside is set when from is the user's checkout, and collects where its links lead out of it.
	outside *[]string
}

func (m mirror) run(ctx context.Context) error {
	if err := os.MkdirAll(filepath.Dir(m.to), 0o700); err != nil {
		return err
	}
	return m.entry(ctx, ".")
}

func (m mirror) entry(ctx context.Context, path string) error {
	from, to := filepath.Join(m.from, path), filepath.Join(m.to, path)
	want, err := os.Lstat(from)
	if err != nil {
		return unlessOutOfReach(err)
	}
	have, _ := os.Lstat(to)
	switch {
	case want.IsDir():
		// Never read-only, or its files could not be put back.
		mode := want.Mode() | 0o700
		if have == nil || !have.IsDir() {
			err = errors.Join(remove(to), os.Mkdir(to, mode), os.Chmod(to, mode))
		} else if have.Mode() != mode {
			err = os.Chmod(to, mode)
		}
		if err != nil {
			return err
		}
		return m.folder(ctx, path)
	case want.Mode()&fs.ModeSymlink != 0:
		return m.link(from, to)
	case !want.Mode().IsRegular():
		return nil
	case have != nil && have.Mode() == want.Mode() && have.Size() == want.Size() && have.ModTime().Equal(want.ModTime()) && !m.changedSinceSync(to):
		return nil
	}
	return copyFile(from, to, want)
}

func (m mirror) changedSinceSync(path string) bool {
	if m.synced == 0 {
		return false
	}
	stamp, err := cache.StampOf(path)
	return err != nil || stamp.Changed > m.synced
}

func (m mirror) folder(ctx context.Context, path string) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	present, err := os.ReadDir(filepath.Join(m.to, path))
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(filepath.Join(m.from, path))
	if err != nil {
		return unlessOutOfReach(err)
	}
	wanted := make(map[string]bool, len(entries))
	for _, entry := range entries {
		below := filepath.Join(path, entry.Name())
		if m.skip != nil && m.skip(below, entry) {
			continue
		}
		wanted[entry.Name()] = true
		if err := m.entry(ctx, below); err != nil {
			return err
		}
	}
	for _, entry := range present {
		if !wanted[entry.Name()] {
			if err := remove(filepath.Join(m.to, path, entry.Name())); err != nil {
				return err
			}
		}
	}
	return nil
}

func copyFile(from, to string, info fs.FileInfo) error {
	source, err := os.Open(from)
	if err != nil {
		return unlessOutOfReach(err)
	}
	defer source.Close()
	if err := remove(to); err != nil {
		return err
	}
	copied, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	err = sparse.EachPart(source, func(offset int64, data io.Reader) error {
		_, seekErr := copied.Seek(offset, io.SeekStart)
		_, err := io.Copy(copied, data)
		return errors.Join(seekErr, err)
	})
	return errors.Join(err, copied.Truncate(info.Size()), copied.Chmod(info.Mode()), copied.Close(), os.Chtimes(to, info.ModTime(), info.ModTime()))
}

// unlessOutOfReach forgives a source that is gone or unreadable: tests could not have read it either.
func unlessOutOfReach(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return nil
	}
	return err
}
