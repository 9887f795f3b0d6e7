// Package judge casts wekufe on workers until each has a verdict. It believes a failure only when the
// same tests pass without the wekufe, and takes a verdict back when its test turns out to be unsound.
package judge

import (
	"context"
	"time"

	"github.com/kalku/action/internal/engine/coverage"
	"github.com/kalku/action/internal/engine/selection"
	"github.com/kalku/action/internal/process"
	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/internal/report"
)

// Worker runs one cast at a time.
type Worker interface {
	// AwaitStart returns once the worker can take a cast, or with the reason why it cannot.
	AwaitStart(context.Context) error
	Cast(ctx context.Context, cast protocol.Cast, limit time.Duration) (process.Result, error)
}

// Job is a site that some test reaches.
type Job struct {
	Site  protocol.Site
	Line  int
	Reach coverage.Reach
	// Earlier may be the zero value.
	Earlier selection.Earlier
}

// Options are the same for all jobs.
type Options struct {
	// TimeoutFloor is the shortest deadline that tests get.
	TimeoutFloor time.Duration
	// RetryDelay is how long a job that must be tried again alone waits for others to share the pause.
	RetryDelay time.Duration
	// Together says that the workers can cast several wekufe at once.
	Together bool
	// PauseLimit, unless it is 0, is how long a likely survivor waits for others to share its wide run.
	PauseLimit time.Duration
	// KillerSearch bounds the search for a test that fails with a wekufe that hung or crashed another.
	KillerSearch time.Duration
	// Progress is told how many jobs are done.
	Progress func(done int)
}

// Verdict is what became of one job. Its Outcome is empty if the context ended first.
type Verdict struct {
	Outcome report.Outcome
	Why     string
	Killer  *coverage.Test
	// Subtest is the full name of the part of Killer that failed, if the worker gave one.
	Subtest string
	// UnsoundTests names the tests that left it with no verdict.
	UnsoundTests []string
	// SlowPath says that it needed a compile or a load of its own.
	SlowPath bool
	// Momentary says that another run of the same code could well end otherwise.
	Momentary bool
	Trace     Trace
}

// Results is what came of all jobs.
type Results struct {
	// Verdicts are in the order of the jobs.
	Verdicts []Verdict
	// Flaky names the tests that failed without a wekufe. Steady is false if any test gave cause for doubt.
	Flaky  []string
	Steady bool
	// Absent has the errors of the workers that did not start.
	Absent []error
	// Time is the workers' milliseconds by the outcome of each try, or else under "slow_path".
	Time map[string]int64
}

// All judges the jobs in their order. The first worker must be running; the others join when they can.
func All(ctx context.Context, jobs []Job, workers []Worker, options Options) Results {
	s := newScheduler(jobs, options)
	var tasks []task
	for job := range jobs {
		tasks = append(tasks, task{{job: job, mayPause: true}})
	}
	// Each round takes some job further, or has found out more about some test, so the rounds end.
	for len(tasks) > 0 && ctx.Err() == nil {
		workers = s.round(ctx, tasks, workers)
		if tasks = s.unfinished(len(workers)); len(tasks) == 0 {
			tasks, workers = s.voidUnsound(), workers[:1]
		}
	}
	return s.results()
}
