package coverage

import (
	"fmt"
	"slices"

	"github.com/kalku/action/internal/report"
)

// Reach is what the baseline showed of one site.
type Reach struct {
	// Ran is where the site ran. MayKill leaves out the tests in which its wekufe would have given the original's result.
	Ran, MayKill TestSet
	// ChangedIn is the first test in which the wekufe would certainly have given another.
	ChangedIn *Test
	// Flaky names the tests that ran the site and judge nothing.
	Flaky []string
}

// TestSet is some tests, and all those of some suites.
type TestSet struct {
	Tests  []*Test
	Suites []*Suite
}

// All returns the tests in the baseline's order.
func (s TestSet) All() []*Test {
	tests := slices.Clone(s.Tests)
	for _, suite := range s.Suites {
		tests = append(tests, suite.Tests...)
	}
	return InOrder(tests)
}

// Has reports whether a test is in the set.
func (s TestSet) Has(t *Test) bool {
	return slices.Contains(s.Suites, t.Suite) || slices.Contains(s.Tests, t)
}

// missingInput says, by spell, what the tests lack when the wekufe changes no result in any of them.
var missingInput = map[string]string{
	"compare": "comparison, never with equal sides",
	"connect": "condition, never with one side true and the other false",
}

// WhyItSurvived says when an input is missing. Only a witness can show that an assertion is.
func (r Reach) WhyItSurvived(spell string) string {
	count := len(r.Ran.All())
	reaching := report.Count(count, "test reaches", "tests reach")
	switch lack, worded := missingInput[spell]; {
	case worded && len(r.MayKill.All()) == 0:
		return fmt.Sprintf("%s this %s.", reaching, lack)
	case r.ChangedIn != nil && (spell == "compare" || spell == "negate"):
		return fmt.Sprintf("This condition gives another result in %s, which still passes.", r.ChangedIn.Name)
	case count == 1:
		return reaching + " this code, and passes with the change."
	}
	return reaching + " this code, and all pass with the change."
}
