//go:build linux

package store

import (
	"context"
	"time"
)

// TryLock takes a lock that binds every process on the database. unlock is nil if another has it.
func (s *Store) TryLock(name string) (unlock func(), err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.held[name] {
		return nil, nil
	}
	if s.session != nil {
		if got, err := s.session.ask(`SELECT pg_try_advisory_lock(hashtextextended($1, 0))`, "kalku "+name); !got {
			return nil, err
		}
	}
	s.held[name] = true
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.held, name)
		if s.session != nil {
			// A failure ends the session, and the lock with it.
			_, _ = s.session.ask(`SELECT pg_advisory_unlock(hashtextextended($1, 0))`, "kalku "+name)
		}
	}, nil
}

// Lock waits for TryLock to succeed.
func (s *Store) Lock(ctx context.Context, name string) (unlock func(), err error) {
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 500*time.Millisecond) {
		if unlock, err := s.TryLock(name); unlock != nil || err != nil {
			return unlock, err
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(pause):
		}
	}
}

// CheckLocks fails once this process has lost its locks. Others then take over its jobs, so it must stop at once.
func (s *Store) CheckLocks() error {
	if s.session == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	_, err := s.session.ask(`SELECT true`)
	return err
}
