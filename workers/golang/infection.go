package golang

import (
	"fmt"
	"slices"
	"time"

	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/workers/golang/effects"
	"github.com/kalku/action/workers/golang/inject/ledger"
	"github.com/kalku/action/workers/golang/suite"
)

// slow is the time from which a test is worth a second process to avoid.
const slow = 100 * time.Millisecond

// meets reports whether the wekufe might have acted otherwise than the original during a test of the baseline.
func (c *casting) meets(test *fact) bool {
	return test.infected(c.Site.Key) || has(c.facts.Shared[test.Suite], c.Site.Key)
}

// infectedFirst moves up the tests that can kill, and keeps kalku's order among them.
func (c *casting) infectedFirst(tests []*fact) {
	rank := func(test *fact) int {
		if c.meets(test) {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(tests, func(a, b *fact) int { return rank(a) - rank(b) })
}

// isSlowBystander reports whether a slow test neither reaches the site nor shares memory with any other test.
func (c *casting) isSlowBystander(test *fact) bool {
	return !c.Control && test.took() >= slow && test.Effects&effects.Memory == 0 && !test.reaches(c.Site.Key) && !c.meets(test)
}

// observe notes what a test that ran could have left for others.
func (c *casting) observe(test *fact, entry ledger.Entry, access suite.Access) {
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

// conclude adds to a pass what the baseline's probes know of it.
func (c *casting) conclude(tests []*fact) protocol.Result {
	if c.result.Status != protocol.Passed || c.Control {
		return c.result
	}
	key := c.Site.Key
	c.result.Settled = !c.leftState && !slices.ContainsFunc(tests, func(test *fact) bool {
		return has(c.facts.Shared[test.Suite], key) || test.Fragile
	})
	reaching := slices.DeleteFunc(slices.Clone(tests), func(test *fact) bool { return !test.reaches(key) })
	first := slices.IndexFunc(tests, c.meets)
	switch {
	case c.plan.Rebuilds[key]:
	case first < 0 && c.Site.Spell == "compare":
		c.result.Why = reach(len(reaching)) + " this comparison, never with equal sides."
	case first < 0 && c.Site.Spell == "connect":
		c.result.Why = reach(len(reaching)) + " this condition, never with one side true and the other false."
	case first >= 0 && tests[first].infected(key) && (c.Site.Spell == "compare" || c.Site.Spell == "negate"):
		c.result.Why = fmt.Sprintf("The result changed in %s, and no assertion noticed.", tests[first].Name)
	}
	return c.result
}

func reach(tests int) string {
	if tests == 1 {
		return "1 test reaches"
	}
	return fmt.Sprintf("%d tests reach", tests)
}
