//go:build linux

package store

import (
	"context"
	"sync"
	"time"
)

// Locks are named locks that end with the process that holds them.
type Locks struct {
	// session is nil for SQLite, where no other process can hold a lock.
	session *session

	mu   sync.Mutex
	held map[string]bool
}

// TryLock takes a lock that binds every process on the database. unlock is nil if another has it.
func (l *Locks) TryLock(name string) (unlock func(), err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.held[name] {
		return nil, nil
	}
	if l.session != nil {
		if got, err := l.session.ask(`SELECT pg_try_advisory_lock(hashtextextended($1, 0))`, "kalku "+name); !got {
			return nil, err
		}
	}
	l.held[name] = true
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.held, name)
		if l.session != nil {
			// A failure ends the session, and the lock with it.
			_, _ = l.session.ask(`SELECT pg_advisory_unlock(hashtextextended($1, 0))`, "kalku "+name)
		}
	}, nil
}

// Lock waits for TryLock to succeed.
func (l *Locks) Lock(ctx context.Context, name string) (unlock func(), err error) {
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 500*time.Millisecond) {
		if unlock, err := l.TryLock(name); unlock != nil || err != nil {
			return unlock, err
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(pause):
		}
	}
}

// Check fails once this process has lost its locks. Others then take over its jobs, so it must stop at once.
func (l *Locks) Check() error {
	if l.session == nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	_, err := l.session.ask(`SELECT true`)
	return err
}
