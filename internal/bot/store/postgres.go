//go:build linux

package store

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"

	"github.com/kalku/action/internal/timeouts"
)

// keepAlive has the server drop the locks of a machine that has been silent for a minute. The machine
// gives them up after timeouts.DatabaseQuery, which must be shorter, so that two never work on the same job.
const keepAlive = `SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 3; SET tcp_user_timeout = 60000`

// session is the one connection that holds this process's advisory locks.
type session struct{ conn *pgx.Conn }

func openPostgres(ctx context.Context, s *Store, url string, jobs *river.Config) error {
	pool, err := pgxpool.New(ctx, url)
	if err != nil {
		return err
	}
	s.db = stdlib.OpenDBFromPool(pool)
	s.closers = append(s.closers, pool.Close, func() { _ = s.db.Close() })
	pooled, err := pool.Acquire(ctx)
	if err != nil {
		return err
	}
	s.Locks.session = &session{pooled.Hijack()}
	s.closers = append(s.closers, s.Locks.session.end)
	if _, err := s.Locks.session.conn.Exec(ctx, keepAlive); err != nil {
		return err
	}
	return attach(ctx, s, riverpgxv5.New(pool), jobs)
}

// ask takes no context, because cancelling a query would close the connection and drop every lock.
// After a failure nobody knows which locks are held, so the session ends.
func (s *session) ask(query string, args ...any) (answer bool, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeouts.DatabaseQuery)
	defer cancel()
	if err := s.conn.QueryRow(ctx, query, args...).Scan(&answer); err != nil {
		s.end()
		return false, fmt.Errorf("lost the database connection that holds this process's locks: %w", err)
	}
	return answer, nil
}

func (s *session) end() {
	ctx, cancel := context.WithTimeout(context.Background(), timeouts.DatabaseClose)
	defer cancel()
	_ = s.conn.Close(ctx)
}
