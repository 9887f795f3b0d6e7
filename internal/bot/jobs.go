//go:build linux

package bot

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"github.com/kalku/action/internal/bot/store"
	"github.com/kalku/action/internal/github"
	"github.com/kalku/action/internal/sandbox"
	"github.com/kalku/action/internal/timeouts"
)

const (
	// Events have a queue of their own, so that a push is seen while runs fill the other.
	eventQueue, runQueue = "events", "runs"
	eventWorkers         = 8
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

// jobRunner carries out the queue's jobs. store and app are set before the queue starts.
type jobRunner struct {
	settings
	store   *store.Store
	app     *github.App
	box     *sandbox.Sandbox
	metrics *metrics
	log     *slog.Logger
}

func (j *jobRunner) config() river.Config {
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[event]) error {
		ctx, cancel := context.WithTimeout(ctx, timeouts.BotJob)
		defer cancel()
		e := job.Args
		return j.work(ctx, e.Repo, j.log.With("delivery", e.Delivery, "what", e.What), func(t task) error { return t.handle(ctx, e, job.Attempt) })
	}))
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[run]) error {
		r := job.Args
		return j.work(ctx, r.Repo, j.log.With("run", r.Key, "head", r.Head), func(t task) error { return t.perform(ctx, r, job.Attempt) })
	}))
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[warming]) error {
		return j.work(ctx, job.Args.Repo, j.log, func(t task) error { return measurer{j.settings, j.box, j.app, t.log}.warmUp(ctx, t.repo) })
	}))
	return river.Config{
		Workers: workers,
		Queues:  map[string]river.QueueConfig{eventQueue: {MaxWorkers: eventWorkers}, runQueue: {MaxWorkers: j.runs}},
		Logger:  slog.New(warningsOnly{j.log.Handler()}), RetryPolicy: doubling{j.pace},
		JobTimeout: j.timeLimit + timeouts.BotJob, RescueStuckJobsAfter: j.timeLimit + 2*timeouts.BotJob,
		SoftStopTimeout: j.grace, CompletedJobRetentionPeriod: redeliveryWindow,
	}
}

// task is one job, in one repository.
type task struct {
	*jobRunner
	repo   repository
	remote github.Repo
	log    *slog.Logger
}

// work runs a job. One that was cut short, or met a rate limit, is put back at no cost to its attempts.
func (j *jobRunner) work(ctx context.Context, repo repository, log *slog.Logger, job func(task) error) error {
	log = log.With("repository", repo.Owner+"/"+repo.Name)
	client, err := j.app.Installation(repo.Installation)
	if err == nil {
		err = job(task{j, repo, client.Repo(repo.Owner, repo.Name), log})
	}
	if err == nil {
		return nil
	}
	if errors.Is(ctx.Err(), context.Canceled) {
		return river.JobSnooze(0)
	}
	log.Warn("the job failed, and will be tried again", "error", err)
	j.metrics.jobFailures.Inc()
	if limit, ok := errors.AsType[*github.RateLimitError](err); ok {
		return river.JobSnooze(max(time.Until(limit.Until), 0))
	}
	return err
}

// doubling spreads River's 25 attempts over about three days.
type doubling struct{ first time.Duration }

func (d doubling) NextRetry(job *rivertype.JobRow) time.Time {
	const maxDoublings, maxPause = 20, 6 * time.Hour
	return time.Now().Add(min(d.first<<min(job.Attempt, maxDoublings), maxPause))
}

// warningsOnly keeps River's running commentary out of the log.
type warningsOnly struct{ slog.Handler }

func (h warningsOnly) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && h.Handler.Enabled(ctx, level)
}
