package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/kalku/action/internal/git"
	"github.com/kalku/action/internal/language"
)

// checkWritable refuses a path for a report if writing there would fail, or would destroy an input, source code or anything of git's.
func checkWritable(ctx context.Context, path string, inputs []string, languages []language.Language) error {
	existing, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if err := unix.Access(filepath.Dir(path), unix.W_OK); err != nil {
			return fmt.Errorf("cannot write in the folder %s: %w", filepath.Dir(path), err)
		}
	case err != nil:
		return err
	case existing.IsDir():
		return errors.New("it is a folder; name a file")
	case !existing.Mode().IsRegular():
		// A device or a pipe has no content to lose.
		return unix.Access(path, unix.W_OK)
	}
	target, err := followLinks(path)
	if err != nil {
		return err
	}
	if existing != nil {
		if err := checkReplaceable(target, existing, inputs, languages); err != nil {
			return err
		}
	}
	if git.Owns(target) {
		return errors.New("it is inside a .git folder; name another file")
	}
	tracked, err := git.Tracks(ctx, target)
	if tracked {
		return errors.New("git tracks it; name a file that is not in the repository")
	}
	return err
}

func checkReplaceable(path string, existing fs.FileInfo, inputs []string, languages []language.Language) error {
	isInput := func(input string) bool {
		info, err := os.Stat(input)
		return err == nil && os.SameFile(info, existing)
	}
	switch {
	case slices.ContainsFunc(inputs, isInput):
		return errors.New("it is also the input; name another file")
	case slices.ContainsFunc(languages, func(l language.Language) bool { return slices.Contains(l.Extensions, filepath.Ext(path)) }):
		return errors.New("it is a source file; name another file")
	case existing.Sys().(*syscall.Stat_t).Nlink > 1:
		return errors.New("it is a hard link, so another file would be overwritten with it; remove it, or name another file")
	}
	return unix.Access(path, unix.W_OK)
}

// followLinks returns the absolute path that a write to path would reach. Unlike filepath.EvalSymlinks, it also follows a link
// to a file that does not exist yet. The caller has ruled out a loop of links with os.Stat.
func followLinks(path string) (string, error) {
	if !filepath.IsAbs(path) {
		here, err := os.Getwd()
		if err != nil {
			return "", err
		}
		// Not filepath.Join, which would drop "link/.." without following the link.
		path = here + "/" + path
	}
	dir, name := filepath.Split(path)
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return "", err
	}
	target, err := os.Readlink(filepath.Join(dir, name))
	switch {
	case errors.Is(err, syscall.EINVAL), errors.Is(err, fs.ErrNotExist):
		// It is no link.
		return filepath.Join(dir, name), nil
	case err != nil:
		return "", err
	case filepath.IsAbs(target):
		return followLinks(target)
	default:
		return followLinks(dir + "/" + target)
	}
}
