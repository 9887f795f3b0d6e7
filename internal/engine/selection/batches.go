package selection

import (
	"slices"
	"time"

	"github.com/kalku/action/internal/engine/coverage"
)

const (
	// previewShare is the part of a wide run's time that may go to finding a killer ahead of it.
	previewShare = 8
	// batchGrowth is how much larger each batch is than the last, where a framework cannot stop at a failure.
	batchGrowth = 6
	// cheapFixturesMS is what shared fixtures may cost to be set up again and again, by tests in any order.
	cheapFixturesMS = 50
)

// batches groups ranked tests by suite, and cuts them into casts so that few run after the killer.
// nearby counts the kills in the wekufe's declaration.
func batches(ranked []*coverage.Test, nearby map[*coverage.Test]int, firstAlone bool) (casts []Selection) {
	if firstAlone {
		casts, ranked = []Selection{{Tests: ranked[:1]}}, ranked[1:]
	}
	bySuite := map[*coverage.Suite][]*coverage.Test{}
	for _, t := range ranked {
		bySuite[t.Suite] = append(bySuite[t.Suite], t)
	}
	joinable := false
	for _, suite := range coverage.SuitesOf(ranked) {
		tests := bySuite[suite]
		if suite.FixturesMS > cheapFixturesMS {
			coverage.InOrder(tests[1:])
		}
		switch {
		case suite.RunsToEnd:
			// Such a framework may also choose its own order, so known killers do not wait among the rest.
			if n := slices.IndexFunc(tests, func(t *coverage.Test) bool { return nearby[t] == 0 }); n > 0 {
				casts, tests = append(casts, Selection{Tests: tests[:n]}), tests[n:]
			}
			for size := 1; len(tests) > 0; size *= batchGrowth {
				// Tests that take less than another start would are not worth holding back.
				n := max(min(size, len(tests)), len(firstWithin(tests, suite.Overhead())))
				casts, tests = append(casts, Selection{Tests: tests[:n]}), tests[n:]
			}
		case joinable:
			last := &casts[len(casts)-1]
			last.Tests = slices.Concat(last.Tests, tests)
		default:
			casts = append(casts, Selection{Tests: tests})
		}
		joinable = !suite.RunsToEnd
	}
	return casts
}

// firstWithin returns the first test, and as many of the next as fit in the time.
func firstWithin(tests []*coverage.Test, limit time.Duration) []*coverage.Test {
	for i, t := range tests[1:] {
		if limit -= t.Time(); limit < 0 {
			return tests[:i+1]
		}
	}
	return tests
}
