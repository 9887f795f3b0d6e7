package engine_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/gittest"
	"github.com/kalku/action/internal/kalkutest"
	"github.com/kalku/action/internal/report"
)

func TestAVerdictIsReusedOnlyWhileAllItRestsOnIsTheSame(t *testing.T) {
	runs, cacheDir := filepath.Join(outside(t), "runs"), t.TempDir()
	repo := shellProject(t, gittest.Files{"gate.sh": gate, "age": "18", "test_gate.sh": `echo ran >>"$OUTSIDE/runs"; . ./gate.sh; adult $(cat age)`})
	floor := 500
	want := func(why string, cached bool, outcomes ...report.Outcome) {
		t.Helper()
		if err := os.WriteFile(runs, nil, 0o644); err != nil {
			t.Fatal(err)
		}
		r := kalkutest.Run(t, repo.Root, func(req *engine.Request) {
			req.NoCache, req.CacheDir, req.Config.Run.TimeoutFloorMS = false, cacheDir, floor
		})
		wantOutcomes(t, r, report.ExitGated, outcomes...)
		if ran := len(words(t, runs)); r.Wekufe[0].Cached != cached || (ran == 0) != cached || r.Wekufe[0].CoveringCount != 1 {
			t.Errorf("%s: tests ran %d times for %+v", why, ran, r.Wekufe[0])
		}
	}
	want("the first run", false, report.Killed, report.Survived)
	t.Setenv("GITHUB_RUN_ID", "2")
	repo.Commit(gittest.Files{".kalku/accepted": "# nothing yet\n"})
	want("another commit in another job", true, report.Killed, report.Survived)
	repo.Write(gittest.Files{"age": "19"})
	want("a data file", false, report.Survived, report.Survived)
	repo.Write(gittest.Files{"age": "18"})
	want("the same content, written later", true, report.Killed, report.Survived)
	t.Setenv("FEATURE", "on")
	want("a variable", false, report.Killed, report.Survived)
	floor++
	want("a setting", false, report.Killed, report.Survived)
}

func TestAFailingTestIsNeverHiddenByTheCache(t *testing.T) {
	cacheDir := t.TempDir()
	root := shellProject(t, gittest.Files{"gate.sh": gate, "test_gate.sh": checkAdult, "test_broken.sh": "false"}).Root
	for range 2 {
		r := kalkutest.Run(t, root, func(req *engine.Request) { req.NoCache, req.CacheDir = false, cacheDir })
		wantOutcomes(t, r, report.ExitUnmeasured, report.Killed, report.Survived)
	}
}
