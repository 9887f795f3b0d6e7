package engine_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/gittest"
	"github.com/kalku/action/internal/kalkutest"
	"github.com/kalku/action/internal/report"
)

func TestAPlugInWorkerGivesTheVerdictsOfPatchingByHand(t *testing.T) {
	root := shellProject(t, gittest.Files{"gate.sh": gate, "test_gate.sh": checkAdult}).Root
	for _, workers := range []int{1, 4} {
		r := kalkutest.Run(t, root, func(req *engine.Request) { req.Config.Run.Workers = workers })
		wantOutcomes(t, r, report.ExitGated, report.Killed, report.Survived)
		kalkutest.Cold(t, root, r, "sh test_gate.sh")
		survivor, killed := r.Wekufe[0], r.Wekufe[1]
		if *killed.KilledBy != "test_gate.sh" || survivor.KilledBy != nil || survivor.CoveringCount != 1 || *r.Score != 0.5 {
			t.Errorf("wrong evidence or score: %+v", r)
		}
		wantText(t, []string{survivor.Hint}, "`-le` for `-lt`")
	}
}

func TestAnAlreadyFailingTestIsNamedAndKillsNothing(t *testing.T) {
	r := kalkutest.Run(t, shellProject(t, gittest.Files{"gate.sh": gate, "test_gate.sh": checkAdult, "test_broken.sh": "false"}).Root)
	wantOutcomes(t, r, report.ExitUnmeasured, report.Killed, report.Survived)
	if !slices.Equal(r.FailingTests, []string{"test_broken.sh"}) || r.Complete {
		t.Errorf("failing tests %q, complete %v", r.FailingTests, r.Complete)
	}
}

func TestARunStopsWhenNoTestPasses(t *testing.T) {
	r := kalkutest.Run(t, shellProject(t, gittest.Files{"gate.sh": gate, "test_broken.sh": "false"}).Root)
	wantOutcomes(t, r, report.ExitUnmeasured)
	wantText(t, r.Errors, "no test passes")
	wantText(t, r.FailingTests, "test_broken.sh")
}

func TestCodeWithNoTestsIsUncovered(t *testing.T) {
	r := kalkutest.Run(t, shellProject(t, gittest.Files{"gate.sh": gate}).Root)
	wantOutcomes(t, r, report.ExitGated, report.NoCoverage, report.NoCoverage)
}

func TestATestThatPassesOnRetryIsFlakyAndJudgesNothing(t *testing.T) {
	outside(t)
	r := kalkutest.Run(t, shellProject(t, gittest.Files{
		"gate.sh": gate, "test_other.sh": "true",
		"test_flaky.sh": "mkdir \"$OUTSIDE/once\" && exit 1\n" + checkAdult,
	}).Root)
	wantOutcomes(t, r, report.ExitGated, report.Survived, report.Survived)
	wantText(t, r.FlakyTests, "test_flaky.sh")
}

func TestAKillerThatAlsoFailsWithoutTheWekufeIsNotBelieved(t *testing.T) {
	outside(t)
	r := kalkutest.Run(t, shellProject(t, gittest.Files{"gate.sh": harmless, "test_once.sh": `mkdir "$OUTSIDE/once"`}).Root)
	wantOutcomes(t, r, report.ExitUnmeasured, report.Nondeterministic)
	wantText(t, r.FlakyTests, "test_once.sh")
}

func TestTestsThatNeedTheirOrderAreRunInIt(t *testing.T) {
	// The slow test is the last that kalku would choose, and the other fails without it.
	r := kalkutest.Run(t, shellProject(t, gittest.Files{
		"gate.sh": gate, "test_a.sh": "sleep 0.1; touch made", "test_gate.sh": "rm made || exit 1\n" + checkAdult,
	}).Root)
	wantOutcomes(t, r, report.ExitGated, report.Killed, report.Survived)
	if len(r.FlakyTests) > 0 {
		t.Errorf("%q is not flaky", r.FlakyTests)
	}
}

