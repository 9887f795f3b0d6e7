// Package reni is the isolated workspace where wekufe live and die: a clean copy of the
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

// Reni is one run's workspace.
type Reni struct {
	dir  string
	name string
	// janitor removes the directory if kalku is killed before Close.
	janitor *exec.Cmd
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
	for slot := 1; ; slot++ {
		r := &Reni{dir: filepath.Join(temp, fmt.Sprintf("kalku-%x-%d", sum[:4], slot)), name: filepath.Base(root)}
		if err := os.Mkdir(r.dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, fmt.Errorf("cannot make a workspace: %w; set TMPDIR to a folder you can write to", err)
		}
		if !r.claim() {
			continue
		}
		if err := errors.Join(empty(r.dir), r.hireJanitor()); err != nil {
			return nil, errors.Join(err, r.Close())
		}
		return r, nil
	}
}

// claim locks the directory, if it is ours alone: anyone can guess its name.
func (r *Reni) claim() bool {
	lock, err := os.OpenFile(r.dir, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return false
	}
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err == nil {
		// The last holder may have removed it just before letting go.
		held, _ := lock.Stat()
		named, err := os.Lstat(r.dir)
		if err == nil && os.SameFile(held, named) && int(named.Sys().(*syscall.Stat_t).Uid) == os.Getuid() {
			r.lock = lock
			return true
		}
	}
	_ = lock.Close()
	return false
}

// hireJanitor starts a process that waits for kalku's death. It shares the lock, so no
// other run moves in while it sweeps.
func (r *Reni) hireJanitor() error {
	janitor := exec.Command("/bin/sh", "-c", `read -r _; sleep 1; chmod -R u+rwx "$1"; rm -rf "$1"`, "kalku-janitor", r.dir)
	janitor.Dir = "/"
	janitor.ExtraFiles = []*os.File{r.lock}
	janitor.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := janitor.StdinPipe(); err != nil {
		return err
	}
	if err := janitor.Start(); err != nil {
		return err
	}
	r.janitor = janitor
	return nil
}

// Close removes the workspace.
func (r *Reni) Close() error {
	err := remove(r.dir)
	if r.janitor != nil {
		_ = r.janitor.Process.Kill()
		_ = r.janitor.Wait()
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
	return tree, origin.copyTo(ctx, tree.Path, r.dir)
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

func empty(dir string) error {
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
