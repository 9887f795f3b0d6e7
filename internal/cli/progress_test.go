package cli

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kalku/action/internal/engine"
)

func TestALogHasALineAtEachStageAndEveryThirtySeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		display := newProgressDisplay(&log)
		for _, step := range []struct {
			engine.Progress
			lasts time.Duration
		}{
			{engine.Progress{Message: "building go"}, 15 * time.Second},
			{engine.Progress{Message: "building go"}, 20 * time.Second},
			{engine.Progress{Message: "1 test fails\nTestA: \x1b[2J", Alert: true}, 0},
			{engine.Progress{Total: 9, EstimateMS: 200_000}, 40 * time.Second},
			{engine.Progress{Total: 9, Done: 6}, 21 * time.Second},
		} {
			display.Show(step.Progress)
			time.Sleep(step.lasts)
		}
		display.Clear()
		time.Sleep(time.Hour)
		const want = `kalku: building go
kalku: building go (30s so far)
kalku: 1 test fails
kalku: TestA: \u001b[2J
kalku: trying 9 changes, which may take about 3 minutes
kalku: still trying the first change, after 30s
kalku: tried 6 of 9 changes; the rest may take about 30 seconds
`
		if log.String() != want {
			t.Errorf("got\n%s", &log)
		}
	})
}
