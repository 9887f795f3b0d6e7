// Package witness asks workers for calls whose outcome a survivor changes, and checks the tests that they offer.
// It never changes an outcome.
package witness

import (
	"cmp"
	"context"
	"math/bits"
	"slices"
	"sync"
	"time"

	"github.com/kalku/action/internal/engine/coverage"
	"github.com/kalku/action/internal/engine/textpatch"
	"github.com/kalku/action/internal/process"
	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/internal/timeouts"
)

// Worker makes one search at a time.
type Worker interface {
	// Started reports whether it can do so without a wait.
	Started() bool
	Witness(ctx context.Context, ask protocol.FindWitness, limits process.Limits) (protocol.Witnessed, error)
}

// Job is a survivor.
type Job struct {
	Site  protocol.Site
	Reach coverage.Reach
}

// Depth says how much has been done for a survivor.
type Depth int

// The depths, from least to most.
const (
	Untried Depth = iota
	// Searched leaves it open whether a test can be offered.
	Searched
	// Finished means that nothing more could be found.
	Finished
)

// Options are the same for all jobs.
type Options struct {
	// Needed is reached for every job, however long that takes. Anything more is done only until Deadline.
	Needed   Depth
	Deadline time.Time
	Sealed   *protocol.Sealed
	// Env holds the NAME=value pairs whose values must not be shown.
	Env []string
	// Plain may be nil, and no test is offered then.
	Plain textpatch.Runner
}

// Result is what was found for one job.
type Result struct {
	Depth Depth
	// Compared says that the worker could compare calls.
	Compared bool
	Witness  *protocol.Witness
	// Offered has passed, and failed with the wekufe.
	Offered *protocol.OfferedTest
	// Err is why the search failed. The end of the time for it is no failure.
	Err error
}

// maxTests is how many of the tests that reach a site its worker may choose from.
const maxTests = 50

// Search takes the jobs in their order. The first worker must be running.
func Search(ctx context.Context, jobs []Job, workers []Worker, options Options) []Result {
	results, offers := make([]Result, len(jobs)), make([]*protocol.OfferedTest, len(jobs))
	hider := newHider(options.Env)
	search := func(worker Worker, i int) { results[i], offers[i] = searchOne(ctx, worker, jobs[i], options, hider) }

	hermetic := make(chan int, len(jobs))
	for i, j := range jobs {
		if !slices.ContainsFunc(promising(j.Reach), func(t *coverage.Test) bool { return !t.Hermetic }) {
			hermetic <- i
		}
	}
	close(hermetic)
	var searching sync.WaitGroup
	for _, worker := range workers {
		if worker.Started() {
			searching.Go(func() {
				for i := range hermetic {
					search(worker, i)
				}
			})
		}
	}
	searching.Wait()
	// Tests that may share a database run alone, and so does the second try after a failure.
	for i := range jobs {
		if results[i].Depth == Untried {
			search(workers[0], i)
		}
	}

	for i, offer := range offers {
		if offer != nil && options.Plain != nil {
			results[i].check(ctx, *offer, jobs[i], options)
		}
	}
	return results
}

// limit returns how long a step may take that would bring a job to a depth, or 0 if there is no time for it.
func (o Options) limit(depth Depth, most time.Duration) time.Duration {
	if o.Needed >= depth {
		return most
	}
	return max(0, min(most, time.Until(o.Deadline)))
}

func searchOne(ctx context.Context, worker Worker, j Job, options Options, hider hider) (Result, *protocol.OfferedTest) {
	// Each test runs twice without the wekufe and once with it, and recording slows it down.
	const runsPerTest, slack, thorough = 5, 10, 5
	tests := promising(j.Reach)
	span := timeouts.WitnessSearch + runsPerTest*coverage.UsualTime(tests[:1])
	if options.Needed == Finished {
		span *= thorough
	}
	limits := process.Limits{Time: options.limit(Searched, slack*span+timeouts.Refresh), Compile: options.limit(Searched, timeouts.PlainControl)}
	if limits.Time < span || ctx.Err() != nil {
		return Result{}, nil
	}
	reply, err := worker.Witness(ctx, protocol.FindWitness{Site: j.Site, Tests: coverage.IDs(tests), MS: float64(span.Milliseconds()), Sealed: options.Sealed}, limits)
	if err != nil {
		if options.limit(Searched, time.Second) == 0 {
			err = nil
		}
		return Result{Err: err}, nil
	}
	result := Result{Depth: Searched, Compared: reply.Searched || reply.Found != nil}
	if options.Needed == Finished {
		result.Depth = Finished
	}
	if reply.Found == nil {
		return result, nil
	}
	shown, hidden := hider.show(*reply.Found)
	if result.Witness = &shown; hidden || reply.Offered == nil || !hider.allows(*reply.Offered) {
		return result, nil
	}
	return result, reply.Offered
}

// promising puts first the test in which the wekufe is known to change a value, and then the quick ones in which it may.
func promising(reach coverage.Reach) []*coverage.Test {
	rank := func(t *coverage.Test) int {
		switch {
		case t == reach.ChangedIn:
			return 0
		case reach.MayKill.Has(t):
			return 1
		}
		return 2
	}
	tests, ranks := reach.Ran.All(), map[*coverage.Test]int{}
	for _, t := range tests {
		ranks[t] = rank(t)
	}
	// Times vary from run to run, so only their magnitude counts.
	magnitude := func(t *coverage.Test) int { return bits.Len64(uint64(t.Time() / (100 * time.Millisecond))) }
	slices.SortStableFunc(tests, func(a, b *coverage.Test) int { return cmp.Or(ranks[a]-ranks[b], magnitude(a)-magnitude(b)) })
	return tests[:min(len(tests), maxTests)]
}

// check keeps an offered test if it passes, and fails with the wekufe written in.
func (r *Result) check(ctx context.Context, offer protocol.OfferedTest, j Job, options Options) {
	for _, run := range []struct {
		sites []protocol.Site
		want  protocol.Status
	}{{nil, protocol.Passed}, {[]protocol.Site{j.Site}, protocol.Failed}} {
		limit := options.limit(Finished, timeouts.PlainControl)
		if limit < timeouts.WitnessSearch || ctx.Err() != nil {
			return
		}
		result, err := options.Plain.Plain(ctx, protocol.AskPlain{Offered: &offer}, run.sites, limit)
		if err != nil || result.Status == protocol.Aborted {
			return
		}
		if result.Status != run.want {
			r.Depth = Finished
			return
		}
	}
	r.Depth, r.Offered = Finished, &offer
}
