package action_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kalku/action/internal/action"
	"github.com/kalku/action/internal/gittest"
	"github.com/kalku/action/internal/selfexec"
	"github.com/kalku/action/workers"
)

type (
	files  = gittest.Files
	object = map[string]any
)

const (
	token   = "ghs_0123456789abcdefghij"
	asAStep = "as-a-step"
)

func TestMain(m *testing.M) {
	selfexec.Dispatch()
	if slices.Contains(os.Args, asAStep) {
		os.Exit(action.Run(context.Background(), os.Stdout, workers.All))
	}
	os.Exit(m.Run())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// origin is a repository of shell scripts on a server that serves git and answers every API call with 403.
type origin struct {
	*gittest.Repo
	t        *testing.T
	url      string
	settings string
}

func newOrigin(t *testing.T, content files) origin {
	t.Helper()
	if testing.Short() {
		t.Skip("needs Python")
	}
	worker, err := filepath.Abs("../../examples/shell-worker/worker.py")
	must(t, err)
	o := origin{Repo: gittest.New(t), t: t}
	o.url, o.settings = o.Serve(token), fmt.Sprintf("[workers.shell]\nextensions = ['.sh']\ncommand = ['python3', %q]\n", worker)
	o.Write(files{".kalku.toml": o.settings})
	o.Commit(content)
	return o
}

// push commits to the pull request's branch, which it starts from main the first time.
func (o origin) push(change files) {
	if o.Git("branch", "--list", "work") == "" {
		o.Git("branch", "work", "main")
	}
	o.Git("switch", "--quiet", "work")
	o.Commit(change)
	o.Git("switch", "--quiet", "main")
}

func (o origin) pullRequest(from string) object {
	return object{"pull_request": object{
		"number": 1,
		"base":   object{"ref": "main", "sha": o.Git("merge-base", "main", "work")},
		"head":   object{"sha": o.Git("rev-parse", "work"), "repo": object{"full_name": from}},
	}}
}

// job is a step as the runner sets it up.
type job struct {
	t        *testing.T
	program  string
	checkout *gittest.Repo
	env      []string
}

func (o origin) job(commit, eventName string, payload object) job {
	o.t.Helper()
	payload["repository"] = object{"default_branch": "main"}
	encoded, err := json.Marshal(payload)
	must(o.t, err)
	event := filepath.Join(o.t.TempDir(), "event.json")
	must(o.t, os.WriteFile(event, encoded, 0o644))
	checkout := o.Checkout(commit)
	checkout.Git("config", "http."+o.url+"/.extraheader", "AUTHORIZATION: basic "+token)
	return job{o.t, os.Args[0], checkout, []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + o.t.TempDir(), "INPUT_TOKEN=" + token, "ACTIONS_RUNTIME_TOKEN=runtime-secret",
		"GITHUB_WORKSPACE=" + checkout.Root, "GITHUB_EVENT_NAME=" + eventName, "GITHUB_EVENT_PATH=" + event, "GITHUB_REPOSITORY=octo/shop",
		"GITHUB_SERVER_URL=" + o.url, "GITHUB_API_URL=" + o.url + "/api/v3",
	}}
}

func (o origin) pullRequestJob() job {
	return o.job(o.Merge("work"), "pull_request", o.pullRequest("stranger/shop"))
}

// result is all that a step leaves behind.
type result struct {
	t            *testing.T
	exit         int
	log, summary string
	outputs      map[string]string
}

// run checks what holds for every step: the checkout is untouched, and the token is only in its mask.
func (j job) run(env ...string) result {
	j.t.Helper()
	temp := j.t.TempDir()
	cmd := exec.CommandContext(j.t.Context(), j.program, asAStep)
	cmd.Env = slices.Concat(j.env, []string{"RUNNER_TEMP=" + temp, "GITHUB_OUTPUT=" + temp + "/output", "GITHUB_STEP_SUMMARY=" + temp + "/summary"}, env)
	before := j.checkout.Snapshot()
	log, _ := cmd.CombinedOutput()
	if j.checkout.Snapshot() != before {
		j.t.Error("the checkout was written to")
	}
	r := result{t: j.t, exit: cmd.ProcessState.ExitCode(), outputs: map[string]string{}}
	r.log, r.summary = strings.TrimPrefix(string(log), "::add-mask::"+token+"\n"), read(j.t, temp+"/summary")
	if strings.Contains(r.log+r.summary, token) {
		j.t.Errorf("the token is shown:\n%s", r.log)
	}
	for line := range strings.Lines(read(j.t, temp+"/output")) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		r.outputs[name] = value
	}
	return r
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}

// want checks the exit code, and that the log holds each text.
func (r result) want(exit int, texts ...string) result {
	r.t.Helper()
	missing := slices.DeleteFunc(texts, func(text string) bool { return strings.Contains(r.log, text) })
	if r.exit != exit || len(missing) > 0 {
		r.t.Errorf("exit %d, want %d; missing %q in:\n%s", r.exit, exit, missing, r.log)
	}
	return r
}

// lacks checks that the log holds none of the texts.
func (r result) lacks(texts ...string) result {
	r.t.Helper()
	for _, text := range texts {
		if strings.Contains(r.log, text) {
			r.t.Errorf("%q is in:\n%s", text, r.log)
		}
	}
	return r
}
