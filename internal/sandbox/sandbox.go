//go:build linux

// Package sandbox runs untrusted code under bubblewrap: with nothing in sight but the system's
// programs and its own folders, with no network but a proxy to named hosts, and within limits.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/kalku/action/internal/language"
	"github.com/kalku/action/internal/timeouts"
)

// Policy is what every sandbox may do.
type Policy struct {
	// Off runs the code as an ordinary child, with its own folders and environment and nothing more.
	Off bool
	// Toolchains say which more variables and paths the code gets, and how its tools use the proxy or stay offline.
	Toolchains []language.Toolchain
	// Read names folders that are visible, read-only, besides the system's programs.
	Read []string
	// Secrets are paths that must not be visible. New fails if one would be.
	Secrets []string
	// Env holds NAME=value pairs.
	Env []string
	// Registries are the hosts, with :port unless that is 443, that an online command may reach.
	// The prefixes git+ and redirect+ open a host only for fetching with git, or as the target of a redirect.
	Registries []string
	// HomeTemplate, if set, is copied to make each new home.
	HomeTemplate string

	MemoryMB, DiskMB, Processes int
}

// Sandbox makes spaces for code to run in, all under one folder.
type Sandbox struct {
	policy Policy
	dir    string
	bwrap  string
	// homes keeps a home from being removed while it is copied.
	homes sync.RWMutex
}

// New sets dir up, and checks that a sandbox can start. Only one process may use a dir.
func New(ctx context.Context, dir string, policy Policy) (*Sandbox, error) {
	s := &Sandbox{policy: policy, dir: dir}
	if err := s.prepareDir(); err != nil {
		return nil, err
	}
	if policy.Off {
		return s, nil
	}
	var err error
	if s.bwrap, err = exec.LookPath("bwrap"); err != nil {
		return nil, errors.New("bubblewrap (bwrap) is not installed, or not on PATH")
	}
	for _, secret := range append([]string{dir}, policy.Secrets...) {
		if shown := s.exposedBy(secret); shown != "" {
			return nil, fmt.Errorf("the sandbox could read %s, which lies in %s; move it elsewhere", secret, shown)
		}
	}
	return s, s.probe(ctx)
}

// prepareDir clears what a crash left, and writes the files that every sandbox gets.
func (s *Sandbox) prepareDir() error {
	if err := remove(s.path("runs")); err != nil {
		return err
	}
	for _, dir := range []string{s.dir, s.path("runs"), s.path("homes")} {
		// When the sandbox has a user of its own, that user must pass through.
		if err := errors.Join(os.MkdirAll(dir, 0o711), os.Chmod(dir, 0o711)); err != nil {
			return err
		}
	}
	for name, content := range etcFiles {
		if err := writeFile(s.path(name), strings.NewReader(content), 0o644); err != nil {
			return err
		}
	}
	// A copy stays the same program through an upgrade, and lies where the sandbox's user can reach it.
	self, err := os.Open("/proc/self/exe")
	if err != nil {
		return err
	}
	defer self.Close()
	return writeFile(s.path("kalku"), self, 0o755)
}

func writeFile(path string, content io.Reader, mode os.FileMode) error {
	_ = os.Remove(path) // A program that is still running cannot be written over.
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Chmod(mode), file.Close())
}

func (s *Sandbox) path(names ...string) string {
	return filepath.Join(append([]string{s.dir}, names...)...)
}

// exposedBy returns the visible folder that holds path, or "".
func (s *Sandbox) exposedBy(path string) string {
	for _, shown := range s.policy.readable() {
		if below, err := filepath.Rel(resolved(shown), resolved(path)); err == nil && filepath.IsLocal(below) {
			return shown
		}
	}
	return ""
}

func resolved(path string) string {
	path, _ = filepath.Abs(path)
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

func (s *Sandbox) probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, timeouts.SandboxProbe)
	defer cancel()
	const name = "probe"
	space, err := s.Open(name, name)
	if err != nil {
		return err
	}
	if err := errors.Join(space.Execute(ctx, Offline, "git", "--version"), space.Close(), s.Forget(name)); err != nil {
		return fmt.Errorf("bubblewrap cannot start a sandbox; it needs version 0.8, unprivileged user namespaces, "+
			"and, under root, folders that the user nobody can reach. Ubuntu 24.04 and later allow those namespaces only after "+
			"sysctl kernel.apparmor_restrict_unprivileged_userns=0: %w", err)
	}
	return nil
}