func TestAClashBetweenWorkersIsNeverAKill(t *testing.T) {
	dir := outside(t)
	r := kalkutest.Run(t, shellProject(t, gittest.Files{
		"gate.sh": strings.Repeat(harmless, 6),
		"test_port.sh": `mkdir "$OUTSIDE/port" || { echo $KALKU_WORKER >>"$OUTSIDE/clashed"; exit 1; }
			# After the baseline the port is held until another worker has clashed, however slowly that one starts.
			while [ -e "$OUTSIDE/baselined" ] && [ ! -e "$OUTSIDE/clashed" ]; do sleep 0.01; done
			touch "$OUTSIDE/baselined"; sleep 0.05; rmdir "$OUTSIDE/port"`,
	}).Root, func(req *engine.Request) { req.Config.Run.Workers, req.Config.Run.TimeoutFloorMS = 4, 60_000 })
	wantOutcomes(t, r, report.ExitGated, slices.Repeat([]report.Outcome{report.Survived}, 6)...)
	if numbers := words(t, filepath.Join(dir, "clashed")); strings.Trim(strings.Join(numbers, ""), "1234") != "" || len(numbers) == 0 {
		t.Errorf("the workers that clashed were %q", numbers)
	}
}

func TestABusyMachineCausesNoTimeout(t *testing.T) {
	r := kalkutest.Run(t, shellProject(t, gittest.Files{
		"gate.sh":      strings.Repeat(harmless, 8),
		"test_burn.sh": "i=0; while [ $i != 150000 ]; do i=$((i+1)); done",
	}).Root, func(req *engine.Request) { req.Config.Run.Workers = 8 })
	wantOutcomes(t, r, report.ExitGated, slices.Repeat([]report.Outcome{report.Survived}, 8)...)
}

func TestAnEndlessLoopIsATimeoutAndLeavesNoProcess(t *testing.T) {
	dir := outside(t)
	r := kalkutest.Run(t, shellProject(t, gittest.Files{
		"gate.sh":      "until [ 1 -ge 1 ]; do sleep 0.01; done\n" + gate,
		"test_gate.sh": "(setsid sleep 600 & echo $! >>\"$OUTSIDE/pids\")\n" + checkAdult,
	}).Root, oneWorker)
	wantOutcomes(t, r, report.ExitGated, report.Timeout, report.Killed, report.Survived)
	wantDead(t, filepath.Join(dir, "pids"))
	if *r.Score != 0.5 {
		t.Errorf("the timeout was scored: %v", *r.Score)
	}
}

func TestPassingTheMemoryCeilingIsACrashAndTheRunGoesOn(t *testing.T) {
	r := kalkutest.Run(t, shellProject(t, gittest.Files{
		"gate.sh":      "[ 1 -ge 1 ] || { head -c 400000000 /dev/zero; sleep 600; } | tail\n" + gate,
		"test_gate.sh": checkAdult,
	}).Root, oneWorker, func(req *engine.Request) {
		req.Config.Run.MemoryLimitMB, req.Config.Run.TimeoutFloorMS = new(100), 60000
	})
	wantOutcomes(t, r, report.ExitGated, report.Crashed, report.Killed, report.Survived)
	wantText(t, []string{r.Wekufe[1].Why}, "memory ceiling of 100 MB")
}

func TestATestThatDiesHidesNoKiller(t *testing.T) {
	r := kalkutest.Run(t, shellProject(t, gittest.Files{
		"gate.sh":      gate,
		"test_a.sh":    ". ./gate.sh\nadult 18 && small 1 || kill -9 $$\n",
		"test_gate.sh": "sleep 0.1\n" + checkAdult,
	}).Root, oneWorker)
	wantOutcomes(t, r, report.ExitGated, report.Killed, report.Survived)
}

func TestAWorkerEndedFromOutsideIsTriedAgain(t *testing.T) {
	outside(t)
	r := kalkutest.Run(t, shellProject(t, gittest.Files{
		"gate.sh":      `[ 1 -ge 1 ] || ! mkdir "$OUTSIDE/once" || kill -9 $PPID`,
		"test_gate.sh": ". ./gate.sh",
	}).Root)
	wantOutcomes(t, r, report.ExitGated, report.Survived)
}
