//go:build linux

package bot

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kalku/action/internal/bot/store"
	"github.com/kalku/action/internal/github"
	"github.com/kalku/action/internal/sandbox"
	"github.com/kalku/action/internal/timeouts"
)

const rescueEvery = 2 * time.Second

// maintenance is the work that no event asks for.
type maintenance struct {
	store   *store.Store
	app     *github.App
	box     *sandbox.Sandbox
	metrics *metrics
	log     *slog.Logger
}

// run returns nil when ctx ends, and an error if the process loses its database locks.
func (m maintenance) run(ctx context.Context, catchUpEvery, keepCaches time.Duration) error {
	group, ctx := errgroup.WithContext(ctx)
	every := func(interval time.Duration, work func() error) {
		group.Go(func() error {
			for {
				if err := work(); err != nil {
					return err
				}
				select {
				case <-ctx.Done():
					return nil
				case <-time.After(interval):
				}
			}
		})
	}
	logged := func(what string, work func(context.Context) error) func() error {
		return func() error {
			if err := work(ctx); err != nil && ctx.Err() == nil {
				m.log.Warn("cannot "+what, "error", err)
			}
			return nil
		}
	}
	every(rescueEvery, m.store.Locks.Check)
	every(rescueEvery, logged("rescue jobs", m.rescue))
	every(catchUpEvery, logged("catch up", m.catchUp))
	every(time.Hour, logged("remove idle caches", func(context.Context) error { return m.box.ForgetIdle(keepCaches) }))
	return group.Wait()
}

func (m maintenance) rescue(ctx context.Context) error {
	rescued, err := m.store.Rescue(ctx)
	if rescued > 0 {
		m.log.Info("took over the jobs of a process that died", "jobs", rescued)
		m.metrics.rescued.Add(float64(rescued))
	}
	return err
}

// catchUp stores the deliveries that GitHub's log shows as failed; GitHub sends none again by itself.
// It reads their payloads instead of asking for a new delivery, which could fail the same way.
func (m maintenance) catchUp(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, timeouts.BotJob)
	defer cancel()
	// The log is not written in strict order, so each reading overlaps the last.
	const name, overlap = "catch-up", 10 * time.Minute
	unlock, err := m.store.Locks.TryLock(name)
	if unlock == nil {
		return err
	}
	defer unlock()
	since := time.Now().Add(-redeliveryWindow)
	if err := m.store.Get(ctx, name, &since); err != nil {
		return err
	}
	logged, now, err := m.app.AttemptsSince(ctx, since)
	if err != nil {
		return err
	}
	arrived := map[string]bool{}
	for _, d := range logged {
		if d.Arrived {
			arrived[d.GUID] = true
		}
	}
	for _, d := range slices.Backward(logged) {
		if !arrived[d.GUID] && slices.Contains(subscribed, d.Event) {
			if err := m.storeMissed(ctx, d); err != nil {
				return err
			}
			arrived[d.GUID] = true
		}
	}
	return m.store.Put(ctx, name, now.Add(-overlap))
}

func (m maintenance) storeMissed(ctx context.Context, d github.Attempt) error {
	payload, err := m.app.Payload(ctx, d)
	if github.NotFound(err) {
		return nil // It has just aged out of the log.
	}
	if err != nil {
		return err
	}
	e, err := readEvent(m.app.ID, d.Delivery, payload)
	if err != nil {
		m.log.Warn("cannot read a missed delivery", "delivery", d.GUID, "error", err)
	}
	if e == nil {
		return nil
	}
	fresh, err := m.store.Add(e.Delivery, e)
	if fresh {
		m.log.Info("caught up a missed delivery", "delivery", e.Delivery)
		m.metrics.caughtUp.Inc()
	}
	return err
}
