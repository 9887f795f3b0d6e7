package judge

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/kalku/action/internal/engine/coverage"
	"github.com/kalku/action/internal/report"
)

// scheduler hands jobs to workers that run in parallel. A result that another worker or
// a passing fault could have caused is tried again while the others pause.
type scheduler struct {
	jobs    []Job
	options Options
	history *history
	// machine is shared by parallel casts, and held exclusively for retries.
	machine sync.RWMutex

	mu       sync.Mutex
	findings []finding
	done     int
	absent   []error
	time     map[string]int64
	// paused jobs have been so since pausedAt. left are the other tasks for the next round.
	paused   []turn
	pausedAt time.Time
	left     []task
}

// retry is a job to try again alone, and what its first try suggested.
type retry struct {
	job   int
	first finding
}

func newScheduler(jobs []Job, options Options) *scheduler {
	return &scheduler{jobs: jobs, options: options, history: newHistory(), findings: make([]finding, len(jobs)), time: map[string]int64{}}
}

// round returns the workers that have not failed to start.
func (s *scheduler) round(ctx context.Context, tasks []task, workers []Worker) (usable []Worker) {
	queue, usable := make(chan task, len(tasks)), slices.Clone(workers)
	for _, one := range tasks {
		queue <- one
	}
	close(queue)
	// A worker that is still starting when the queue is empty is not waited for.
	starting, emptied := context.WithCancel(ctx)
	defer emptied()
	var working sync.WaitGroup
	for _, worker := range workers {
		working.Go(func() {
			if err := worker.AwaitStart(starting); err == nil {
				s.work(ctx, worker, queue, len(workers) > 1)
				emptied()
			} else if starting.Err() == nil {
				s.mu.Lock()
				defer s.mu.Unlock()
				s.absent, usable = append(s.absent, err), slices.DeleteFunc(usable, func(other Worker) bool { return other == worker })
			}
		})
	}
	working.Wait()
	return usable
}

func (s *scheduler) work(ctx context.Context, worker Worker, queue <-chan task, parallel bool) {
	var retries []retry
	var oldest time.Time
	// unchecked holds, for each killer, a job whose kill rests on a control that came before it.
	unchecked := map[*coverage.Test]int{}
	record := func(job int, f finding) {
		if !s.record(ctx, job, f) || f.Outcome != report.Killed {
			return
		}
		if other, known := unchecked[f.Killer]; f.controlledAfter {
			delete(unchecked, f.Killer)
		} else if !known || !f.SlowPath || s.findings[other].SlowPath {
			unchecked[f.Killer] = job
		}
	}
	retryAlone := func() {
		if len(retries) == 0 {
			return
		}
		s.machine.Lock()
		defer s.machine.Unlock()
		// The newest first, while the worker may still have its build.
		for ; len(retries) > 0 && ctx.Err() == nil; retries = retries[:len(retries)-1] {
			r := retries[len(retries)-1]
			record(r.job, s.try(ctx, worker, turn{job: r.job}, &r.first, false))
		}
	}

	for next := range queue {
		if ctx.Err() != nil {
			return
		}
		if s.putOff(next) {
			continue
		}
		if len(next) > 1 {
			s.tryGroup(ctx, worker, next)
			continue
		}
		job := next[0].job
		s.machine.RLock()
		f := s.try(ctx, worker, next[0], nil, parallel)
		s.machine.RUnlock()
		switch f.then {
		case accept:
			record(job, f)
		case wait:
			s.pause(turn{job: job, paused: f.paused})
		default:
			if retries = append(retries, retry{job, f}); len(retries) == 1 {
				oldest = time.Now()
			}
		}
		if time.Since(oldest) > s.options.RetryDelay {
			retryAlone()
		}
	}
	retryAlone()
	s.closingControls(ctx, worker, slices.Sorted(maps.Values(unchecked)))
}

// closingControls catches a test that went red after its last control, and has been taken for a killer since.
func (s *scheduler) closingControls(ctx context.Context, worker Worker, kills []int) {
	s.machine.RLock()
	defer s.machine.RUnlock()
	began := time.Now()
	for _, job := range kills {
		f := s.findings[job]
		c := caster{worker: worker, site: s.jobs[job].Site, history: s.history, slowPath: f.SlowPath}
		if result, err := c.control(ctx, f.evidence, true); ctx.Err() == nil && (err != nil || result.failed != nil) {
			s.history.suspect(f.Killer)
		}
	}
	if len(kills) > 0 {
		s.charge(string(report.Killed), began)
	}
}

// try judges a job, and notes where the time went.
func (s *scheduler) try(ctx context.Context, worker Worker, one turn, first *finding, parallel bool) finding {
	began := time.Now()
	f := newTrial(worker, s.jobs[one.job], s.history, s.options, one, first, parallel).judge(ctx)
	if f.SlowPath {
		s.charge("slow_path", began)
	} else {
		s.charge(string(f.Outcome), began)
	}
	return f
}

func (s *scheduler) charge(kind string, since time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.time[kind] += time.Since(since).Milliseconds()
}

// record drops a verdict reached as the run was ending, which the ending may have caused.
func (s *scheduler) record(ctx context.Context, job int, f finding) bool {
	if ctx.Err() != nil {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.findings[job] = f
	s.done++
	s.options.Progress(s.done)
	return true
}

// voidUnsound takes back the verdicts that rest on a test which has since given cause for doubt, and returns their jobs.
func (s *scheduler) voidUnsound() (tasks []task) {
	for job, f := range s.findings {
		if s.history.voids(f) {
			s.findings[job], tasks = finding{}, append(tasks, task{{job: job}})
			s.done--
		}
	}
	return tasks
}

func (s *scheduler) results() Results {
	r := Results{Absent: s.absent, Time: s.time}
	r.Flaky, r.Steady = s.history.summary()
	for _, f := range s.findings {
		r.Verdicts = append(r.Verdicts, f.Verdict)
	}
	return r
}
