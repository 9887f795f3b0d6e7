//go:build linux

// Package store is the bot's database: River's jobs, a few named values, and locks that end with
// the process that holds them. It is SQLite for one process, or PostgreSQL for many.
package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/rivermigrate"
	"github.com/riverqueue/river/rivertype"

	"github.com/kalku/action/internal/timeouts"
)

// Queue is the part of River's client that does not depend on the database.
type Queue interface {
	Start(context.Context) error
	StopAndCancel(context.Context) error
	Stopped() <-chan struct{}
	InsertMany(context.Context, []river.InsertManyParams) ([]*rivertype.JobInsertResult, error)
	JobList(context.Context, *river.JobListParams) (*river.JobListResult, error)
}

// Store is one process's connection to the database.
type Store struct {
	Queue Queue
	Locks Locks

	db      *sql.DB
	closers []func()
	batcher batcher
}

// Open connects to PostgreSQL at url, or with no url opens SQLite at path, and brings the schema up to date.
// With SQLite the caller sees to it that no other process has the file.
func Open(ctx context.Context, url, path string, jobs river.Config) (*Store, error) {
	ctx, cancel := context.WithTimeout(ctx, timeouts.DatabaseOpen)
	defer cancel()
	s := &Store{Locks: Locks{held: map[string]bool{}}}
	jobs.ID = rand.Text()
	jobs.Hooks = append(jobs.Hooks, jobVersions(jobMigrations, jobs.Logger)...)
	open, where := openSQLite, path
	if url != "" {
		open, where = openPostgres, url
	}
	if err := open(ctx, s, where, &jobs); err != nil {
		s.Close()
		return nil, fmt.Errorf("cannot open the database: %w", err)
	}
	return s, nil
}

func attach[Tx any](ctx context.Context, s *Store, driver riverdriver.Driver[Tx], jobs *river.Config) error {
	// Never unlocked: it tells the others that this process lives.
	if _, err := s.Locks.Lock(ctx, processLock(jobs.ID)); err != nil {
		return err
	}
	unlock, err := s.Locks.Lock(ctx, "schema")
	if err != nil {
		return err
	}
	defer unlock()
	// The bot's own version is checked first, so that a newer kalku's database is not written to.
	if err := migrate(ctx, s.db, tableMigrations); err != nil {
		return err
	}
	migrator, err := rivermigrate.New(driver, &rivermigrate.Config{Logger: jobs.Logger})
	if err != nil {
		return err
	}
	if _, err := migrator.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return err
	}
	s.Queue, err = river.NewClient(driver, jobs)
	s.batcher.queue = s.Queue
	return err
}

// Close lets go of every lock. Stop the queue first.
func (s *Store) Close() {
	for _, closer := range s.closers {
		defer closer()
	}
}

// Ping reports whether the database answers.
func (s *Store) Ping(ctx context.Context) error { return s.db.PingContext(ctx) }

// Get decodes the named value, and leaves value as it is if there is none.
func (s *Store) Get(ctx context.Context, name string, value any) error {
	ctx, cancel := context.WithTimeout(ctx, timeouts.DatabaseQuery)
	defer cancel()
	var encoded []byte
	err := s.db.QueryRowContext(ctx, `SELECT value FROM kalku_state WHERE name = $1`, name).Scan(&encoded)
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	if err != nil {
		return err
	}
	return json.Unmarshal(encoded, value)
}

// Put keeps a value as JSON.
func (s *Store) Put(ctx context.Context, name string, value any) error {
	ctx, cancel := context.WithTimeout(ctx, timeouts.DatabaseQuery)
	defer cancel()
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	_, err = s.db.ExecContext(ctx,
		`INSERT INTO kalku_state (name, value) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = excluded.value`, name, string(encoded))
	return err
}

// Delete removes a value, if it is there.
func (s *Store) Delete(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, timeouts.DatabaseQuery)
	defer cancel()
	_, err := s.db.ExecContext(ctx, `DELETE FROM kalku_state WHERE name = $1`, name)
	return err
}
