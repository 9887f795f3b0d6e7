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
	"sync"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/rivermigrate"
	"github.com/riverqueue/river/rivertype"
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

	db *sql.DB
	// session is nil for SQLite, where no other process can hold a lock.
	session *session
	closers []func()
	batcher batcher

	mu   sync.Mutex
	held map[string]bool
}

// Open connects to PostgreSQL at url, or with no url opens SQLite at path, and brings the schema up to date.
// With SQLite the caller sees to it that no other process has the file.
func Open(ctx context.Context, url, path string, jobs river.Config) (*Store, error) {
	s := &Store{held: map[string]bool{}}
	jobs.ID = rand.Text()
	open, where := s.openSQLite, path
	if url != "" {
		open, where = s.openPostgres, url
	}
	if err := open(ctx, where, &jobs); err != nil {
		s.Close()
		return nil, fmt.Errorf("cannot open the database: %w", err)
	}
	return s, nil
}

func attach[Tx any](ctx context.Context, s *Store, driver riverdriver.Driver[Tx], jobs *river.Config) error {
	// Never unlocked: it tells the others that this process lives.
	if _, err := s.Lock(ctx, processLock(jobs.ID)); err != nil {
		return err
	}
	unlock, err := s.Lock(ctx, "schema")
	if err != nil {
		return err
	}
	defer unlock()
	migrator, err := rivermigrate.New(driver, &rivermigrate.Config{Logger: jobs.Logger})
	if err != nil {
		return err
	}
	if _, err := migrator.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return err
	}
	if _, err := s.db.ExecContext(ctx, `CREATE TABLE IF NOT EXISTS kalku_state (name TEXT PRIMARY KEY, value TEXT NOT NULL)`); err != nil {
		return err
	}
	s.Queue, err = river.NewClient(driver, jobs)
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
	_, err := s.db.ExecContext(ctx, `DELETE FROM kalku_state WHERE name = $1`, name)
	return err
}

// Unfinished counts the jobs that are waiting or running.
func (s *Store) Unfinished(ctx context.Context) (count int, err error) {
	err = s.db.QueryRowContext(ctx, `SELECT count(*) FROM river_job WHERE state IN ('available', 'scheduled', 'retryable', 'running')`).Scan(&count)
	return count, err
}

// Rescue queues the jobs of dead processes again, and counts them. River would do so too, but it
// cannot tell a dead process from a slow job, and so waits for longer than any job may take.
func (s *Store) Rescue(ctx context.Context) (rescued int, err error) {
	const most = 10_000
	running, err := s.Queue.JobList(ctx, river.NewJobListParams().States(rivertype.JobStateRunning).First(most))
	if err != nil {
		return 0, err
	}
	for _, job := range running.Jobs {
		unlock, err := s.TryLock(processLock(job.AttemptedBy[len(job.AttemptedBy)-1]))
		if unlock != nil {
			rescued++
			_, err = s.db.ExecContext(ctx,
				`UPDATE river_job SET state = 'available' WHERE id = $1 AND state = 'running' AND attempt = $2`, job.ID, job.Attempt)
			unlock()
		}
		if err != nil {
			return rescued, err
		}
	}
	return rescued, nil
}

func processLock(id string) string { return "process " + id }
