//go:build linux

package store

import (
	"fmt"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/riverqueue/river"
)

type note struct {
	Text string `json:"text"`
}

func (note) Kind() string { return "note" }

func (note) InsertOpts() river.InsertOpts {
	return river.InsertOpts{UniqueOpts: river.UniqueOpts{ByArgs: true}}
}

func open(t *testing.T) *Store {
	s, err := Open(t.Context(), "", filepath.Join(t.TempDir(), "jobs.db"), river.Config{Logger: quiet})
	must(t, err)
	t.Cleanup(s.Close)
	return s
}

func TestConcurrentCallersAddEachJobOnceAndTakeALockInTurn(t *testing.T) {
	const keys, copies = 5, 4
	s := open(t)
	var added atomic.Int32
	var callers sync.WaitGroup
	underLock := 0
	for i := range keys * copies {
		callers.Go(func() {
			key := fmt.Sprint(i % keys)
			if fresh, err := s.Add(key, note{key}); fresh && err == nil {
				added.Add(1)
			}
			if unlock, err := s.Locks.Lock(t.Context(), "count"); err == nil {
				underLock++
				unlock()
			}
		})
	}
	callers.Wait()
	if stored, err := s.Unfinished(t.Context()); stored != keys || added.Load() != keys || underLock != keys*copies {
		t.Errorf("%d jobs stored (%v), %d called new, and the lock was taken %d times", stored, err, added.Load(), underLock)
	}
}
