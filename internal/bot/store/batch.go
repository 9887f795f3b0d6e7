//go:build linux

package store

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/riverqueue/river"

	"github.com/kalku/action/internal/timeouts"
)

// batch is the jobs that came while the batch before was being written.
type batch struct {
	jobs    map[string]river.JobArgs
	written sync.Once
	fresh   map[string]bool
	err     error
}

// batcher lets a burst of jobs share one wait for the disk.
type batcher struct {
	queue Queue

	writing, mu sync.Mutex
	open        *batch
}

func (b *batcher) add(key string, job river.JobArgs) (fresh bool, err error) {
	joined, first := b.join(key, job)
	joined.written.Do(func() {
		b.writing.Lock()
		defer b.writing.Unlock()
		b.seal()
		joined.fresh, joined.err = b.insertAll(joined.jobs)
	})
	return first && joined.fresh[key], joined.err
}

func (b *batcher) join(key string, job river.JobArgs) (_ *batch, first bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.open == nil {
		b.open = &batch{jobs: map[string]river.JobArgs{}}
	}
	if first = b.open.jobs[key] == nil; first {
		b.open.jobs[key] = job
	}
	return b.open, first
}

func (b *batcher) seal() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.open = nil
}

func (b *batcher) insertAll(jobs map[string]river.JobArgs) (fresh map[string]bool, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeouts.DatabaseQuery)
	defer cancel()
	// In one order everywhere, so that two processes with the same jobs cannot deadlock.
	keys := slices.Sorted(maps.Keys(jobs))
	params := make([]river.InsertManyParams, len(keys))
	for i, key := range keys {
		params[i].Args = jobs[key]
	}
	results, err := b.queue.InsertMany(ctx, params)
	fresh = map[string]bool{}
	for i, result := range results {
		fresh[keys[i]] = !result.UniqueSkippedAsDuplicate
	}
	return fresh, err
}
