// Package lastrun keeps the latest report of each checkout in the cache, so that the id of a wekufe leads straight to its file.
// It is only a short cut: without it, the id is searched for.
package lastrun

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

func pathOf(request engine.Request) (string, error) {
	cache, err := request.CacheRoot()
	sum := sha256.Sum256([]byte(request.Root))
	return filepath.Join(cache, "last-run", fmt.Sprintf("%x.json", sum[:8])), err
}

// Save replaces the last run of the request's checkout.
func Save(request engine.Request, r *report.Report) error {
	path, err := pathOf(request)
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

// forgetOldRuns keeps the runs of deleted checkouts from filling the cache. A file that cannot be removed does no harm.
func forgetOldRuns(dir string) {
	const maxAge = 14 * 24 * time.Hour
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > maxAge {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}

// Load returns the last run of the request's checkout, or an empty report if there is none or it is damaged.
func Load(request engine.Request) *report.Report {
	path, err := pathOf(request)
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
