// Package git reads the user's repository through the git program: its root, branches, objects and diffs.
// It writes nothing there, takes no lock, fetches nothing unasked, and runs no program that the repository's config names.
package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"github.com/kalku/action/internal/timeouts"
)

// keptVariables are the GIT_ variables that say where git and its settings are, or whom it trusts.
// The others can point git at another repository or change what it prints, as they do inside a hook.
var keptVariables = []string{"GIT_EXEC_PATH=", "GIT_CONFIG_GLOBAL=", "GIT_CONFIG_SYSTEM=", "GIT_CONFIG_NOSYSTEM=", "GIT_SSL_", "GIT_PROXY_"}

// Caller is one way of calling git.
type Caller struct {
	dir string
	env []string
	// config holds keys and values in turn. It travels in the environment, where other users cannot read a token.
	config []string
}

// In calls git in a folder.
func In(dir string) Caller {
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		kept := slices.ContainsFunc(keptVariables, func(prefix string) bool { return strings.HasPrefix(variable, prefix) })
		return strings.HasPrefix(variable, "GIT_") && !kept
	})
	return Caller{
		dir: dir,
		env: append(env, "LC_ALL=C", "GIT_OPTIONAL_LOCKS=0", "GIT_NO_LAZY_FETCH=1", "GIT_TERMINAL_PROMPT=0"),
		// In a container the checkout belongs to another user.
		config: []string{"safe.directory", "*", "core.fsmonitor", "false", "core.hooksPath", os.DevNull},
	}
}

// WithEnv adds variables, each as NAME=value.
func (c Caller) WithEnv(variables ...string) Caller {
	c.env = slices.Concat(c.env, variables)
	return c
}

// WithConfig adds settings.
func (c Caller) WithConfig(keysAndValues ...string) Caller {
	c.config = slices.Concat(c.config, keysAndValues)
	return c
}

// Text runs git and returns what it printed, less the last line ending.
func (c Caller) Text(ctx context.Context, args ...string) (string, error) {
	var out strings.Builder
	err := c.Run(ctx, nil, &out, args...)
	return strings.TrimSuffix(out.String(), "\n"), err
}

// Run runs git. Its error holds git's complaint.
func (c Caller) Run(ctx context.Context, in io.Reader, out io.Writer, args ...string) error {
	ctx, cancel := timeouts.Within(ctx, timeouts.Git, "git "+args[0])
	defer cancel()
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir = c.dir
	cmd.Env = append(slices.Clone(c.env), "GIT_CONFIG_COUNT="+strconv.Itoa(len(c.config)/2))
	for i := range len(c.config) / 2 {
		cmd.Env = append(cmd.Env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, c.config[2*i]), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, c.config[2*i+1]))
	}
	var complaint bytes.Buffer
	cmd.Stdin, cmd.Stdout, cmd.Stderr = in, out, &complaint
	cmd.WaitDelay = timeouts.GitHelper

	err := cmd.Run()
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, exec.ErrNotFound):
		return errors.New("git is not installed, or not on PATH")
	default:
		return fmt.Errorf("git %s: %s (%w)", args[0], bytes.TrimSpace(complaint.Bytes()), err)
	}
}

// SaidNo reports whether git answered a question with no, which is not a failure.
func SaidNo(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.ExitCode() == 1
}

// foundNoRepository reports whether git failed because it found no repository.
// git has one exit code for every fatal error, so only its words tell this case apart.
func foundNoRepository(err error) bool {
	return err != nil && strings.Contains(err.Error(), "not a git repository")
}
