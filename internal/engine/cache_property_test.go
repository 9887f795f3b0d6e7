package engine_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/kalku/action/internal/gittest"
)

const randomFunctions = 4

// randomTests enter some functions, each of which has two versions, and do with each version's wekufe as chance has it.
func randomTests(random *rand.Rand, file int) string {
	var text strings.Builder
	for i := range 1 + random.IntN(2) {
		entered := []string{"none"}
		fmt.Fprintf(&text, `test T%d_%d{"stateless":%t,"hermetic":true}`, file, i, random.IntN(2) == 0)
		for f := range randomFunctions {
			if random.IntN(3) > 0 {
				continue
			}
			entered = append(entered, fmt.Sprint("F", f))
			for version := range 2 {
				fmt.Fprintf(&text, " f%dv%d=%s", f, version, []string{"passed", "failed"}[random.IntN(2)])
			}
		}
		fmt.Fprintf(&text, " enters=%s\n", strings.Join(entered, ","))
	}
	return text.String()
}

func TestSavedVerdictsAndBaselinesChangeNoOutcome(t *testing.T) {
	steps := 60
	if testing.Short() {
		steps = 15
	}
	toy, random := newToyProject(t), rand.New(rand.NewPCG(14, 1))
	editFunction := func(f int) {
		toy.repo.Write(gittest.Files{fmt.Sprintf("f%d.toy", f): fmt.Sprintf("fn F%[1]d arm:f%[1]dv%d\n", f, random.IntN(2))})
	}
	editTests := func(file int) {
		toy.repo.Write(gittest.Files{fmt.Sprintf("t%d_test.toy", file): randomTests(random, file)})
	}
	toy.repo.Write(gittest.Files{"toy.mod": "can=skip units=code"})
	for i := range randomFunctions {
		editFunction(i)
		editTests(i)
	}

	// Any of several killers may be named.
	varying, reused, spared := regexp.MustCompile(` by \w+|, cached|spared: \d+\n`), 0, 0
	for step := range steps {
		switch random.IntN(5) {
		case 0:
			toy.perform(`run cache {"save_baseline":true}`)
		case 1, 2:
			editTests(random.IntN(randomFunctions + 1))
		default:
			editFunction(random.IntN(randomFunctions))
		}
		scope := fmt.Sprintf(`{"scope":{"kind":"paths","paths":["f%d.toy"]}}`, random.IntN(randomFunctions))
		cached, fresh := toy.perform("run cache "+scope), toy.perform("run "+scope)
		if varying.ReplaceAllString(cached, "") != varying.ReplaceAllString(fresh, "") {
			t.Fatalf("step %d\nwith the cache:\n%s\nwithout:\n%s", step, cached, fresh)
		}
		reused, spared = reused+strings.Count(cached, ", cached"), spared+strings.Count(cached, "spared")
	}
	if reused == 0 || spared == 0 {
		t.Errorf("%d runs reused a verdict, and %d a baseline", reused, spared)
	}
}
