package cli

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/report/format"
)

// The last run of each checkout is kept in the cache, so that an id leads straight to its file.
// It is only a short cut: without it, the id is searched for.

func lastRunPath(request engine.Request) (string, error) {
	cache, err := request.CacheRoot()
	sum := sha256.Sum256([]byte(request.Root))
	return filepath.Join(cache, "last-run", fmt.Sprintf("%x.json", sum[:8])), err
}

func saveLastRun(request engine.Request, r *report.Report) error {
	path, err := lastRunPath(request)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	forgetOldRuns(filepath.Dir(path))
	draft, err := os.CreateTemp(filepath.Dir(path), "draft-")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if err := errors.Join(format.WriteJSON(draft, r), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}

// forgetOldRuns keeps checkouts that are long gone from filling the cache. What it cannot remove does no harm.
func forgetOldRuns(dir string) {
	const kept = 14 * 24 * time.Hour
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > kept {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}

// loadLastRun gives an empty report when there is none, or a damaged one.
func loadLastRun(request engine.Request) *report.Report {
	path, err := lastRunPath(request)
	if err != nil {
		return &report.Report{}
	}
	file, err := os.Open(path)
	if err != nil {
		return &report.Report{}
	}
	defer file.Close()
	if r, err := report.Read(file); err == nil {
		return r
	}
	return &report.Report{}
}
