//go:build linux

package store

import (
	"context"
	"database/sql"
	"net/url"
	"os"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	_ "modernc.org/sqlite" // Registers the driver.
)

func openSQLite(ctx context.Context, s *Store, path string, jobs *river.Config) error {
	// SQLite would make it readable by all, and gives its journal the same mode.
	file, err := os.OpenFile(path, os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if err := file.Close(); err != nil {
		return err
	}
	source := url.URL{Scheme: "file", Path: path, RawQuery: "_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_pragma=busy_timeout(10000)"}
	if s.db, err = sql.Open("sqlite", source.String()); err != nil {
		return err
	}
	s.closers = append(s.closers, func() { _ = s.db.Close() })
	// SQLite has one writer; callers queue here instead of failing there.
	s.db.SetMaxOpenConns(1)
	return attach(ctx, s, riversqlite.New(s.db), jobs)
}
