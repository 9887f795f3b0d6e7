package reni

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/kalku/action/internal/cache"
)

// Stamps tell whether a checkout's files were written to, without reading them.
type Stamps map[string]stamp

type stamp struct {
	cache.Stamp
	regular bool
}

// Stamp notes every file that a copy of the checkout would get.
func (o *Origin) Stamp(ctx context.Context) (Stamps, error) {
	stamps := Stamps{}
	return stamps, fs.WalkDir(os.DirFS(o.Root), ".", func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return unlessOutOfReach(err)
		case file != "." && (entry.Name() == ".git" || !o.copies(file, entry, "")):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case !entry.IsDir():
			if now, err := cache.StampOf(filepath.Join(o.Root, file)); err == nil {
				stamps[file] = stamp{now, entry.Type().IsRegular()}
			}
		}
		return context.Cause(ctx)
	})
}

// EditedSince lists the regular files that were written to. It reports whether that is all that changed.
func (s Stamps) EditedSince(earlier Stamps) (edited []string, only bool) {
	for _, file := range slices.Sorted(maps.Keys(s)) {
		was, known := earlier[file]
		if s[file] == was {
			continue
		}
		if !known || was.Mode != s[file].Mode || !was.regular || !s[file].regular {
			return nil, false
		}
		edited = append(edited, file)
	}
	return edited, len(s) == len(earlier)
}

// TakeEdits copies edited files from the checkout at root into the lead's tree, and returns a folder with the ones they replace.
func (r *Reni) TakeEdits(ctx context.Context, lead *Tree, root string, edited []string) (before string, err error) {
	if before, err = r.Folder("before"); err != nil {
		return "", err
	}
	for _, file := range edited {
		old, path := filepath.Join(before, file), filepath.Join(lead.Path, file)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(old), 0o700), os.Rename(path, old),
			mirror{from: filepath.Join(root, file), to: path}.run(ctx),
			// Build tools must find it newer than what they made of the old one.
			os.Chtimes(path, time.Now(), time.Now()))
	}
	return before, err
}
