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

func TestTheConversationThroughTheAction(t *testing.T) {
	w := newWorld(t)
	scratch := t.TempDir()
	event := filepath.Join(scratch, "event.json")
	converse(t, w, func(again bool) bool {
		if !again {
			must(t, os.WriteFile(event, w.Deliveries()[0].Payload, 0o600))
		}
		checkout, merge := w.Checkout(1)
		step := exec.Command("/proc/self/exe", "action")
		step.Env = []string{
			systemPath, "HOME=" + scratch, "RUNNER_TEMP=" + scratch, "GITHUB_WORKSPACE=" + checkout, "GITHUB_SHA=" + merge,
			"GITHUB_EVENT_NAME=pull_request", "GITHUB_EVENT_PATH=" + event,
			"GITHUB_SERVER_URL=" + w.URL, "GITHUB_API_URL=" + w.APIURL, "GITHUB_GRAPHQL_URL=" + w.GraphQLURL,
			"INPUT_REVIEW=true", "INPUT_TOKEN=" + w.Token(githubtest.Permissions{"contents": githubtest.Write, "pull_requests": githubtest.Write}),
		}
		log, _ := step.CombinedOutput()
		if exit := step.ProcessState.ExitCode(); exit != 0 && exit != 1 {
			t.Fatalf("exit %d:\n%s", exit, log)
		}
		return step.ProcessState.Success()
	})
}
