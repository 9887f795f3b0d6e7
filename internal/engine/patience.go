package engine

import "time"

// waits are how long the engine gives things that are worth only so much time.
type waits struct {
	// refresh is for a reset or reload, before the worker is replaced.
	refresh time.Duration
	// doubt is for other doubtful verdicts to come, and share the pause that settles them.
	doubt time.Duration
	// apart is for trying the tests of a wekufe that crashed one by one.
	apart time.Duration
	// advice keeps the check for weakened tests from holding up the answer where the whole suite is slow.
	advice time.Duration
}

var patience = waits{refresh: time.Minute, doubt: 10 * time.Second, apart: 2 * time.Second, advice: time.Minute}

// doubtPatience is shorter under a budget, whose end leaves the doubtful not run.
func (req *Request) doubtPatience() time.Duration {
	if req.Budget == 0 {
		return patience.doubt
	}
	return min(patience.doubt, req.Budget/10)
}

func (r *run) advicePatience() time.Duration {
	return patience.advice + 2*milliseconds(float64(r.report.Timing.Stages()))
}
