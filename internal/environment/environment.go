// Package environment decides which variables a project's code gets, and which of them can change a verdict.
package environment

import (
	"os"
	"slices"
	"strconv"
	"strings"
)

// In these lists a final * stands for any ending.
var (
	// withheld are the variables that a project's code never sees.
	withheld = []string{
		// Credentials of kalku and of the runner.
		"INPUT_TOKEN", "GITHUB_TOKEN", "KALKU_TOKEN", "KALKU_BOT_*", "ACTIONS_*",
		// Files through which a step commands the runner.
		"GITHUB_ENV", "GITHUB_OUTPUT", "GITHUB_PATH", "GITHUB_STATE", "GITHUB_STEP_SUMMARY",
		// Set in git hooks; they would point a test's git at the user's repository.
		"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX",
	}
	// shellOwn are kept by a shell for itself.
	shellOwn = []string{"_", "PWD", "OLDPWD", "SHLVL"}
	// perTerminalOrJob differ from one terminal or CI job to the next.
	perTerminalOrJob = []string{
		"HOSTNAME", "WINDOWID", "TERM_SESSION_ID", "TMUX", "TMUX_PANE", "XDG_SESSION_*",
		"SSH_AGENT_PID", "SSH_AUTH_SOCK", "SSH_CLIENT", "SSH_CONNECTION", "SSH_TTY",
		"INVOCATION_ID", "JOURNAL_STREAM", "SYSTEMD_EXEC_PID",
		"GITHUB_RUN_*", "GITHUB_SHA", "GITHUB_REF*", "GITHUB_JOB", "RUNNER_NAME",
	}
	// runnerOwn are all the runner's in a GitHub Actions job, and may be the user's anywhere else.
	runnerOwn = []string{"GITHUB_*", "RUNNER_*"}
)

// ForTests returns the NAME=value pairs of a process that runs in dir for a worker.
func ForTests(dir string, worker int) []string {
	return append(without(os.Environ(), withheld), "PWD="+dir, "KALKU_WORKER="+strconv.Itoa(worker))
}

// Split sorts the variables that tests get. Stable ones can change any verdict. Volatile ones name
// the terminal or the CI job, and matter only to a project that reads them.
func Split() (stable, volatile []string) {
	names := perTerminalOrJob
	if os.Getenv("GITHUB_ACTIONS") == "true" {
		names = slices.Concat(names, runnerOwn)
	}
	for _, variable := range slices.Sorted(slices.Values(without(os.Environ(), slices.Concat(withheld, shellOwn)))) {
		if named(variable, names) {
			volatile = append(volatile, variable)
		} else {
			stable = append(stable, variable)
		}
	}
	return stable, volatile
}

func without(env, names []string) []string {
	return slices.DeleteFunc(env, func(variable string) bool { return named(variable, names) })
}

func named(variable string, names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		return strings.HasPrefix(variable, strings.TrimSuffix(name+"=", "*="))
	})
}
