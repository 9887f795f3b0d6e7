//go:build linux

package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/kalku/action/internal/timeouts"
)

// HomeNamed returns a home whose name has this prefix, or "".
func (s *Sandbox) HomeNamed(prefix string) string {
	homes, _ := os.ReadDir(s.path("homes"))
	for _, home := range homes {
		if strings.HasPrefix(home.Name(), prefix) {
			return home.Name()
		}
	}
	return ""
}

// Lend makes a home that does not exist yet as a copy of the shared one with this prefix, if there is one.
func (s *Sandbox) Lend(ctx context.Context, prefix, home string) error {
	s.homes.RLock()
	defer s.homes.RUnlock()
	shared := s.HomeNamed(prefix)
	if _, err := os.Stat(s.path("homes", home)); err == nil || shared == "" {
		return nil
	}
	drafts, err := os.MkdirTemp(s.path("runs"), "")
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, timeouts.FileCommand)
	defer cancel()
	draft := filepath.Join(drafts, "home")
	// This follows no link, and keeps the times that build tools go by.
	if complaint, err := exec.CommandContext(ctx, "cp", "--archive", "--reflink=auto", s.path("homes", shared), draft).CombinedOutput(); err != nil {
		return errors.Join(fmt.Errorf("cp: %w: %.500s", err, complaint), remove(drafts))
	}
	return errors.Join(os.Chtimes(s.path("homes", shared), time.Time{}, time.Now()), os.Rename(draft, s.path("homes", home)), remove(drafts))
}

// Share makes a home, which no space has open, the one that Lend copies. It then has the name prefix + suffix.
// One that would take more than half of a run's disk starts anew, since every copy counts against that limit.
func (s *Sandbox) Share(home, prefix, suffix string) error {
	if _, err := os.Stat(s.path("homes", home)); err != nil || diskUse(s.path("homes", home)) > int64(s.policy.DiskMB)<<20/2 {
		if err := s.Forget(home); err != nil {
			return err
		}
		fresh, err := s.Open(home, home)
		if err != nil {
			return err
		}
		defer fresh.Close()
	}
	s.homes.Lock()
	defer s.homes.Unlock()
	if old := s.HomeNamed(prefix); old != "" {
		if err := remove(s.path("homes", old)); err != nil {
			return err
		}
	}
	return os.Rename(s.path("homes", home), s.path("homes", prefix+suffix))
}

// Forget removes a home.
func (s *Sandbox) Forget(home string) error {
	s.homes.Lock()
	defer s.homes.Unlock()
	return remove(s.path("homes", home))
}

// ForgetIdle removes the homes that have not been opened or lent for so long.
func (s *Sandbox) ForgetIdle(idle time.Duration) error {
	homes, err := os.ReadDir(s.path("homes"))
	for _, home := range homes {
		if info, statErr := home.Info(); statErr == nil && time.Since(info.ModTime()) > idle {
			err = errors.Join(err, s.Forget(home.Name()))
		}
	}
	return err
}
