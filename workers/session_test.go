package workers_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/kalkutest"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/workers"
)

func verdictsOf(t *testing.T, r *report.Report) (verdicts map[string]string, reused int) {
	t.Helper()
	warned := slices.ContainsFunc(r.Warnings, func(warning string) bool { return warning != engine.RootWarning })
	if !r.Complete || warned || r.Counts[report.Killed] == 0 {
		t.Fatalf("%v, incomplete %q, warnings %q", r.Counts, r.Incomplete, r.Warnings)
	}
	verdicts = map[string]string{}
	for _, w := range r.Wekufe {
		verdicts[w.ID] = fmt.Sprint(w.Location(), w.Outcome, w.CoveringTests)
		if w.Cached {
			reused++
		}
	}
	return verdicts, reused
}

// replaceOnce edits the one file of a fixture that holds old.
func replaceOnce(t *testing.T, root, old, changed string) {
	t.Helper()
	for _, pattern := range []string{"*.*", "[^.]*/*.*", "src/*/java/*/*.*"} {
		paths, _ := filepath.Glob(filepath.Join(root, pattern))
		for _, path := range paths {
			if text, _ := os.ReadFile(path); strings.Contains(string(text), old) {
				if err := os.WriteFile(path, []byte(strings.Replace(string(text), old, changed, 1)), 0o644); err != nil {
					t.Fatal(err)
				}
				return
			}
		}
	}
	t.Fatalf("no file holds %q", old)
}

// Each edit turns a verdict of code that it leaves alone, which a stale cache or worker would miss.
func TestCacheAndWarmWorkersGiveWhatAColdRunGives(t *testing.T) {
	for _, known := range workers.All {
		t.Run(known.Name, func(t *testing.T) {
			t.Parallel()
			root := kalkutest.Project(t, "incremental/"+known.Name)
			session := engine.NewSession(workers.All)
			defer session.Close()
			request := kalkutest.Request(t, root)
			request.NoCache = false
			// The cache is kept between test runs, and this makes the tree one that it has not seen.
			if err := os.WriteFile(filepath.Join(root, "place"), []byte(root), 0o644); err != nil {
				t.Fatal(err)
			}

			request.Limit = 1
			session.Run(t.Context(), request, nil)
			request.Limit = 0
			rest := session.Run(t.Context(), request, nil)
			last, reused := verdictsOf(t, rest)
			if !rest.Warm || rest.Timing.Baseline > 0 || reused == 0 || reused == len(last) {
				t.Errorf("going on after a limit: warm %t, %+v, %d of %d reused", rest.Warm, rest.Timing, reused, len(last))
			}
			if again, reused := verdictsOf(t, engine.Run(t.Context(), request, workers.All, nil)); !maps.Equal(last, again) || reused != len(last) {
				t.Errorf("an unchanged project reused %d of %d verdicts", reused, len(last))
			}

			for _, edit := range []struct {
				name, old, changed string
				local              bool
			}{
				{"a data file", "11\n", "10\n", false},
				{"a function that only wekufe call", " 81", " 70", true},
				{"a test", ">= 5", "== 5", false},
			} {
				replaceOnce(t, root, edit.old, edit.changed)
				warm := session.Run(t.Context(), request, nil)
				got, reused := verdictsOf(t, warm)
				want, _ := verdictsOf(t, kalkutest.Run(t, root))
				if !maps.Equal(got, want) {
					t.Errorf("after editing %s\nwarm: %v\ncold: %v", edit.name, got, want)
				}
				if !turnsAVerdict(last, want) {
					t.Errorf("editing %s changed no verdict", edit.name)
				}
				if edit.local && (reused == 0 || !warm.Warm) {
					t.Errorf("after editing %s: %d verdicts reused, warm %t", edit.name, reused, warm.Warm)
				}
				last = want
			}
		})
	}
}

func turnsAVerdict(before, after map[string]string) bool {
	for id, verdict := range after {
		if before[id] != "" && before[id] != verdict {
			return true
		}
	}
	return false
}

func TestCodeThatTestsReachByChanceFailsNoRun(t *testing.T) {
	for _, known := range workers.All {
		t.Run(known.Name, func(t *testing.T) {
			root := kalkutest.Project(t, "incremental/"+known.Name)
			// The test passes on either path, and the die decides which it takes.
			replaceOnce(t, root, "81", "70")
			die, amount := filepath.Join(t.TempDir(), "die"), filepath.Join(root, "amount.txt")
			if err := errors.Join(os.WriteFile(die, []byte("1"), 0o644), os.Remove(amount), os.Symlink(die, amount)); err != nil {
				t.Fatal(err)
			}
			r := engine.Run(t.Context(), kalkutest.Request(t, root), workers.All, func(p engine.Progress) {
				if p.Total > 0 && p.Done == 0 {
					_ = os.WriteFile(die, []byte("11"), 0o644)
				} else if strings.HasPrefix(p.Message, "checking") {
					// Otherwise the code that the baseline missed is judged by patches, which takes minutes in some languages.
					_ = os.WriteFile(die, []byte("1"), 0o644)
				}
			})
			missed := slices.ContainsFunc(r.Wekufe, func(w report.Wekufe) bool {
				return w.Original == "70" && w.Outcome == report.Survived
			})
			if !r.Complete || !missed {
				t.Errorf("%v, incomplete %q", r.Counts, r.Incomplete)
			}
		})
	}
}
