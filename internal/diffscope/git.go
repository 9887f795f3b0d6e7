package diffscope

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
	"time"
)

// MaxDiffBytes is the size of the largest diff that is read.
const MaxDiffBytes = 64 << 20

// ErrTooLarge is returned for a diff above MaxDiffBytes.
var ErrTooLarge = fmt.Errorf("the diff is larger than %d MiB; split the change, or name the paths to run on", MaxDiffBytes>>20)

// keptVariables are the GIT_ variables that say where git and its settings are, or whom it trusts.
// The others can point git at another repository or change what it prints, as they do inside a hook.
var keptVariables = []string{"GIT_EXEC_PATH=", "GIT_CONFIG_GLOBAL=", "GIT_CONFIG_SYSTEM=", "GIT_CONFIG_NOSYSTEM=", "GIT_SSL_", "GIT_PROXY_"}

// git is one way of calling git.
type git struct {
	dir string
	env []string
	// config holds keys and values in turn. It travels in the environment, where other users cannot read a token.
	config []string
}

func gitIn(dir string) git {
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		kept := slices.ContainsFunc(keptVariables, func(prefix string) bool { return strings.HasPrefix(variable, prefix) })
		return strings.HasPrefix(variable, "GIT_") && !kept
	})
	return git{
		dir: dir,
		env: append(env, "LC_ALL=C", "GIT_OPTIONAL_LOCKS=0", "GIT_NO_LAZY_FETCH=1", "GIT_TERMINAL_PROMPT=0"),
		// In a container the checkout belongs to another user. Nothing that its config names is run.
		config: []string{"safe.directory", "*", "core.fsmonitor", "false", "core.hooksPath", os.DevNull},
	}
}

func (g git) withEnv(variables ...string) git {
	g.env = slices.Concat(g.env, variables)
	return g
}

func (g git) withConfig(keysAndValues ...string) git {
	g.config = slices.Concat(g.config, keysAndValues)
	return g
}

// text runs git and returns what it printed, less the last line ending.
func (g git) text(ctx context.Context, args ...string) (string, error) {
	var out strings.Builder
	err := g.run(ctx, nil, &out, args...)
	return strings.TrimSuffix(out.String(), "\n"), err
}

func (g git) run(ctx context.Context, in io.Reader, out io.Writer, args ...string) error {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir = g.dir
	cmd.Env = append(slices.Clone(g.env), "GIT_CONFIG_COUNT="+strconv.Itoa(len(g.config)/2))
	for i := range len(g.config) / 2 {
		cmd.Env = append(cmd.Env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, g.config[2*i]), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, g.config[2*i+1]))
	}
	var complaint bytes.Buffer
	cmd.Stdin, cmd.Stdout, cmd.Stderr = in, out, &complaint
	// A transport helper can hold the pipes open after git itself is cancelled.
	cmd.WaitDelay = 5 * time.Second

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

// saidNo reports whether git answered a question with no, which is not a failure.
func saidNo(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.ExitCode() == 1
}

// cappedBuffer refuses to grow past MaxDiffBytes, which ends the process that writes to it.
type cappedBuffer struct {
	content []byte
	full    bool
}

func (b *cappedBuffer) Write(p []byte) (int, error) {
	if len(b.content)+len(p) > MaxDiffBytes {
		b.full = true
		return 0, ErrTooLarge
	}
	b.content = append(b.content, p...)
	return len(p), nil
}
