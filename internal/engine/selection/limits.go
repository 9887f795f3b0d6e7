package selection

import (
	"time"

	"github.com/kalku/action/internal/engine/coverage"
	"github.com/kalku/action/internal/protocol"
)

// Slack is how many times their usual time tests may take.
const Slack = 3

// Limits end a cast that hangs.
type Limits struct {
	Time time.Duration
	Loop protocol.LoopLimit
}

// CastLimits are for a wekufe that is not known to hang. floor is the shortest deadline.
func CastLimits(tests []*coverage.Test, floor time.Duration) Limits {
	const minSteps, minMS = 1_000_000, 20
	return Limits{max(Slack*coverage.UsualTime(tests), floor), protocol.LoopLimit{Steps: minSteps + allowedSteps(tests), MS: minMS}}
}

// SearchLimits are tighter, for a wekufe that has hung one test and will probably hang this one.
// Passing them only means that the test is not taken for a killer.
func SearchLimits(test *coverage.Test, floor time.Duration) Limits {
	const minSteps, floorShare = 10_000, 4
	tests := []*coverage.Test{test}
	return Limits{max(Slack*coverage.UsualTime(tests), floor/floorShare), protocol.LoopLimit{Steps: minSteps + allowedSteps(tests)}}
}

// ControlLimits are generous, since a control that runs out of time makes its test unsound.
func ControlLimits(tests []*coverage.Test) Limits {
	return Limits{Time: 10 * (time.Second + coverage.UsualTime(tests))}
}

// allowedSteps lets any one test take a hundred times its usual steps, and all of them ten times.
func allowedSteps(tests []*coverage.Test) (steps uint64) {
	var longest uint64
	for _, t := range tests {
		steps, longest = steps+10*t.Steps, max(longest, t.Steps)
	}
	for _, s := range coverage.SuitesOf(tests) {
		// A test run by itself may have to do the work that another left for it in a cache.
		steps += 100*s.Steps + Slack*s.MaxSteps
	}
	return steps + 100*longest
}

// RanAway reports whether a cast that ran out of time was in a loop at the wekufe's own site.
func RanAway(reply protocol.Result) bool { return reply.Hits > 1000+100*reply.UsualHits }
