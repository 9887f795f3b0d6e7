//go:build linux

package bot_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/kalku/action/internal/annotate"
	"github.com/kalku/action/internal/githubtest"
)

// door measures pull request 1 as it now is, and says whether the gate passed. again is a re-run with no new push.
type door func(again bool) (passed bool)

func converse(t *testing.T, w *world, measure door) {
	thread := func(step string, line int, resolved bool) githubtest.Thread {
		t.Helper()
		threads := w.Threads(1)
		if len(threads) != 1 || threads[0].Line != line || threads[0].Resolved != resolved || w.Reviews(1) != 1 || len(w.Comments(1)) != 1 {
			t.Fatalf("%s: %d reviews, comments %+v, threads %+v", step, w.Reviews(1), w.Comments(1), threads)
		}
		return threads[0]
	}
	red := func(step string, again bool) {
		t.Helper()
		if measure(again) {
			t.Fatalf("%s: the gate passed with a survivor", step)
		}
	}

	w.OpenPull(weaklyTested)
	red("opened", false)
	wantText(t, thread("opened", 2, false).Body, "- return count >= limit\n+ return count > limit", "both sides are equal", "far", "kalku cast ")

	red("run again", true)
	thread("run again", 2, false)

	w.Push(1, files{"gate.py": "\"\"\"Who may pass.\"\"\"\n\n\n" + gate})
	red("code moved", false)
	thread("code moved", 5, false)

	w.Push(1, files{"test_gate.py": strongTest})
	if !measure(false) {
		t.Fatal("the gate failed with no survivor")
	}
	wantText(t, thread("test added", 5, true).Body, "now caught by", "test_at_the_limit")
	wantText(t, w.Comments(1)[0].Body, "Passed")
}

func TestTheConversationThroughTheBot(t *testing.T) {
	w := newWorld(t)
	p := w.startBot()
	converse(t, w, func(again bool) bool {
		if again {
			w.ExpireTokens()
			w.Rerun(w.Checks(w.Head(1))[0], annotate.RerunButton)
		}
		p.deliverUntilIdle()
		checks := w.Checks(w.Head(1))
		newest := checks[len(checks)-1]
		if !slices.Equal(newest.Statuses, []string{"queued", "in_progress", "completed"}) || (len(checks) == 2) != again {
			t.Fatalf("check runs: %+v", checks)
		}
		if newest.Conclusion == "failure" && (len(newest.Annotations) != 1 || newest.Annotations[0].StartLine != w.Threads(1)[0].Line) {
			t.Fatalf("annotations of %+v", newest)
		}
		return newest.Conclusion == "success"
	})
	wantText(t, p.get("/metrics"), `kalku_runs_total{result="gated"} 3`, `kalku_runs_total{result="passed"} 1`)
}

// step runs the Action on pull request 1, and returns its exit code and log.
func (w *world) step(event githubtest.Delivery, folders []string, env ...string) (int, string) {
	scratch := w.t.TempDir()
	eventFile := filepath.Join(scratch, "event.json")
	must(w.t, os.WriteFile(eventFile, event.Payload, 0o600))
	checkout, merge := w.Checkout(1, folders...)
	step := exec.Command("/proc/self/exe", "action")
	step.Env = append([]string{
		systemPath, "HOME=" + scratch, "RUNNER_TEMP=" + scratch, "GITHUB_WORKSPACE=" + checkout, "GITHUB_SHA=" + merge,
		"GITHUB_EVENT_NAME=pull_request", "GITHUB_EVENT_PATH=" + eventFile,
		"GITHUB_SERVER_URL=" + w.URL, "GITHUB_API_URL=" + w.APIURL, "GITHUB_GRAPHQL_URL=" + w.GraphQLURL,
		"INPUT_REVIEW=true", "INPUT_TOKEN=" + w.Token(githubtest.Permissions{"contents": githubtest.Write, "pull_requests": githubtest.Write}),
	}, env...)
	log, _ := step.CombinedOutput()
	return step.ProcessState.ExitCode(), string(log)
}

func TestTheConversationThroughTheAction(t *testing.T) {
	w := newWorld(t)
	var event githubtest.Delivery
	converse(t, w, func(again bool) bool {
		if !again {
			event = w.Deliveries()[0]
		}
		exit, log := w.step(event, nil, "GITHUB_RUN_ID=77")
		if exit != 0 && exit != 1 {
			t.Fatalf("exit %d:\n%s", exit, log)
		}
		return exit == 0
	})
	wantText(t, w.Comments(1)[0].Body, w.URL+"/octo/shop/actions/runs/77)")
}

func TestASparseCheckoutIsMeasuredWhateverChangesOutsideIt(t *testing.T) {
	const notes = "1\n2\n3\n4\n5\n6\n7\n8\n"
	w := newWorldOf(t, files{".kalku.toml": withSetup("true"), "api/requirements.txt": "", "docs/notes": notes, "docs/old": "old\n"})
	w.OpenPull(files{"api/gate.py": gate, "api/test_gate.py": weakTest, "docs/notes": "first\n" + notes, "docs/new": "new\n"})
	w.PushMain(files{"docs/notes": notes + "last\n", "docs/old": "edited\n"})
	exit, log := w.step(w.Deliveries()[0], []string{"api"}, "INPUT_WORKING-DIRECTORY=api")
	if threads := w.Threads(1); exit != 1 || len(threads) != 1 || threads[0].Path != "api/gate.py" {
		t.Errorf("exit %d and the threads %+v:\n%s", exit, threads, log)
	}
}
