package judge

import (
	"context"
	"time"

	"github.com/kalku/action/internal/report"
)

// Wide runs come after the kills. A kill that must be proven alone then has no long run to wait for, and the runs can be shared.

func (s *scheduler) pause(one turn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.paused = append(s.paused, one); len(s.paused) == 1 {
		s.pausedAt = time.Now()
	}
}

// putOff leaves a task for the next round if paused jobs have waited long enough.
func (s *scheduler) putOff(next task) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	overdue := len(s.paused) > 0 && s.options.PauseLimit != 0 && time.Since(s.pausedAt) > s.options.PauseLimit
	if overdue {
		s.left = append(s.left, next)
	}
	return overdue
}

func (s *scheduler) tryGroup(ctx context.Context, worker Worker, members task) {
	s.machine.RLock()
	defer s.machine.RUnlock()
	defer s.charge(string(report.Survived), time.Now())
	survivors, left := group{worker, s.jobs, s.history, s.options}.try(ctx, members)
	for _, one := range survivors {
		s.record(ctx, one.job, newTrial(worker, s.jobs[one.job], s.history, s.options, one, nil, true).survivedInGroup())
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.left = append(s.left, left...)
}

// unfinished returns the tasks of the next round. Among them are the survivors that should not have shared a run, as it turns out.
func (s *scheduler) unfinished(workers int) []task {
	tasks := append(deal(s.paused, s.jobs, s.history, s.options.Together, workers), s.left...)
	s.paused, s.left = nil, nil
	for job, f := range s.findings {
		if f.paused != nil && s.history.passesState(f.paused.Tests) {
			s.findings[job], tasks = finding{}, append(tasks, task{{job: job, paused: f.paused}})
			s.done--
		}
	}
	return tasks
}
