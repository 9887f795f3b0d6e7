package environment_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/kalku/action/internal/environment"
	"github.com/kalku/action/internal/language"
)

func ours(env []string) string {
	var names []string
	for _, variable := range env {
		if name, ok := strings.CutSuffix(variable, "=ours"); ok {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func TestTestsSeeNoCredential(t *testing.T) {
	for name := range strings.FieldsSeq("INPUT_TOKEN GITHUB_TOKEN KALKU_BOT_KEY ACTIONS_RUNTIME_TOKEN GITHUB_ENV GIT_DIR GIT_DIRTY GITHUB_SHA") {
		t.Setenv(name, "ours")
	}
	env := environment.ForTests("/tree", 2)
	if got := ours(env); got != "GITHUB_SHA GIT_DIRTY" || !slices.Equal(env[len(env)-2:], []string{"PWD=/tree", "KALKU_WORKER=2"}) {
		t.Errorf("got %s, ending in %q", got, env[len(env)-2:])
	}
}

func TestOnlyTheNamesOfATerminalOrJobAreVolatile(t *testing.T) {
	for name := range strings.FieldsSeq("INPUT_SIZE SSH_KEY SSH_TTY GITHUB_RUN_ID RUNNER_MODE OLDPWD GITHUB_TOKEN") {
		t.Setenv(name, "ours")
	}
	for inJob, want := range map[string][2]string{
		"":     {"INPUT_SIZE RUNNER_MODE SSH_KEY", "GITHUB_RUN_ID SSH_TTY"},
		"true": {"INPUT_SIZE SSH_KEY", "GITHUB_RUN_ID RUNNER_MODE SSH_TTY"},
	} {
		t.Setenv("GITHUB_ACTIONS", inJob)
		if stable, volatile := environment.Split(); [2]string{ours(stable), ours(volatile)} != want {
			t.Errorf("GITHUB_ACTIONS=%s: stable %s, volatile %s", inJob, ours(stable), ours(volatile))
		}
	}
}

func TestAVariableThatNamesTheCheckoutNamesTheCopy(t *testing.T) {
	tools := []language.Language{{Toolchain: language.Toolchain{InstallVariables: []string{"TOOL_*"}}}}
	got := environment.Redirect([]string{"OUT=/shop/out", "FAR=/far", "HOME=/shop", "TOOL_HOME=/shop/tool", "LIST=/shop/a:/b"}, tools, func(path string) string {
		if rest, inside := strings.CutPrefix(path, "/shop"); inside {
			return "/copy" + rest
		}
		return ""
	})
	if want := []string{"OUT=/copy/out", "FAR=/far", "HOME=/shop", "TOOL_HOME=/shop/tool", "LIST=/shop/a:/b"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
