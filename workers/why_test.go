package workers_test

import (
	"regexp"
	"testing"

	"github.com/kalku/action/internal/kalkutest"
	"github.com/kalku/action/internal/report"
)

func TestASurvivorTellsAMissingInputFromAMissingAssertion(t *testing.T) {
	const changed = `^The result changed in .*(?i:level), and no assertion noticed\.$`
	want := []string{`^2 tests reach this comparison, never with equal sides\.$`, changed, changed}
	for _, language := range []string{"go", "python", "java", "rust", "elixir"} {
		t.Run(language, func(t *testing.T) {
			r := kalkutest.Run(t, kalkutest.Project(t, "why/"+language))
			if r.Counts[report.Survived] != len(want) {
				t.Fatalf("%v, incomplete %q", r.Counts, r.Incomplete)
			}
			for i, w := range r.Wekufe {
				if !regexp.MustCompile(want[i]).MatchString(w.Why) {
					t.Errorf("%s: %s", w.Enclosing, w.Why)
				}
			}
		})
	}
}
