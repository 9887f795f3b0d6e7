package selection

import (
	"cmp"
	"slices"
	"time"

	"github.com/kalku/action/internal/engine/coverage"
	"github.com/kalku/action/internal/protocol"
)

// longRun is the time from which a wide run is worth putting off, and sharing.
const longRun = 100 * time.Millisecond

// WideRun is the last cast of a wekufe that has passed its likeliest killers.
type WideRun struct {
	Tests []*coverage.Test
	// Reaching are all the tests that run its site. It is nil if the wekufe should not share the run.
	Reaching []*coverage.Test
}

// WideRun reports whether all that is left of the sequence is one long cast in the baseline's order.
func (s Sequence) WideRun() (run WideRun, isNext bool) {
	if len(s.next) != 1 || !s.next[0].InOrder || !s.loaded || s.wholeSuites || coverage.OwnTime(s.next[0].Tests) < longRun {
		return run, false
	}
	run.Tests = s.next[0].Tests
	// It has to pass these by itself first, which must cost clearly less, also where starting the suite takes most of the time.
	reaching := s.input.sound(s.input.Reach.Ran.All())
	pays := 2*coverage.OwnTime(reaching) <= coverage.OwnTime(run.Tests) && 4*coverage.UsualTime(reaching) <= 3*coverage.UsualTime(run.Tests)
	if pays && len(s.input.Reach.Ran.Suites) == 0 && !slices.ContainsFunc(reaching, s.input.needsSuite) {
		run.Reaching = reaching
	}
	return run, true
}

// Joined returns the one cast that does for all these runs.
func Joined(runs []WideRun) Selection {
	var tests []*coverage.Test
	for _, run := range runs {
		tests = slices.Concat(tests, run.Tests, run.Reaching)
	}
	return Selection{coverage.InOrder(tests), true}
}

// Deal makes groups of wekufe, as many as keep the workers busy and no more. Two of one declaration
// never meet, since there one change can undo another: one drops a set-up, and the other its clean-up.
func Deal[Wekufe any](all []Wekufe, declarationOf func(Wekufe) string, workers int) [][]Wekufe {
	count, inDeclaration := (len(all)+protocol.MaxTogether-1)/protocol.MaxTogether, map[string]int{}
	for _, one := range all {
		inDeclaration[declarationOf(one)]++
		count = max(count, inDeclaration[declarationOf(one)])
	}
	groups := make([][]Wekufe, min(len(all), (count+workers-1)/workers*workers))
	byDeclaration := func(a, b Wekufe) int { return cmp.Compare(declarationOf(a), declarationOf(b)) }
	for i, one := range slices.SortedStableFunc(slices.Values(all), byDeclaration) {
		groups[i%len(groups)] = append(groups[i%len(groups)], one)
	}
	return groups
}
