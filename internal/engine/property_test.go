package engine_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kalku/action/internal/config"
	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/report"
)

var suites = flag.Int("suites", 200, "how many random suites the property test plays")

// killers are the tests that fail because of a site's wekufe, in a clean run of the whole suite.
func (m model) killers(site int) (killers []*modelTest) {
	infected := false
	for _, t := range m.Tests {
		if slices.Contains(t.Kills, site) || (infected && slices.Contains(t.Notices, site)) {
			killers = append(killers, t)
		}
		infected = infected || slices.Contains(t.Reaches, site)
	}
	return killers
}

// sound reports whether a test gives the same result in every run of the whole suite, as do those it depends on.
func (m model) sound(t *modelTest) bool {
	if len(t.Notices) > 0 && slices.ContainsFunc(m.Tests, (*modelTest).unsound) {
		return false
	}
	return !t.unsound() && (t.Needs == "" || m.sound(m.test(t.Needs)))
}

func TestNoSuiteGetsAFalsePassOrAFalseKill(t *testing.T) {
	self, err := os.Executable()
	must(t, err)
	count := *suites
	if testing.Short() {
		count /= 10
	}
	met := map[string]int{}
	for seed := range count {
		random := rand.New(rand.NewPCG(uint64(seed), 11))
		m, root, file := randomModel(random), t.TempDir(), filepath.Join(t.TempDir(), "model.json")
		written, _ := json.Marshal(m)
		must(t, os.WriteFile(file, written, 0o644))
		must(t, os.WriteFile(filepath.Join(root, "source.model"), []byte(strings.Repeat("x", m.Sites)), 0o644))
		req := engine.Request{Root: root, Scope: report.Scope{Kind: report.ScopeAll}, Config: config.Default(), NoCache: true}
		req.Config.Workers = map[string]config.Worker{"model": {Command: []string{self, modelSubcommand, file}, Extensions: []string{".model"}}}
		req.Config.Run.Workers = 1
		// With two workers a test's runs interleave, so that a hermetic one with a period can fail for one worker every time.
		if !slices.ContainsFunc(m.Tests, func(t *modelTest) bool { return t.Period > 0 && t.Hermetic }) {
			req.Config.Run.Workers += random.IntN(2)
		}

		r := engine.Run(t.Context(), req, nil, nil)
		met[fmt.Sprint("exit ", r.Exit)]++
		met["flaky"] += len(r.FlakyTests)
		for _, w := range r.Wekufe {
			met[string(w.Outcome)]++
			if fault := m.faultIn(w, r); fault != "" {
				t.Errorf("seed %d, %d workers: site %d is %s, but %s\n%s\n%s", seed, req.Config.Run.Workers, w.Span.End.Byte, w.Outcome, fault, w.Why, written)
			}
		}
	}
	for _, kind := range []string{"exit 0", "exit 1", "exit 2", "flaky", "killed", "survived", "timeout", "nondeterministic"} {
		if met[kind] == 0 && !testing.Short() {
			t.Errorf("no suite gave %s: %v", kind, met)
		}
	}
	t.Log(met)
}

func (m model) faultIn(w report.Wekufe, r *report.Report) string {
	site := w.Span.End.Byte
	killers := m.killers(site)
	hangs := slices.ContainsFunc(m.Tests, func(t *modelTest) bool { return slices.Contains(t.Hangs, site) })
	killsAlone := func(t *modelTest) bool { return m.sound(t) && t.Needs == "" && slices.Contains(t.Kills, site) }
	switch {
	case w.Outcome == report.Error || w.Outcome == report.NotRun:
		return "it should have been judged"
	case w.Outcome == report.Killed && !slices.Contains(killers, m.test(*w.KilledBy)):
		return *w.KilledBy + " does not kill it in a clean run"
	case r.Exit == report.ExitPass && len(killers) == 0 && !hangs:
		return "the run passes, and it would survive"
	case r.Exit == report.ExitPass && w.Outcome == report.Killed && slices.Contains(r.FlakyTests, *w.KilledBy) && m.test(*w.KilledBy).Period > 0:
		return "its killer is known to be flaky"
	case w.Outcome == report.Timeout && !hangs:
		return "no test hangs"
	case w.Outcome != report.Killed && slices.ContainsFunc(killers, killsAlone):
		return "a sound test kills it"
	case w.Outcome == report.Survived && slices.ContainsFunc(killers, m.sound):
		return "a sound test kills it in the whole suite"
	case w.Outcome == report.Nondeterministic && !strings.Contains(strings.Join(r.Incomplete, " "), w.UnsoundTests[0]):
		return "the run is complete, or does not name the test"
	}
	return ""
}
