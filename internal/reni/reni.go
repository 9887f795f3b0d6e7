// Package reni is the isolated workspace that tests run in: a clean copy of the
// repository, and a copy for each worker that is put back after every cast.
package reni

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// maxSlots is how many runs of one repository may share a temporary directory.
const maxSlots = 1000

// flock is replaced by a test, since no file system without locks is at hand.
var flock = syscall.Flock

// Reni is one run's workspace.
type Reni struct {
	dir  string
	name string
	// cleaner removes the directory if kalku is killed before Close.
	cleaner *exec.Cmd
	lock    *os.File
}

// Open claims a workspace for the repository at root. Its path depends on root alone unless
// another run holds it, because compilers key their caches by path.
func Open(root string) (*Reni, error) {
	temp, err := filepath.EvalSymlinks(os.TempDir())
	if err == nil {
		temp, err = filepath.Abs(temp)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the temporary directory: %w; set TMPDIR to a folder you can write to", err)
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %s", os.Getuid(), root))
	for slot := 1; slot <= maxSlots; slot++ {
		r := &Reni{dir: filepath.Join(temp, fmt.Sprintf("kalku-%x-%d", sum[:4], slot)), name: filepath.Base(root)}
		if err := os.Mkdir(r.dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, fmt.Errorf("cannot make a workspace: %w; set TMPDIR to a folder you can write to", err)
		}
		if claimed, err := r.claim(); err != nil {
			_ = os.Remove(r.dir)
			return nil, fmt.Errorf("cannot lock %s: %w; set TMPDIR to a folder on a local disk", r.dir, err)
		} else if !claimed {
			continue
		}
		if err := errors.Join(Empty(r.dir), r.startCleaner()); err != nil {
			return nil, errors.Join(fmt.Errorf("cannot use %s: %w; set TMPDIR to another folder", r.dir, err), r.Close())
		}
		return r, nil
	}
	return nil, fmt.Errorf("%d workspaces for this repository in %s are in use, or another user's; set TMPDIR to another folder", maxSlots, temp)
}

// claim locks the directory, if it is ours alone: anyone can guess its name. It fails where locks do not work.
func (r *Reni) claim() (bool, error) {
	lock, err := os.OpenFile(r.dir, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return false, nil //nolint:nilerr // It is another user's, or no folder.
	}
	if err = flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err == nil {
		// The last holder may have removed it just before letting go.
		held, _ := lock.Stat()
		named, err := os.Lstat(r.dir)
		if err == nil && os.SameFile(held, named) && int(named.Sys().(*syscall.Stat_t).Uid) == os.Getuid() {
			r.lock = lock
			return true, nil
		}
	}
	_ = lock.Close()
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return false, nil
	}
	return false, err
}

// startCleaner starts a process that waits for kalku's death. It shares the lock, so no
// other run takes the directory while it is being removed.
func (r *Reni) startCleaner() error {
	cleaner := exec.Command("/bin/sh", "-c", `read -r _; sleep 1; chmod -R u+rwx "$1"; rm -rf "$1"`, "kalku-cleaner", r.dir)
	cleaner.Dir = "/"
	cleaner.ExtraFiles = []*os.File{r.lock}
	cleaner.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := cleaner.StdinPipe(); err != nil {
		return err
	}
	if err := cleaner.Start(); err != nil {
		return err
	}
	r.cleaner = cleaner
	return nil
}

// Close removes the workspace.
func (r *Reni) Close() error {
	err := remove(r.dir)
	if r.cleaner != nil {
		_ = r.cleaner.Process.Kill()
		_ = r.cleaner.Wait()
	}
	return errors.Join(err, r.lock.Close())
}

// Folder returns an empty folder of the workspace, made anew.
func (r *Reni) Folder(name string) (string, error) {
	dir := filepath.Join(r.dir, name)
	if err := remove(dir); err != nil {
		return "", err
	}
	return dir, os.Mkdir(dir, 0o700)
}

// Lead copies the repository into worker 1's tree.
func (r *Reni) Lead(ctx context.Context, origin Origin) (*Tree, error) {
	tree := r.tree(1)
	var err error
	tree.OutsideLinks, err = origin.copyTo(ctx, tree.Path, r.dir)
	return tree, err
}

// Seal makes the lead's tree, as it is now, what all trees are copied from and put back to.
func (r *Reni) Seal(ctx context.Context, lead *Tree) error {
	if err := (mirror{from: lead.Path, to: lead.clean}).run(ctx); err != nil {
		return err
	}
	lead.watch()
	return nil
}

// Follower returns another worker's tree, equal to the sealed one. Close it when done.
func (r *Reni) Follower(ctx context.Context, worker int) (*Tree, error) {
	tree := r.tree(worker)
	_, err := tree.Restore(ctx)
	return tree, err
}

// Trees keep the repository's own name, which some builds and tests go by.
func (r *Reni) tree(worker int) *Tree {
	return &Tree{
		Path:  filepath.Join(r.dir, fmt.Sprint("tree", worker), r.name),
		clean: filepath.Join(r.dir, "clean", r.name),
	}
}

// Dirs returns the workspace's folder, and the part of it that trees are put back from.
func (r *Reni) Dirs() (all, sealed string) { return r.dir, filepath.Join(r.dir, "clean") }

// Empty leaves dir an empty folder of ours, whatever a test made of it.
func Empty(dir string) error {
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
		return errors.Join(remove(dir), os.Mkdir(dir, 0o700))
	} else if info.Mode().Perm() != 0o700 {
		_ = os.Chmod(dir, 0o700)
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		err = errors.Join(err, remove(filepath.Join(dir, entry.Name())))
	}
	return err
}

// remove also takes folders that a test or a package manager made read-only.
func remove(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	_ = filepath.WalkDir(path, func(below string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(below, 0o700)
		}
		return nil
	})
	return os.RemoveAll(path)
}
