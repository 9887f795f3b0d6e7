package workers_test

import (
	"cmp"
	"regexp"
	"slices"
	"testing"

	"github.com/kalku/action/internal/kalkutest"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/spell"
)

func TestASurvivorTellsAMissingInputFromAChangedCondition(t *testing.T) {
	const changed = `^This condition gives another result in .*(?i:level), which still passes\.$`
	want := []string{`^2 tests reach this comparison, never with equal sides\.$`, changed, changed}
	for _, language := range []string{"go", "python", "java", "rust", "elixir", "javascript"} {
		t.Run(language, func(t *testing.T) {
			r := kalkutest.Run(t, kalkutest.Project(t, "why/"+language))
			if r.Counts[report.Survived] != len(want) {
				t.Fatalf("%v, incomplete %q", r.Counts, r.Incomplete)
			}
			slices.SortFunc(r.Wekufe, func(a, b report.Wekufe) int {
				return cmp.Or(spell.Rank(a.Spell)-spell.Rank(b.Spell), a.Span.Start.Byte-b.Span.Start.Byte)
			})
			for i, w := range slices.DeleteFunc(r.Wekufe, func(w report.Wekufe) bool { return w.Outcome != report.Survived }) {
				if !regexp.MustCompile(want[i]).MatchString(w.Why) {
					t.Errorf("%s: %s", w.Enclosing, w.Why)
				}
			}
		})
	}
}
