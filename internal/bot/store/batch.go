//go:build linux

package store

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/riverqueue/river"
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
	writing, mu sync.Mutex
	open        *batch
}

// Add returns once a job that is unique by key is on disk, and reports whether it is new.
// It takes no context, since the write is others' too.
func (s *Store) Add(key string, job river.JobArgs) (fresh bool, err error) {
	b, first := s.batcher.join(key, job)
	b.written.Do(func() {
		s.batcher.writing.Lock()
		defer s.batcher.writing.Unlock()
		s.batcher.seal()
		b.fresh, b.err = s.insertAll(b.jobs)
	})
	return first && b.fresh[key], b.err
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

func (s *Store) insertAll(jobs map[string]river.JobArgs) (fresh map[string]bool, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), longestQuery)
	defer cancel()
	// In one order everywhere, so that two processes with the same jobs cannot deadlock.
	keys := slices.Sorted(maps.Keys(jobs))
	params := make([]river.InsertManyParams, len(keys))
	for i, key := range keys {
		params[i].Args = jobs[key]
	}
	results, err := s.Queue.InsertMany(ctx, params)
	fresh = map[string]bool{}
	for i, result := range results {
		fresh[keys[i]] = !result.UniqueSkippedAsDuplicate
	}
	return fresh, err
}
