package action

import "testing"

func TestTheReportsPathIsThatOfLaterSteps(t *testing.T) {
	t.Setenv("RUNNER_WORKSPACE", "/home/runner/work/shop")
	for inContainer, want := range map[string]string{
		"/github/runner_temp/r.json":   "/home/runner/work/_temp/r.json",
		"/github/home/r.json":          "/home/runner/work/_temp/_github_home/r.json",
		"/github/workspace/out/r.json": "out/r.json",
		"out/r.json":                   "out/r.json",
	} {
		if got := onHost(inContainer); got != want {
			t.Errorf("%s is %s on the host, want %s", inContainer, got, want)
		}
	}
}
