package reni

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// maxSearched bounds the search of an outside folder for links back into the checkout.
const maxSearched = 20_000

// link copies a symbolic link so that nothing written through it reaches the tree that is being copied.
// A link into that tree leads into the copy, and any other leads where it did.
func (m mirror) link(from, to string) error {
	target, err := os.Readlink(from)
	if err != nil {
		return unlessOutOfReach(err)
	}
	absolute := target
	if !filepath.IsAbs(target) {
		absolute = filepath.Join(filepath.Dir(from), target)
	}
	inside, isInside := below(m.from, absolute)
	switch {
	case isInside && filepath.IsAbs(target):
		target = filepath.Join(m.to, inside)
	case isInside:
	case m.outside != nil:
		return (&outsideLink{mirror: m, root: resolve(m.from), replaced: map[string]string{}}).place(absolute, to)
	default:
		target = absolute
	}
	return symlink(target, to)
}

// outsideLink is a link of the checkout whose target, as written, lies outside it.
type outsideLink struct {
	mirror
	root string
	// replaced gives the folder in the copy that stands for an outside one.
	replaced map[string]string
	searched int
}

// place links to target. If the checkout can be reached from there, it makes a folder of links in its place.
func (l *outsideLink) place(target, to string) error {
	resolved := resolve(target)
	if inside, ok := below(l.root, resolved); ok {
		return symlink(filepath.Join(l.to, inside), to)
	}
	if folder, ok := l.replaced[resolved]; ok {
		return symlink(folder, to)
	}
	if !l.leadsBack(resolved) {
		*l.outside = append(*l.outside, resolved)
		return symlink(target, to)
	}
	l.replaced[resolved] = to
	entries, err := os.ReadDir(resolved)
	err = errors.Join(unlessOutOfReach(err), remove(to), os.Mkdir(to, 0o755))
	for _, entry := range entries {
		err = errors.Join(err, l.place(filepath.Join(resolved, entry.Name()), filepath.Join(to, entry.Name())))
	}
	return err
}

func (l *outsideLink) leadsBack(dir string) (found bool) {
	touches := func(path string) bool {
		_, inside := below(l.root, path)
		_, around := below(path, l.root)
		return inside || around
	}
	if touches(dir) {
		return true
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		found = err == nil && entry.Type()&fs.ModeSymlink != 0 && touches(resolve(path))
		if l.searched++; found || l.searched > maxSearched {
			return fs.SkipAll
		}
		return nil
	})
	return found
}

func symlink(target, at string) error {
	if present, _ := os.Readlink(at); present == target {
		return nil
	}
	return errors.Join(remove(at), os.Symlink(target, at))
}

func below(dir, path string) (relative string, ok bool) {
	relative, err := filepath.Rel(dir, path)
	return relative, err == nil && filepath.IsLocal(relative)
}

// resolve follows the links in a path whose end may not exist yet, as a write through them would.
func resolve(path string) string {
	const maxLinks = 40
	for range maxLinks {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			return resolved
		}
		if parent := filepath.Dir(path); parent != path {
			path = filepath.Join(resolve(parent), filepath.Base(path))
		}
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(path), target)
		}
		// A loop of links leads nowhere, and following its parents would never end.
		if _, err := os.Stat(target); errors.Is(err, syscall.ELOOP) {
			break
		}
		path = target
	}
	return path
}
