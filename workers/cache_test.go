package workers_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/gittest"
	"github.com/kalku/action/internal/kalkutest"
	"github.com/kalku/action/internal/report"
)

const pairs = 3

// shop is a Go project that can be edited at random and stays green. Each Price calls its
// Fallback only under a wekufe, so an edit to that changes verdicts though no baseline enters it.
type shop struct {
	price, fallback [pairs]int
	// checks says that a test asserts; extra adds one more test, at Price's limit.
	checks, extra [pairs]bool
	input         int
	tagged        bool
}

func (s shop) files() gittest.Files {
	var code, tests strings.Builder
	for i := range pairs {
		fmt.Fprintf(&code, "\nfunc Price%[1]d(n int) int {\n\tif n >= 10 {\n\t\treturn %d\n\t}\n\treturn Fallback%[1]d()\n}\n\nfunc Fallback%[1]d() int {\n\treturn %[3]d\n}\n", i, s.price[i], s.fallback[i])
		fmt.Fprintf(&tests, "\nfunc TestPrice%[1]d(t *testing.T) {\n\tif Price%[1]d(len(input)) != %d && (%t || strict) {\n\t\tt.Fail()\n\t}\n}\n", i, s.price[i], s.checks[i])
		if s.extra[i] {
			fmt.Fprintf(&tests, "\nfunc TestLimit%[1]d(t *testing.T) {\n\tif Price%[1]d(10) != %d {\n\t\tt.Fail()\n\t}\n}\n", i, s.price[i])
		}
	}
	settings := ""
	if s.tagged {
		settings = "[go]\ntags = ['strict']\n"
	}
	return gittest.Files{
		"go.mod": "module shop\n\ngo 1.24\n", ".kalku.toml": settings, "input.txt": strings.Repeat("x", s.input),
		"shop.go":        "package shop\n" + code.String(),
		"shop_test.go":   "package shop\n\nimport (\n\t_ \"embed\"\n\t\"testing\"\n)\n\n//go:embed input.txt\nvar input string\n" + tests.String(),
		"strict_test.go": "//go:build strict\n\npackage shop\n\nconst strict = true\n",
		"lax_test.go":    "//go:build !strict\n\npackage shop\n\nconst strict = false\n",
	}
}

func TestACachedRunEqualsAnUncachedOneAfterAnyEdit(t *testing.T) {
	s := shop{price: [pairs]int{1, 1, 1}, fallback: [pairs]int{1, 2, 1}, checks: [pairs]bool{true, true, false}, input: 11}
	// Edits inside a function or a test leave the verdicts of the other pairs standing.
	edits := []struct {
		name   string
		local  bool
		change func(i int)
	}{
		{"a function", true, func(i int) { s.price[i] = 3 - s.price[i] }},
		{"a function that only wekufe call", true, func(int) { s.fallback[0] = 3 - s.fallback[0] }},
		{"a test", true, func(i int) { s.checks[i] = !s.checks[i] }},
		{"the set of tests", true, func(i int) { s.extra[i] = !s.extra[i] }},
		{"a data file", false, func(int) { s.input = 21 - s.input }},
		{"a setting", false, func(int) { s.tagged = !s.tagged }},
	}
	repo, cacheDir := gittest.New(t), t.TempDir()
	run := func(noCache bool) (verdicts map[string]string, reused int) {
		repo.Write(s.files())
		r := kalkutest.Run(t, repo.Root, func(req *engine.Request) { req.NoCache, req.CacheDir = noCache, cacheDir })
		if !r.Complete || r.Counts[report.Killed] == 0 {
			t.Fatalf("%+v: %v %q", s, r.Counts, r.Incomplete)
		}
		verdicts = map[string]string{}
		for _, w := range r.Wekufe {
			verdicts[w.Location()+w.Original] = fmt.Sprint(w.ID, w.Outcome, w.CoveringTests)
			if w.Cached {
				reused++
			}
		}
		return verdicts, reused
	}
	first, _ := run(false)
	if again, reused := run(false); !maps.Equal(first, again) || reused != len(first) {
		t.Errorf("an unchanged project reused %d of %d verdicts", reused, len(first))
	}
	random := rand.New(rand.NewPCG(6, 1))
	for _, n := range append(random.Perm(len(edits)), random.Perm(4)...) {
		edit := edits[n]
		edit.change(random.IntN(pairs))
		cached, reused := run(false)
		if fresh, _ := run(true); !maps.Equal(cached, fresh) {
			t.Fatalf("after editing %s to %+v\ncached:   %v\nuncached: %v", edit.name, s, cached, fresh)
		}
		if edit.local != (reused > 0) {
			t.Errorf("after editing %s, %d verdicts were reused", edit.name, reused)
		}
	}
}
