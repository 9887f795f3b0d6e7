package coverage

import (
	"slices"
	"time"

	"github.com/kalku/action/internal/protocol"
)

// Suite is the passing tests that share a process, in the order they ran.
type Suite struct {
	protocol.Suite
	Tests []*Test
	// MaxSteps is the loop guard's highest count in one of them.
	MaxSteps uint64
}

// Overhead is what a cast of the suite spends outside its tests.
func (s *Suite) Overhead() time.Duration { return milliseconds(s.OverheadMS) }

// Test is a test that passed in the baseline. Order is its place there.
type Test struct {
	protocol.Test
	Suite *Suite
	Order int
}

// Time is how long it took in the baseline.
func (t *Test) Time() time.Duration { return milliseconds(t.MS) }

// CanSee reports whether it may read any of these kinds of state.
func (t *Test) CanSee(kinds []string) bool {
	if t.Sees == nil {
		return !t.Stateless && len(kinds) > 0
	}
	return slices.ContainsFunc(kinds, func(kind string) bool { return slices.Contains(t.Sees, kind) })
}

// OwnTime is how long these tests took in the baseline, without what their suites add.
func OwnTime(tests []*Test) (total time.Duration) {
	for _, t := range tests {
		total += t.Time()
	}
	return total
}

// UsualTime is how long these tests and their suites took in the baseline.
func UsualTime(tests []*Test) time.Duration {
	total := OwnTime(tests)
	for _, s := range SuitesOf(tests) {
		total += s.Overhead()
	}
	return total
}

// SuitesOf returns the suites of some tests, in the order of their first tests.
func SuitesOf(tests []*Test) (suites []*Suite) {
	met := map[*Suite]bool{}
	for _, t := range tests {
		if !met[t.Suite] {
			met[t.Suite], suites = true, append(suites, t.Suite)
		}
	}
	return suites
}

// WithSuiteMates returns some tests and those of the same suites that keep accepts, in the baseline's order.
func WithSuiteMates(some []*Test, keep func(*Test) bool) []*Test {
	tests := slices.Clone(some)
	for _, s := range SuitesOf(some) {
		for _, mate := range s.Tests {
			if keep(mate) {
				tests = append(tests, mate)
			}
		}
	}
	return InOrder(tests)
}

// EarlierWriters returns the tests that leave state which one of these could read, directly or through another test, in the baseline's order.
func EarlierWriters(readers []*Test) (writers []*Test) {
	reading := map[*Test]bool{}
	for _, t := range readers {
		reading[t] = true
	}
	for _, s := range SuitesOf(readers) {
		// What the readers after the test at hand can see.
		seen, seesAll := map[string]bool{}, false
		for _, t := range slices.Backward(s.Tests) {
			if slices.ContainsFunc(t.Leaves, func(kind string) bool { return seesAll || seen[kind] }) {
				writers = append(writers, t)
			} else if !reading[t] {
				continue
			}
			seesAll = seesAll || (t.Sees == nil && !t.Stateless)
			for _, kind := range t.Sees {
				seen[kind] = true
			}
		}
	}
	return InOrder(writers)
}

// InOrder sorts tests as the baseline ran them, and drops repeats.
func InOrder(tests []*Test) []*Test {
	slices.SortFunc(tests, func(a, b *Test) int { return a.Order - b.Order })
	return slices.Compact(tests)
}

// IDs returns the ids of tests.
func IDs(tests []*Test) []string {
	ids := make([]string, len(tests))
	for i, t := range tests {
		ids[i] = t.ID
	}
	return ids
}

// Names returns the names of tests.
func Names(tests []*Test) []string {
	names := make([]string, len(tests))
	for i, t := range tests {
		names[i] = t.Name
	}
	return names
}

func milliseconds(ms float64) time.Duration { return time.Duration(ms * float64(time.Millisecond)) }
