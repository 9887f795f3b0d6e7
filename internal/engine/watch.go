package engine

import (
	"context"
	"maps"
	"time"

	"github.com/kalku/action/internal/language"
	"github.com/kalku/action/internal/reni"
)

// shortestPoll is also how long a burst of saves must have been over.
const shortestPoll = 50 * time.Millisecond

// Watch notes the checkout's files as they are. The function it returns waits until one has changed, other than except.
func Watch(ctx context.Context, req Request, languages []language.Language, except string) (func() error, error) {
	layout, err := req.layOut(ctx, languages, nil)
	if err != nil {
		return nil, err
	}
	var took time.Duration
	look := func() (reni.Stamps, error) {
		began := time.Now()
		stamps, err := layout.Origin.Stamp(ctx)
		took = time.Since(began)
		delete(stamps, except)
		return stamps, err
	}
	first, err := look()
	return func() error {
		for last := first; ; {
			// A large checkout is looked at less often, so that watching takes a tenth of a core at most.
			select {
			case <-ctx.Done():
				return context.Cause(ctx)
			case <-time.After(max(shortestPoll, 10*took)):
			}
			now, err := look()
			if err != nil || !maps.Equal(now, first) && maps.Equal(now, last) {
				return err
			}
			last = now
		}
	}, err
}
