package engine_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/kalku/action/internal/diffscope"
	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/gittest"
)

func TestAWatchEndsAtASaveOfAnyFileButItsOwnOutput(t *testing.T) {
	repo := gittest.New(t)
	repo.Write(gittest.Files{"toy.mod": ""})
	req := engine.Request{Root: repo.Root, Past: diffscope.Past{Added: []string{"toy.mod"}}}
	for saved, want := range map[string]error{"report.json": errors.New("enough"), "a.toy": nil} {
		ctx, stop := context.WithCancelCause(t.Context())
		cancel := func() { stop(want) }
		wait, err := engine.Watch(ctx, req, toys, "report.json")
		must(t, err)
		repo.Write(gittest.Files{saved: "new"})
		if want != nil {
			time.AfterFunc(300*time.Millisecond, cancel)
		}
		if err := wait(); !errors.Is(err, want) {
			t.Errorf("after a save of %s: %v", saved, err)
		}
		cancel()
	}
}
