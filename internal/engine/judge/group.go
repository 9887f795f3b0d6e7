package judge

import (
	"context"

	"github.com/kalku/action/internal/engine/coverage"
	"github.com/kalku/action/internal/engine/selection"
	"github.com/kalku/action/internal/protocol"
)

// task is what a worker takes at a time: one job, or several that share a wide run.
type task []turn

// turn is a job as far as it has come.
type turn struct {
	job int
	// paused is set once the job has only its wide run left.
	paused *pause
	// mayPause is false for a job that has paused before.
	mayPause bool
}

// pause is a trial that has stopped ahead of its wide run.
type pause struct {
	selection.WideRun
	sequence selection.Sequence
	trace    Trace
	// runs is how often its site runs in the reaching tests with no other wekufe, or 0 until that is known.
	runs uint64
}

func singly(turns []turn) (tasks []task) {
	for _, one := range turns {
		tasks = append(tasks, task{one})
	}
	return tasks
}

// deal makes tasks of paused jobs. Those that share one begin with the same suite.
func deal(paused []turn, jobs []Job, h *history, together bool, workers int) (tasks []task) {
	bySuite := map[*coverage.Suite][]turn{}
	var suites []*coverage.Suite
	for _, one := range paused {
		if suite := one.paused.Tests[0].Suite; !together || one.paused.Reaching == nil || h.passesState(one.paused.Tests) {
			tasks = append(tasks, task{one})
		} else if bySuite[suite] = append(bySuite[suite], one); len(bySuite[suite]) == 1 {
			suites = append(suites, suite)
		}
	}
	declarationOf := func(one turn) string { return jobs[one.job].Site.File + " " + jobs[one.job].Site.Enclosing }
	for _, suite := range suites {
		for _, members := range selection.Deal(bySuite[suite], declarationOf, workers) {
			tasks = append(tasks, members)
		}
	}
	return tasks
}

// group tries paused jobs with their wekufe all on at once. It can only show that they survive.
type group struct {
	worker  Worker
	jobs    []Job
	history *history
	options Options
}

// try returns the members that survived, and the tasks that the others have become.
func (g group) try(ctx context.Context, members task) (survivors []turn, left []task) {
	var counted task
	for _, member := range members {
		if next, fits := g.countAlone(ctx, member); fits {
			counted = append(counted, member)
		} else {
			left = append(left, task{next})
		}
	}
	if len(counted) < 2 {
		return nil, append(left, singly(counted)...)
	}

	r, passed := g.cast(ctx, counted, selection.Joined(counted.wideRuns()))
	if !passed {
		return nil, append(left, counted[:len(counted)/2], counted[len(counted)/2:])
	}
	if len(r.Runs) != len(counted) {
		return nil, append(left, singly(counted)...)
	}
	// A site that ran more often has acted in some test that the others have not passed without it.
	strayed := false
	for i, member := range counted {
		if strayed = strayed || r.Runs[i] > member.paused.runs; r.Runs[i] == member.paused.runs {
			survivors = append(survivors, member)
		} else {
			left = append(left, task{member})
		}
	}
	if strayed && len(survivors) > 0 {
		return nil, append(left, survivors)
	}
	for _, member := range survivors {
		member.paused.trace.add(r)
	}
	return survivors, left
}

// countAlone casts a member by itself on all the tests that run its site. Where that leaves it unfit for a group, it returns its next turn.
func (g group) countAlone(ctx context.Context, member turn) (next turn, fits bool) {
	p := member.paused
	if g.history.passesState(p.Tests) {
		return member, false
	}
	if p.runs > 0 {
		return member, true
	}
	r, passed := g.cast(ctx, task{member}, selection.Selection{Tests: p.Reaching, InOrder: true})
	if failed := find(p.Reaching, r.Test); failed != nil && r.Status == protocol.Failed && !r.Teardown {
		g.history.failedWith(g.jobs[member.job], failed)
		return turn{job: member.job}, false
	}
	if passed && len(r.Runs) == 1 {
		p.runs = r.Runs[0]
		p.trace.add(r)
	}
	return member, p.runs > 0
}

func (g group) cast(ctx context.Context, members task, chosen selection.Selection) (r reply, passed bool) {
	c := caster{worker: g.worker, site: g.jobs[members[0].job].Site, history: g.history, counts: true}
	for _, other := range members[1:] {
		c.others = append(c.others, g.jobs[other.job].Site)
	}
	if !g.history.input(g.jobs[members[0].job]).Allows(chosen) {
		return r, false
	}
	// An error is left for the members' own trials to meet and report.
	r, err := c.cast(ctx, chosen, selection.CastLimits(chosen.Tests, g.options.TimeoutFloor))
	return r, err == nil && r.Status == protocol.Passed && len(r.Skipped) == 0 && len(r.Ran) >= len(chosen.Tests)
}

func (t task) wideRuns() (runs []selection.WideRun) {
	for _, member := range t {
		runs = append(runs, member.paused.WideRun)
	}
	return runs
}
