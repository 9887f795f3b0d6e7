package golang

import (
	"slices"
	"time"

	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/workers/golang/effects"
	"github.com/kalku/action/workers/golang/inject/shm"
	"github.com/kalku/action/workers/golang/suite"
)

// slow is the time from which a test is worth a second process to avoid.
const slow = 100 * time.Millisecond

// meets reports whether the wekufe might have acted otherwise than the original during a test of the baseline.
func (c *casting) meets(test *fact) bool {
	return test.infected(c.Site.Key) || has(c.facts.Shared[test.Suite], c.Site.Key)
}

// isSlowBystander reports whether a slow test neither reaches the site nor shares memory with any other test.
func (c *casting) isSlowBystander(test *fact) bool {
	return !c.Control && test.took() >= slow && test.Effects&effects.Memory == 0 && !test.reaches(c.Site.Key) && !c.meets(test)
}

// observe notes what a test that ran could have left for others.
func (c *casting) observe(test *fact, entry shm.Entry, access suite.Access) {
	if !c.meets(test) {
		return
	}
	access |= test.Access
	c.leftState = c.leftState || test.Effects != 0 || access != 0
	if test.Effects&^effects.Memory != 0 || access&suite.Writes != 0 || entry.Env != test.Entry.Env {
		c.meddlers = append(c.meddlers, test)
	}
}

// couldNotice reports whether a bystander that was left out would have run after or beside a meddler.
func (c *casting) couldNotice(test *fact) bool {
	return c.isSlowBystander(test) && slices.ContainsFunc(c.meddlers, func(meddler *fact) bool {
		return meddler.Suite == test.Suite && meddler.Entry.Order <= test.Entry.Until
	})
}

// conclude adds to a pass whether any other test could see the wekufe.
func (c *casting) conclude(tests []*fact) protocol.Result {
	if c.result.Status != protocol.Passed || c.Control {
		return c.result
	}
	key := c.Site.Key
	c.result.Settled = !c.leftState && !slices.ContainsFunc(tests, func(test *fact) bool {
		return has(c.facts.Shared[test.Suite], key) || test.Fragile
	})
	return c.result
}

// infection sorts out the sites that a test reached. One that needs a build of its own has no probe that could tell.
func (p *plan) infection(test *fact) (inert, changed []int) {
	for _, key := range test.Reached {
		switch {
		case p.Rebuilds[key] || test.Fragile:
		case test.infected(key):
			changed = append(changed, key)
		default:
			inert = append(inert, key)
		}
	}
	return inert, changed
}
