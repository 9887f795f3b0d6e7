// Package selection chooses the tests that a wekufe faces next, and their limits. It starts no process and keeps no state of its own.
package selection

import (
	"slices"

	"github.com/kalku/action/internal/engine/coverage"
	"github.com/kalku/action/internal/protocol"
)

// Selection is the tests of one cast. InOrder says that their order is the baseline's, and must be kept.
type Selection struct {
	Tests   []*coverage.Test
	InOrder bool
}

// Sequence is the casts of one wekufe, for as long as they pass. First come the tests that reach it, likeliest
// killer first. Then come, in the baseline's order, the tests that could see what those left behind.
type Sequence struct {
	input Input
	// reaching are the tests that may kill, or if inert just one that shows that the wekufe loads.
	reaching []*coverage.Test
	inert    bool
	// next are the casts to come, and passed those that are over.
	next, passed []Selection
	// The rest sums up the replies so far. leftUnknown is set by one that did not say what its tests left.
	loaded, leftUnknown, unsettled bool
	left                           []string
	// wholeSuites is set by a check at the end of a suite, which says nothing unless all its tests ran.
	wholeSuites bool
}

// Start begins a sequence. It is over at once if every test that reaches the wekufe is excluded.
func Start(input Input) Sequence {
	s := Sequence{input: input, reaching: input.sound(input.Reach.MayKill.All())}
	if len(s.reaching) == 0 {
		ran := input.rank(input.sound(input.Reach.Ran.All()))
		s.reaching, s.inert = ran[:min(1, len(ran))], true
	}
	apart := input.rank(slices.DeleteFunc(slices.Clone(s.reaching), input.needsSuite))
	if len(apart) == 0 {
		s.widenTo(s.reaching)
		return s
	}
	if slices.ContainsFunc(apart, func(t *coverage.Test) bool { return t.Stateful }) {
		// A pass cannot spare the wide run, which repeats these tests.
		apart = firstWithin(apart, coverage.UsualTime(s.allButStateless())/previewShare)
		if input.Earlier.Survived {
			apart = apart[:max(1, len(input.likely(apart)))]
		}
	}
	s.next = batches(apart, input.Kills.InDeclaration, len(input.Reach.Ran.Suites) > 0 && input.StartUpKillers[apart[0]])
	return s
}

// Next returns the tests to cast now. It reports false when the wekufe has faced all that could kill it.
func (s Sequence) Next() (Selection, bool) {
	if len(s.next) == 0 {
		return Selection{}, false
	}
	return s.next[0], true
}

// After returns the sequence once the tests that Next gave have passed with this reply.
func (s Sequence) After(reply protocol.Result) Sequence {
	last := s.next[0]
	s.next, s.passed = s.next[1:], append(slices.Clip(s.passed), last)
	s.loaded, s.wholeSuites = s.loaded || reply.Loaded, s.wholeSuites || reply.Teardown
	s.left = slices.Concat(s.left, reply.Left)
	if !last.InOrder {
		s.unsettled = s.unsettled || !reply.Settled
		s.leftUnknown = s.leftUnknown || (!reply.Settled && reply.Left == nil)
	}
	if len(s.next) > 0 {
		return s
	}
	switch {
	case !s.loaded || s.wholeSuites:
		s.widenTo(s.everyTest())
	case s.inert:
	case s.leftUnknown || len(s.Untried()) > 0:
		s.widenTo(s.allButStateless())
	case s.unsettled:
		s.widenTo(s.thoseThatCouldSee())
	}
	return s
}

// Loaded reports whether some reply proved that the wekufe was in the code that ran.
func (s Sequence) Loaded() bool { return s.loaded }

// Settled reports whether the worker showed that no other test could see the wekufe.
func (s Sequence) Settled() bool {
	return !s.unsettled && !slices.ContainsFunc(s.passed, func(cast Selection) bool { return cast.InOrder })
}

// Untried returns the tests that may kill the wekufe and have not passed with it, likeliest killer first.
func (s Sequence) Untried() []*coverage.Test {
	passed := map[*coverage.Test]bool{}
	for _, cast := range s.passed {
		for _, t := range cast.Tests {
			passed[t] = true
		}
	}
	return s.input.rank(slices.DeleteFunc(slices.Clone(s.reaching), func(t *coverage.Test) bool { return passed[t] }))
}

// widenTo adds a cast in the baseline's order, unless the last cast was just that or more.
func (s *Sequence) widenTo(tests []*coverage.Test) {
	if slices.ContainsFunc(tests, s.input.needsSuite) {
		tests = s.everyTest()
	}
	if n := len(s.passed); n > 0 {
		last := s.passed[n-1]
		if (last.InOrder && len(tests) <= len(last.Tests)) || (s.loaded && !s.wholeSuites && slices.Equal(last.Tests, tests)) {
			return
		}
	}
	if len(tests) > 0 {
		s.next = []Selection{{tests, true}}
	}
}

func (s Sequence) everyTest() []*coverage.Test {
	return s.input.sound(coverage.WithSuiteMates(s.reaching, func(*coverage.Test) bool { return true }))
}

func (s Sequence) allButStateless() []*coverage.Test {
	return s.input.sound(coverage.WithSuiteMates(s.reaching, func(t *coverage.Test) bool { return !t.Stateless }))
}

// thoseThatCouldSee goes by the kinds of state that the worker names. It is empty when no state passes between tests.
func (s Sequence) thoseThatCouldSee() []*coverage.Test {
	sees := func(t *coverage.Test) bool { return t.CanSee(s.left) }
	readers := s.input.sound(coverage.WithSuiteMates(s.reaching, sees))
	writers := s.input.sound(coverage.EarlierWriters(readers))
	if len(writers) == 0 && !slices.ContainsFunc(readers, sees) {
		return nil
	}
	return coverage.InOrder(append(readers, writers...))
}
