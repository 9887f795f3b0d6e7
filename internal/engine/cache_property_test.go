package engine_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/kalku/action/internal/gittest"
)

const randomFunctions = 6

// randomTests enter some functions, each of which has two versions, and do with each version's wekufe as chance has it.
// A file may end with a slow test that enters none, and can notice what one left behind.
func randomTests(random *rand.Rand, file int) string {
	var text strings.Builder
	for i := range 1 + random.IntN(2) {
		entered := []string{"none"}
		fmt.Fprintf(&text, `test T%d_%d{"stateless":%t,"hermetic":true}`, file, i, random.IntN(2) == 0)
		for f := range randomFunctions {
			if random.IntN(5) > 0 {
				continue
			}
			entered = append(entered, fmt.Sprint("F", f))
			for version := range 2 {
				fmt.Fprintf(&text, " f%dv%d=%s", f, version, []string{"passed", "passed", "passed", "failed"}[random.IntN(4)])
			}
		}
		fmt.Fprintf(&text, " enters=%s\n", strings.Join(entered, ","))
	}
	if random.IntN(3) > 0 {
		fmt.Fprintf(&text, `test Slow%d{"ms":200,"hermetic":true} ~f%dv0=failed enters=none`, file, random.IntN(5*randomFunctions))
	}
	return text.String()
}

func TestSavedVerdictsAndBaselinesAndSharedRunsChangeNoOutcome(t *testing.T) {
	const steps = 60
	toy, random := newToyProject(t), rand.New(rand.NewPCG(14, 1))
	editFunction := func(f int) {
		toy.repo.Write(gittest.Files{fmt.Sprintf("f%d.toy", f): fmt.Sprintf("fn F%[1]d arm:f%[1]dv%d\n", f, random.IntN(2))})
	}
	editTests := func(file int) {
		toy.repo.Write(gittest.Files{fmt.Sprintf("t%d_test.toy", file): randomTests(random, file)})
	}
	run := func(capabilities, command string) string {
		toy.repo.Write(gittest.Files{"toy.mod": "units=code can=" + capabilities})
		return toy.perform(command)
	}
	for i := range randomFunctions {
		editFunction(i)
		editTests(i)
	}

	// Any of several killers may be named.
	varying, reused, spared, shared := regexp.MustCompile(` by \w+|, cached|spared: \d+\n`), 0, 0, 0
	for step := range steps {
		switch random.IntN(5) {
		case 0:
			run("skip,together", `run cache {"save_baseline":true}`)
		case 1, 2:
			editTests(random.IntN(randomFunctions + 1))
		default:
			editFunction(random.IntN(randomFunctions))
		}
		some := random.Perm(randomFunctions)
		scope := fmt.Sprintf(`{"scope":{"kind":"paths","paths":["f%d.toy","f%d.toy","f%d.toy","f%d.toy"]}}`, some[0], some[1], some[2], some[3])
		cached := run("skip,together", "run cache "+scope)
		journal, _ := os.ReadFile(journalPath("journal")) // A run with all verdicts cached writes none.
		shared += strings.Count(string(journal), "+")
		fresh := run("", "run "+scope)
		if varying.ReplaceAllString(cached, "") != varying.ReplaceAllString(fresh, "") {
			t.Fatalf("step %d\nwith the cache:\n%s\nwithout:\n%s", step, cached, fresh)
		}
		reused, spared = reused+strings.Count(cached, ", cached"), spared+strings.Count(cached, "spared")
	}
	if reused == 0 || spared == 0 || shared == 0 {
		t.Errorf("%d verdicts and %d baselines were reused, and %d wekufe joined another's run", reused, spared, shared)
	}
}
