//go:build linux

package store

import (
	"context"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"github.com/kalku/action/internal/timeouts"
)

// Add returns once a job that is unique by key is on disk, and reports whether it is new.
// It takes no context, because other callers' jobs are written in the same transaction.
func (s *Store) Add(key string, job river.JobArgs) (fresh bool, err error) {
	return s.batcher.add(key, job)
}

// Unfinished counts the jobs that are waiting or running.
func (s *Store) Unfinished(ctx context.Context) (count int, err error) {
	err = s.db.QueryRowContext(ctx, `SELECT count(*) FROM river_job WHERE state IN ('available', 'scheduled', 'retryable', 'running')`).Scan(&count)
	return count, err
}

// Rescue queues the jobs of dead processes again, and counts them. River would do so too, but it
// cannot tell a dead process from a slow job, and so waits for longer than any job may take.
func (s *Store) Rescue(ctx context.Context) (rescued int, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeouts.DatabaseQuery)
	defer cancel()
	const maxJobs = 10_000
	running, err := s.Queue.JobList(ctx, river.NewJobListParams().States(rivertype.JobStateRunning).First(maxJobs))
	if err != nil {
		return 0, err
	}
	for _, job := range running.Jobs {
		unlock, err := s.Locks.TryLock(processLock(job.AttemptedBy[len(job.AttemptedBy)-1]))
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
