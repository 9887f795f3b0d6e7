//go:build linux

package bot_test

import (
	"fmt"
	"maps"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/kalku/action/internal/githubtest"
)

// stuckOnce is a well-tested change whose first run never ends. A download says that it has begun.
func stuckOnce(w *world) files {
	change := maps.Clone(wellTested)
	change[".kalku.toml"] = withSetup("test -e ~/begun || { touch ~/begun; curl -s " + w.registry.URL + "; sleep 3000; }")
	return change
}

func (w *world) awaitDownloads(count int32) {
	w.t.Helper()
	eventually(w.t, "the run has begun", func() bool { return w.downloads.Load() == count })
}

func TestAPushOrAClosingCancelsTheRun(t *testing.T) {
	w := newWorld(t)
	p := w.startBot()
	old := w.Head(w.OpenPull(stuckOnce(w)))
	p.deliverAll()
	w.awaitDownloads(1)
	newer := w.Push(1, onlyProse)
	p.deliverAll()
	p.deliverUntilIdle()
	w.wantChecks(old, "cancelled")
	w.wantChecks(newer, "success")

	closed := w.Head(w.OpenPull(stuckOnce(w)))
	p.deliverAll()
	w.awaitDownloads(2)
	w.Close(2)
	p.deliverAll()
	p.deliverUntilIdle()
	w.wantChecks(closed, "cancelled")
}

func TestTheCheckShowsProgress(t *testing.T) {
	w := newWorld(t)
	head := w.Head(w.OpenPull(files{
		".kalku.toml":  withSetup("true") + "timeout_floor_ms = 3000000\n",
		"gate.py":      "def first(a, b):\n    return a == b\n\n\n" + gate,
		"test_gate.py": hangingTest,
	}))
	w.startBot().deliverAll()
	eventually(t, "the check counts changes", func() bool {
		checks := w.Checks(head)
		return len(checks) == 1 && checks[0].Status() == "in_progress" && strings.HasSuffix(checks[0].Title, " of 2 changes")
	})
}

func TestShuttingDownPutsTheRunBack(t *testing.T) {
	w := newWorld(t)
	p := w.startBot()
	head := w.Head(w.OpenPull(stuckOnce(w)))
	p.deliverAll()
	w.awaitDownloads(1)
	must(t, p.stop(syscall.SIGTERM))
	w.wantChecks(head, "")

	p.start()
	p.deliverUntilIdle()
	w.wantChecks(head, "success")
	wantText(t, p.get("/metrics"), "kalku_jobs_rescued_total 0")
}

func TestWhatCannotBeMeasuredFailsTheCheck(t *testing.T) {
	w := newWorld(t)
	p := w.startBot("--time-limit=3s")
	stuck := w.Head(w.OpenPull(stuckOnce(w)))
	p.deliverUntilIdle()
	wantText(t, w.wantChecks(stuck, "failure").Summary, "Could not measure", "time")

	w = newWorld(t)
	p = w.startBot()
	misspelt := w.Head(w.OpenPull(files{".kalku.toml": "[run]\nspels = []\n"}))
	p.deliverUntilIdle()
	wantText(t, w.wantChecks(misspelt, "failure").Summary, "spels")

	w.Install(githubtest.Permissions{"checks": githubtest.Write, "pull_requests": githubtest.Write})
	unreadable := w.Head(w.OpenPull(onlyProse))
	p.deliverUntilIdle()
	wantText(t, w.wantChecks(unreadable, "failure").Summary, "not granted")
}

func TestAReviewThatCannotBePostedLeavesTheGateAlone(t *testing.T) {
	w := newWorld(t)
	p := w.startBot()
	w.PushMain(files{".kalku.toml": withSetup("true") + "[score]\nfail_on = []\n"})
	w.SetFault(func(operation string) githubtest.Fault {
		if operation == "pulls/create-review" {
			return githubtest.Fault{Status: http.StatusBadGateway}
		}
		return githubtest.Fault{}
	})
	head := w.Head(w.OpenPull(weaklyTested))
	p.deliverUntilIdle()
	check := w.wantChecks(head, "success")
	wantText(t, check.Summary, "review was not posted", "count > limit")
	if len(check.Annotations) != 1 || check.Annotations[0].Level != "warning" {
		t.Errorf("annotations: %+v", check.Annotations)
	}
}

func TestAMergeQueuesCommitIsCheckedAndCanBeRunAgain(t *testing.T) {
	w := newWorld(t)
	p := w.startBot()
	w.OpenPull(weaklyTested)
	w.Deliveries()
	head := w.Enqueue(1)
	p.deliverUntilIdle()
	w.RerunAll(head)
	p.deliverUntilIdle()
	if check := w.wantChecks(head, "failure", "failure"); len(check.Annotations) != 1 || len(w.Threads(1)) > 0 {
		t.Errorf("annotations %+v, threads %+v", check.Annotations, w.Threads(1))
	}
}

func TestAHeadThatTheAPIShowsLateGetsItsCheck(t *testing.T) {
	w := newWorld(t)
	p := w.startBot()
	w.OpenPull(onlyProse)
	p.deliverUntilIdle()
	w.Lag(1, 2)
	head := w.Push(1, files{"README.md": "Another shop.\n"})
	p.deliverUntilIdle()
	w.wantChecks(head, "success")
}

func TestAMeasurementOutlastsFailuresToPostIt(t *testing.T) {
	w := newWorld(t)
	p := w.startBot()
	failures := map[string]int{"pulls/create-review": 1, "checks/update": 1}
	w.SetFault(func(operation string) githubtest.Fault {
		// The check's progress is shown before the review, and its conclusion after.
		if failures[operation] == 0 || (operation == "checks/update" && failures["posted"] == 0) {
			failures["posted"] += map[string]int{"issues/create-comment": 1}[operation]
			return githubtest.Fault{}
		}
		failures[operation]--
		return githubtest.Fault{Status: http.StatusBadRequest}
	})
	head := w.Head(w.OpenPull(weaklyTested))
	p.deliverUntilIdle()
	check := w.wantChecks(head, "failure")
	wantText(t, p.get("/metrics"), "kalku_job_failures_total 2\n")
	wantText(t, w.Comments(1)[0].Body, fmt.Sprintf("/runs/%d)", check.ID))
	if measured := strings.Count(p.log(), `"msg":"measuring"`); measured != 1 || len(w.Threads(1)) != 1 {
		t.Errorf("measured %d times, with the threads %+v", measured, w.Threads(1))
	}
}
