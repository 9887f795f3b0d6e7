//go:build linux

package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// nobody is the user that runs the sandbox when kalku is root, since file modes and the process limit do not bind root.
const nobody = 65534

// Space is the folders of one run: a checkout, a temporary directory, and a home that later runs
// under the same name get again.
type Space struct {
	// Checkout is an empty folder for the caller to fill, and Root is where the code sees it.
	Checkout, Root string
	// Program is where the code sees this program.
	Program string

	sandbox    *Sandbox
	dir, home  string
	registries registries
}

// Open makes a space. home names its home, and folder its checkout; neither holds a slash.
func (s *Sandbox) Open(home, folder string) (*Space, error) {
	dir, err := os.MkdirTemp(s.path("runs"), "")
	if err != nil {
		return nil, err
	}
	p := &Space{
		Checkout: filepath.Join(dir, "work", folder), Root: filepath.Join("/work", folder), Program: programInside,
		sandbox: s, dir: dir, home: s.path("homes", home), registries: registries{entries: s.policy.Registries},
	}
	if s.policy.Off {
		p.Root, p.Program = p.Checkout, s.path("kalku")
	}
	if err := errors.Join(os.MkdirAll(p.Checkout, 0o700), os.Mkdir(p.temp(), 0o700), s.chownToUser(dir), p.makeHome()); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

// Close removes all but the home.
func (p *Space) Close() error { return remove(p.dir) }

// Refused names some of the hosts that the space's commands asked for and the proxy refused.
func (p *Space) Refused() []string { return p.registries.refusedHosts() }

func (p *Space) temp() string { return filepath.Join(p.dir, "tmp") }

func (p *Space) makeHome() error {
	if err := os.Chtimes(p.home, time.Time{}, time.Now()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	draft := filepath.Join(p.dir, "home")
	if err := os.Mkdir(draft, 0o700); err != nil {
		return err
	}
	if template := p.sandbox.policy.HomeTemplate; template != "" {
		if err := os.CopyFS(draft, os.DirFS(template)); err != nil {
			return err
		}
	}
	if err := p.sandbox.chownToUser(draft); err != nil {
		return err
	}
	if err := os.Rename(draft, p.home); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

func (s *Sandbox) changesUser() bool { return !s.policy.Off && os.Geteuid() == 0 }

// chownToUser gives files to the sandbox's user. No untrusted code may have touched them yet.
func (s *Sandbox) chownToUser(dir string) error {
	if !s.changesUser() {
		return nil
	}
	return filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		return errors.Join(err, os.Lchown(path, nobody, nobody))
	})
}

// remove also takes folders that were made read-only, as some package caches are.
func remove(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = os.Chmod(dir, 0o700)
	walkInside(dir, func(root *os.Root, path string, entry fs.DirEntry) {
		if entry.IsDir() {
			_ = root.Chmod(path, 0o700)
		}
	})
	return os.RemoveAll(dir)
}

// walkInside visits what it can read of a folder. No link leads it out, even one swapped in meanwhile.
func walkInside(dir string, visit func(root *os.Root, path string, entry fs.DirEntry)) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return
	}
	defer root.Close()
	_ = fs.WalkDir(foldersOnly{root}, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil {
			visit(root, path, entry)
		}
		return nil
	})
}

// foldersOnly is a file system that opens only folders. Opening a named pipe that has taken a folder's place would never return.
type foldersOnly struct{ root *os.Root }

func (f foldersOnly) Open(name string) (fs.File, error) {
	return f.root.OpenFile(name, os.O_RDONLY|syscall.O_DIRECTORY, 0)
}
