package selection

import (
	"slices"

	"github.com/kalku/action/internal/engine/coverage"
)

// Input is what is known when a wekufe's casts begin.
type Input struct {
	Reach       coverage.Reach
	Declaration string
	Kills       Kills
	// Excluded tests are never run. OrderDependent ones, and those of a suite in NeedsAll, pass only with their whole suite.
	Excluded, OrderDependent map[*coverage.Test]bool
	NeedsAll                 map[*coverage.Suite]bool
	// StartUpKillers have killed a wekufe that runs while the project loads.
	StartUpKillers map[*coverage.Test]bool
	Earlier        Earlier
}

// Earlier is what an outdated verdict suggests. It changes only the order in which tests are tried.
type Earlier struct {
	Survived bool
	// Likely holds its killer, or for a survivor the tests that have been edited since.
	Likely map[*coverage.Test]bool
}

func (in Input) sound(tests []*coverage.Test) []*coverage.Test {
	return slices.DeleteFunc(tests, func(t *coverage.Test) bool { return in.Excluded[t] })
}

func (in Input) rank(tests []*coverage.Test) []*coverage.Test {
	ranked := LikeliestFirst(tests, in.Declaration, in.Kills, in.Reach.Ran.Suites)
	if len(in.Earlier.Likely) == 0 {
		return ranked
	}
	return append(in.likely(ranked), slices.DeleteFunc(ranked, func(t *coverage.Test) bool { return in.Earlier.Likely[t] })...)
}

func (in Input) likely(tests []*coverage.Test) []*coverage.Test {
	return slices.DeleteFunc(slices.Clone(tests), func(t *coverage.Test) bool { return !in.Earlier.Likely[t] })
}

func (in Input) needsSuite(t *coverage.Test) bool {
	return in.OrderDependent[t] || in.RunsWhole(t.Suite)
}

// RunsWhole reports whether a suite's tests only run all together.
func (in Input) RunsWhole(s *coverage.Suite) bool { return s.Whole || in.NeedsAll[s] }

// RunsApart reports whether a test can be cast by itself.
func (in Input) RunsApart(t *coverage.Test) bool { return !in.needsSuite(t) }

// WholeSuite selects all the sound tests of a suite.
func (in Input) WholeSuite(s *coverage.Suite) Selection {
	return Selection{in.sound(slices.Clone(s.Tests)), true}
}

// IsWhole reports whether a selection runs all the sound tests of a suite, in their order.
func (in Input) IsWhole(chosen Selection, s *coverage.Suite) bool {
	own := slices.DeleteFunc(slices.Clone(chosen.Tests), func(t *coverage.Test) bool { return t.Suite != s })
	return chosen.InOrder && slices.Equal(own, in.WholeSuite(s).Tests)
}

// Allows reports whether an earlier selection can still be cast, given what is known now.
func (in Input) Allows(chosen Selection) bool {
	return !slices.ContainsFunc(chosen.Tests, func(t *coverage.Test) bool { return in.Excluded[t] || (!chosen.InOrder && in.needsSuite(t)) })
}

// Shrink returns the selections to repeat a failure on, smallest first. The killer failed in a cast
// of asked, of which ran had run. teardown says that it was a check after the tests that failed.
func (in Input) Shrink(asked, ran Selection, killer *coverage.Test, teardown bool) []Selection {
	if teardown || in.RunsWhole(killer.Suite) {
		return []Selection{in.WholeSuite(killer.Suite)}
	}
	fewest := Selection{Tests: []*coverage.Test{killer}}
	if !in.Reach.MayKill.Has(killer) {
		// It can only have seen what another test did with the wekufe.
		fewest = Selection{slices.DeleteFunc(slices.Clone(ran.Tests), func(t *coverage.Test) bool { return t != killer && !in.Reach.MayKill.Has(t) }), true}
	}
	candidates := []Selection{fewest, ran, asked}
	if slices.ContainsFunc(fewest.Tests, in.needsSuite) || len(fewest.Tests) == len(ran.Tests) {
		candidates = candidates[1:]
	}
	return slices.CompactFunc(candidates, func(a, b Selection) bool { return len(a.Tests) == len(b.Tests) })
}
