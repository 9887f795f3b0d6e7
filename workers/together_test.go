package workers_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/kalkutest"
	"github.com/kalku/action/internal/report"
)

// Four functions each leave a number behind, and a slow test that runs none of them can check one.
func TestSurvivorsShareOneRunOfTheSuiteAndHideNoKill(t *testing.T) {
	// Rust's baseline also runs each test by itself.
	for name, baselineRuns := range map[string]int{"elixir": 1, "go": 1, "java": 1, "python": 1, "rust": 2} {
		t.Run(name, func(t *testing.T) {
			root, log := kalkutest.Project(t, "together/"+name), filepath.Join(t.TempDir(), "log")
			t.Setenv("SLOW_LOG", log)
			numbers := func(req *engine.Request) {
				req.Config.Run.Spells, req.Config.Run.Workers, req.Config.Run.TimeoutFloorMS = []string{"literal"}, 1, 5000
			}
			r := kalkutest.Run(t, root, numbers)
			if runs, _ := os.ReadFile(log); r.Counts[report.Survived] != 4 || len(runs) != baselineRuns+1 {
				t.Errorf("the slow test ran %d times, for %v with the errors %q", len(runs), r.Counts, r.Errors)
			}

			t.Setenv("STRICT", "1")
			for _, w := range kalkutest.Run(t, root, numbers).Wekufe {
				if want := map[bool]report.Outcome{true: report.Killed, false: report.Survived}[w.Original == "30"]; w.Outcome != want {
					t.Errorf("%s is %s, and should be %s: %s", w.Location(), w.Outcome, want, w.Why)
				}
			}
		})
	}
}
