package engine

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/kalku/action/internal/report"
)

// casting is the cast stage of one project. Workers take jobs from one queue side by side.
// A verdict that the other workers or a passing fault could have caused is held in doubt,
// and settled while they pause.
type casting struct {
	run     *run
	crowded bool
	killers killers
	// controls holds the selections of tests that passed with no wekufe.
	controls sync.Map
	// machine is shared by casts side by side, and held alone to settle doubts.
	machine sync.RWMutex

	mu    sync.Mutex
	jobs  []*job
	taken int
	done  int
	flaky map[*test]bool
	// emptied closes when the last job has been taken.
	emptied chan struct{}
}

// doubt is a job to try again alone, and what its first try suggested.
type doubt struct {
	job   *job
	first verdict
}

func (r *run) castAll(ctx context.Context, crew *crew, jobs []*job) {
	if len(jobs) == 0 {
		return
	}
	c := &casting{
		run: r, crowded: len(crew.followers) > 0, jobs: jobs, emptied: make(chan struct{}),
		killers: killers{kills: map[place]map[*test]int{}}, flaky: map[*test]bool{},
	}
	r.tell(Progress{Total: len(jobs)})
	var working sync.WaitGroup
	for _, s := range crew.followers {
		working.Go(func() {
			select {
			case <-s.seated:
				if s.absent == nil {
					c.work(ctx, s)
				} else {
					r.warn("%s: worker %d did not start, so the others did its share: %v", crew.project, s.number, s.absent)
				}
			case <-c.emptied:
			case <-ctx.Done():
			}
		})
	}
	c.work(ctx, crew.lead)
	working.Wait()
	c.discountFlakyKillers()
}

func (c *casting) work(ctx context.Context, s *seat) {
	var doubts []doubt
	var oldest time.Time
	for j := c.take(); j != nil && ctx.Err() == nil; j = c.take() {
		c.machine.RLock()
		v := c.try(ctx, s, j, nil)
		c.machine.RUnlock()
		if !v.doubtful {
			c.record(ctx, j, v)
		} else if doubts = append(doubts, doubt{j, v}); len(doubts) == 1 {
			oldest = time.Now()
		}
		if len(doubts) > 0 && time.Since(oldest) > c.run.doubtPatience() {
			c.settleDoubts(ctx, s, doubts)
			doubts = nil
		}
	}
	c.settleDoubts(ctx, s, doubts)
}

// try judges a job, and notes where the time went.
func (c *casting) try(ctx context.Context, s *seat, j *job, first *verdict) verdict {
	lap := stopwatch()
	v := (&trial{casting: c, seat: s, job: j, first: first}).judge(ctx)
	kind := string(v.outcome)
	if v.slowPath {
		kind = "slow_path"
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.run.report.Timing.Workers[kind] += lap()
	return v
}

func (c *casting) take() *job {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.taken == len(c.jobs) {
		return nil
	}
	if c.taken++; c.taken == len(c.jobs) {
		close(c.emptied)
	}
	return c.jobs[c.taken-1]
}

func (c *casting) settleDoubts(ctx context.Context, s *seat, doubts []doubt) {
	if len(doubts) == 0 {
		return
	}
	c.machine.Lock()
	defer c.machine.Unlock()
	// The newest first, while the worker may still have its build.
	for _, d := range slices.Backward(doubts) {
		if ctx.Err() == nil {
			c.record(ctx, d.job, c.try(ctx, s, d.job, &d.first))
		}
	}
}

// record drops a verdict reached as the run was ending, which the ending may have caused.
func (c *casting) record(ctx context.Context, j *job, v verdict) {
	if ctx.Err() != nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	j.verdict, j.wekufe.Outcome, j.wekufe.Why = v, v.outcome, v.why
	if v.outcome == report.Killed {
		j.wekufe.KilledBy = new(v.killer.Name)
	}
	if v.flaky != nil && !c.flaky[v.flaky] {
		c.flaky[v.flaky] = true
		c.run.report.FlakyTests = append(c.run.report.FlakyTests, v.flaky.Name)
	}
	if v.slowPath {
		c.run.report.SlowPath++
	}
	c.done++
	c.run.tell(Progress{Done: c.done, Total: len(c.jobs)})
}

// discountFlakyKillers takes back the kills that a test made before it was found to be flaky.
func (c *casting) discountFlakyKillers() {
	for _, j := range c.jobs {
		if killer := j.verdict.killer; c.flaky[killer] {
			j.wekufe.Outcome, j.wekufe.Why, j.wekufe.KilledBy = report.Nondeterministic, flakyKiller(killer), nil
		}
	}
}
