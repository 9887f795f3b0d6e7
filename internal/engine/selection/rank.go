package selection

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/kalku/action/internal/engine/coverage"
)

// Kills counts the wekufe that each test has killed on a site's line, and in its declaration.
type Kills struct{ OnLine, InDeclaration map[*coverage.Test]int }

var identifier = regexp.MustCompile(`[\pL_][\pL\pN_]*`)

// LikeliestFirst orders tests by their chance of killing for the time they take. A test is
// likelier when it has killed nearby, is named after the declaration, or reaches little else.
// The suites in atStartUp run the site while they load, and may have to be compiled again for it.
func LikeliestFirst(tests []*coverage.Test, declaration string, kills Kills, atStartUp []*coverage.Suite) []*coverage.Test {
	var name string
	if words := identifier.FindAllString(declaration, -1); len(words) > 0 {
		name = strings.ToLower(words[len(words)-1])
	}
	worth := make(map[*coverage.Test]float64, len(tests))
	for _, t := range tests {
		chance := float64(1+30*kills.OnLine[t]+5*kills.InDeclaration[t]) / math.Sqrt(float64(1+len(t.Reached)))
		if strings.Contains(strings.ToLower(t.Name), name) {
			chance *= 4
		}
		cost := 1 + t.MS
		if slices.Contains(atStartUp, t.Suite) {
			cost += t.Suite.RebuildMS
		}
		worth[t] = chance / cost
	}
	ordered := slices.Clone(tests)
	slices.SortStableFunc(ordered, func(a, b *coverage.Test) int { return cmp.Compare(worth[b], worth[a]) })
	return ordered
}
