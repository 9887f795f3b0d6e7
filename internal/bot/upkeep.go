//go:build linux

package bot

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/google/go-github/v62/github"
	"golang.org/x/sync/errgroup"

	"github.com/kalku/action/internal/annotate"
)

const rescueEvery = 2 * time.Second

// keepUp does the bot's chores until ctx ends, or until the process loses its locks, which is its error.
func (b *bot) keepUp(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	every := func(interval time.Duration, chore func() error) {
		group.Go(func() error {
			for {
				if err := chore(); err != nil {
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
	logged := func(what string, chore func(context.Context) error) func() error {
		return func() error {
			if err := chore(ctx); err != nil && ctx.Err() == nil {
				b.log.Warn("cannot "+what, "error", err)
			}
			return nil
		}
	}
	every(rescueEvery, b.store.CheckLocks)
	every(rescueEvery, logged("rescue jobs", b.rescue))
	every(b.catchUpEvery, logged("catch up", b.catchUp))
	every(time.Hour, logged("remove idle caches", func(context.Context) error { return b.box.ForgetIdle(b.keepCaches) }))
	return group.Wait()
}

func (b *bot) rescue(ctx context.Context) error {
	rescued, err := b.store.Rescue(ctx)
	if rescued > 0 {
		b.log.Info("took over the jobs of a process that died", "jobs", rescued)
		b.metrics.rescued.Add(float64(rescued))
	}
	return err
}

// catchUp stores the deliveries that GitHub's log shows as failed; GitHub sends none again by itself.
// It reads their payloads instead of asking for a new delivery, which could fail the same way.
func (b *bot) catchUp(ctx context.Context) error {
	// The log is not written in strict order.
	const name, overlap = "catch-up", 10 * time.Minute
	unlock, err := b.store.TryLock(name)
	if unlock == nil {
		return err
	}
	defer unlock()
	since := time.Now().Add(-redeliveryWindow)
	if err := b.store.Get(ctx, name, &since); err != nil {
		return err
	}
	logged, now, err := b.deliveriesSince(ctx, since)
	if err != nil {
		return err
	}
	arrived := map[string]bool{}
	for _, d := range logged {
		if d.GetStatusCode() >= http.StatusOK && d.GetStatusCode() < http.StatusMultipleChoices {
			arrived[d.GetGUID()] = true
		}
	}
	for _, d := range slices.Backward(logged) {
		if !arrived[d.GetGUID()] && slices.Contains(subscribed, d.GetEvent()) {
			if err := b.storeMissed(ctx, d.GetID()); err != nil {
				return err
			}
			arrived[d.GetGUID()] = true
		}
	}
	return b.store.Put(ctx, name, now.Add(-overlap))
}

// deliveriesSince returns GitHub's log, newest first, and GitHub's time when it began to read.
func (b *bot) deliveriesSince(ctx context.Context, since time.Time) (all []*github.HookDelivery, now time.Time, err error) {
	for page := (&github.ListCursorOptions{PerPage: 100}); ; {
		listed, response, err := b.app.self.API.Apps.ListHookDeliveries(ctx, page)
		if err != nil {
			return nil, now, err
		}
		if page.Cursor == "" {
			now = dateOf(response)
		}
		recent := slices.DeleteFunc(slices.Clone(listed), func(d *github.HookDelivery) bool { return d.GetDeliveredAt().Before(since) })
		all, page.Cursor = append(all, recent...), response.Cursor
		if page.Cursor == "" || len(recent) < len(listed) {
			return all, now, nil
		}
	}
}

func (b *bot) storeMissed(ctx context.Context, id int64) error {
	d, _, err := b.app.self.API.Apps.GetHookDelivery(ctx, id)
	if annotate.Status(err) == http.StatusNotFound {
		return nil // It has just aged out of the log.
	}
	if err != nil {
		return err
	}
	e, err := readEvent(b.app.id, d.GetEvent(), d.GetGUID(), d.GetRequest().GetRawPayload())
	if err != nil {
		b.log.Warn("cannot read a missed delivery", "delivery", d.GetGUID(), "error", err)
	}
	if e == nil {
		return nil
	}
	fresh, err := b.store.Add(e.Delivery, e)
	if fresh {
		b.log.Info("caught up a missed delivery", "delivery", e.Delivery)
		b.metrics.caughtUp.Inc()
	}
	return err
}
