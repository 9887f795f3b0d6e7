package golang

import (
	"context"
	"runtime"
	"sync"
)

// together runs jobs at the same time, as go test does with packages, and hands their results to take in order.
// Jobs that are not isolated run one after another, since they may share a port or a database.
// Once take returns false the other jobs are ended.
func together[Job, Result any](ctx context.Context, jobs []Job, isolated func(Job) bool, run func(context.Context, Job) Result, take func(Job, Result) bool) {
	ctx, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	cores, results := make(chan struct{}, runtime.GOMAXPROCS(0)), make([]chan Result, len(jobs))
	var apart, others []int
	for i, job := range jobs {
		if results[i] = make(chan Result, 1); isolated(job) {
			apart = append(apart, i)
		} else {
			others = append(others, i)
		}
	}
	finish := func(i int) {
		results[i] <- run(ctx, jobs[i])
		<-cores
	}
	running.Go(func() {
		for _, i := range others {
			cores <- struct{}{}
			finish(i)
		}
	})
	running.Go(func() {
		for _, i := range apart {
			cores <- struct{}{}
			running.Go(func() { finish(i) })
		}
	})
	for i, job := range jobs {
		if !take(job, <-results[i]) {
			return
		}
	}
}
