package engine

import (
	"os"
	"slices"
	"strconv"
	"strings"
)

// withheld are the variables that a project's code never sees; a final * stands for any ending.
var withheld = []string{
	// Credentials of kalku and of the runner.
	"INPUT_TOKEN", "GITHUB_TOKEN", "KALKU_TOKEN", "KALKU_BOT_*", "ACTIONS_*",
	// Files through which a step commands the runner.
	"GITHUB_ENV", "GITHUB_OUTPUT", "GITHUB_PATH", "GITHUB_STATE", "GITHUB_STEP_SUMMARY",
	// Set in git hooks; they would point a test's git at the user's repository.
	"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX",
}

func environment(dir string, worker int) []string {
	return append(without(os.Environ(), withheld), "PWD="+dir, "KALKU_WORKER="+strconv.Itoa(worker))
}

func without(env, names []string) []string {
	return slices.DeleteFunc(env, func(variable string) bool {
		return slices.ContainsFunc(names, func(name string) bool {
			return strings.HasPrefix(variable, strings.TrimSuffix(name+"=", "*="))
		})
	})
}
