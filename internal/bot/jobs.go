//go:build linux

package bot

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"github.com/kalku/action/internal/annotate"
)

const (
	// Events have a queue of their own, so that a push is seen while runs fill the other.
	eventQueue, runQueue = "events", "runs"
	eventWorkers         = 8
	// talkTime is what a job gets for talking to GitHub.
	talkTime = 15 * time.Minute
	// redeliveryWindow is the longest that GitHub can repeat a delivery, and so how long one is remembered.
	redeliveryWindow = 7 * 24 * time.Hour
)

func (event) Kind() string { return "event" }

func (event) InsertOpts() river.InsertOpts {
	return river.InsertOpts{Queue: eventQueue, UniqueOpts: river.UniqueOpts{ByArgs: true}}
}

func (run) Kind() string { return "run" }

func (run) InsertOpts() river.InsertOpts {
	return river.InsertOpts{Queue: runQueue, UniqueOpts: river.UniqueOpts{ByArgs: true}}
}

func (b *bot) jobs() river.Config {
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[event]) error {
		ctx, cancel := context.WithTimeout(ctx, talkTime)
		defer cancel()
		e := job.Args
		return b.work(ctx, e.Repo, b.log.With("delivery", e.Delivery, "what", e.What), func(t task) error { return t.handle(ctx, e) })
	}))
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[run]) error {
		r := job.Args
		return b.work(ctx, r.Repo, b.log.With("run", r.Key, "head", r.Head), func(t task) error { return t.perform(ctx, r, job.Attempt) })
	}))
	return river.Config{
		Workers: workers,
		Queues:  map[string]river.QueueConfig{eventQueue: {MaxWorkers: eventWorkers}, runQueue: {MaxWorkers: b.runs}},
		Logger:  slog.New(warningsOnly{b.log.Handler()}), RetryPolicy: doubling{b.pace},
		JobTimeout: b.timeLimit + talkTime, RescueStuckJobsAfter: b.timeLimit + 2*talkTime,
		SoftStopTimeout: b.grace, CompletedJobRetentionPeriod: redeliveryWindow,
	}
}

// task is the bot at work on one job in one repository.
type task struct {
	*bot
	repo   repository
	client *annotate.Client
	log    *slog.Logger
}

// work runs a job. One that was cut short, or met a rate limit, is put back at no cost to its attempts.
func (b *bot) work(ctx context.Context, repo repository, log *slog.Logger, job func(task) error) error {
	log = log.With("repository", repo.Owner+"/"+repo.Name)
	client, err := b.app.client(repo)
	if err == nil {
		err = job(task{b, repo, client, log})
	}
	if err == nil {
		return nil
	}
	if errors.Is(ctx.Err(), context.Canceled) {
		return river.JobSnooze(0)
	}
	log.Warn("the job failed, and will be tried again", "error", err)
	b.metrics.jobFailures.Inc()
	if limit, ok := errors.AsType[*annotate.RateLimitError](err); ok {
		return river.JobSnooze(max(time.Until(limit.Until), 0))
	}
	return err
}

// doubling spreads River's 25 attempts over about three days.
type doubling struct{ first time.Duration }

func (d doubling) NextRetry(job *rivertype.JobRow) time.Time {
	const mostDoublings, longest = 20, 6 * time.Hour
	return time.Now().Add(min(d.first<<min(job.Attempt, mostDoublings), longest))
}

// warningsOnly keeps River's running commentary out of the log.
type warningsOnly struct{ slog.Handler }

func (h warningsOnly) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && h.Handler.Enabled(ctx, level)
}
