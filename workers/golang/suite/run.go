package suite

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/kalku/action/workers/golang/inject/shm"
)

const (
	// outputDelay is how long the output of a finished binary is awaited, which a child it left may hold open.
	outputDelay = 50 * time.Millisecond
	// loopPoll is how often the loop guard reads its count.
	loopPoll = 5 * time.Millisecond
	// defaultTimeout and killDelay are go test's: a binary that outlasts its -timeout by killDelay is killed.
	defaultTimeout = 10 * time.Minute
	killDelay      = time.Minute
)

// Runner runs test binaries in one copy of the repository.
type Runner struct {
	Builder
	// Args are the user's arguments for test binaries.
	Args []string
	// MemoryLimit is in bytes, and binds all but a baseline.
	MemoryLimit uint64
	// Programs are the names under which go install would store the repository's main packages.
	Programs []string
}

// Request is one run of a binary.
type Request struct {
	Tests []string
	// Active is the key of the wekufe to switch on, or 0, and Others are those of any more.
	Active int
	Others []int
	// Keys is the highest key in the binary.
	Keys int
	// Baseline traces what each test reaches, and does not stop at a failure.
	Baseline bool
	// The loop guard ends a run that has lasted MinTime and counted more than MaxSteps, unless that is 0.
	MaxSteps uint64
	MinTime  time.Duration
	// Env holds further variables.
	Env []string
}

var errLooped = errors.New("the loop guard ended the tests")

// Run starts a binary as go test would, and reports what happened. When ctx ends, so do the binary and its children.
func (r Runner) Run(ctx context.Context, s *Suite, binary Binary, req Request) (*Report, error) {
	header := shm.Header{
		Parent: int64(os.Getpid()), Active: uint32(req.Active), Tests: uint32(len(req.Tests)), Keys: uint32(req.Keys + 1), Tracing: req.Baseline,
	}
	for i, key := range req.Others {
		header.Others[i].Key = uint32(key)
	}
	home := filepath.Dir(filepath.Dir(binary.Path))
	record, log, gopath := filepath.Join(home, shm.FileName), filepath.Join(home, "access.log"), filepath.Join(home, "gopath")
	args := []string{"-test.testlogfile=" + log, "-test.paniconexit0", "-test.timeout=" + defaultTimeout.String()}
	if !req.Baseline {
		header.ExitOnFailure, header.MemoryLimit = !s.HasMain, r.MemoryLimit
		args = append(args, "-test.failfast")
		if s.UsesGinkgo {
			args = append(args, "-ginkgo.fail-fast")
		}
	}
	// New files each time, since a process left over from an earlier run may still write to the old ones.
	defer os.Remove(record)
	defer os.Remove(log)
	if err := os.WriteFile(record, shm.New(header, strings.Join(req.Tests, "\n"), r.Tool.Tree, os.TempDir()), 0o644); err != nil {
		return nil, err
	}
	env := append(environment(r.Toolchain, binary, record), req.Env...)
	if s.StartsProcesses && len(r.Programs) > 0 {
		defer os.RemoveAll(gopath)
		redirected, err := redirectInstalls(r.Toolchain, gopath, r.Programs)
		if err != nil {
			return nil, err
		}
		env = append(env, redirected...)
	}

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	if limit := timeoutOf(r.Args); limit > 0 {
		// The binary's own timer covers neither init nor TestMain.
		defer time.AfterFunc(limit+killDelay, func() { stop(context.DeadlineExceeded) }).Stop()
	}
	if req.MaxSteps > 0 {
		go guardLoops(ctx, record, req, stop)
	}
	command := exec.CommandContext(ctx, binary.Path, slices.Concat(args, r.Args)...)
	command.Dir = filepath.Join(r.Tool.Tree, s.Dir)
	command.Env = append(command.Environ(), env...)
	output := &transcript{}
	command.Stdout, command.Stderr, command.WaitDelay = output, output, outputDelay
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error {
		// The binary goes first, or the death of a child could still fail a test.
		_ = command.Process.Kill()
		return syscall.Kill(-command.Process.Pid, syscall.SIGKILL)
	}
	began := time.Now()
	err := command.Run()
	if command.ProcessState == nil {
		return nil, errors.Join(fmt.Errorf("starting the tests of %s", s.ID), err)
	}

	content, err := os.ReadFile(record)
	if err != nil {
		return nil, err
	}
	report := &Report{
		Record: shm.View(content), Took: time.Since(began), names: req.Tests,
		exitCode: command.ProcessState.ExitCode(), exit: command.ProcessState.String(), output: output.String(),
	}
	if !command.ProcessState.Exited() {
		report.stoppedBy = context.Cause(ctx)
	}
	report.readExampleFailures()
	report.Accesses, err = readAccesses(log, report.Entries, command.Dir, r.Tool.Tree, began)
	return report, err
}

// guardLoops calls stop once the run has passed the request's limits.
func guardLoops(ctx context.Context, record string, req Request, stop context.CancelCauseFunc) {
	for wait := req.MinTime; ; wait = loopPoll {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
		// The file is gone or being written anew only when this run is over.
		if content, err := os.ReadFile(record); err == nil && ctx.Err() == nil && shm.View(content).Steps() > req.MaxSteps {
			stop(errLooped)
		}
	}
}

// timeoutOf returns the -timeout that a binary goes by when it gets these arguments.
func timeoutOf(args []string) time.Duration {
	if limit, err := time.ParseDuration(flagValue(args, "test.timeout")); err == nil {
		return limit
	}
	return defaultTimeout
}

// flagValue returns the last value that the arguments give to a flag.
func flagValue(args []string, flag string) (last string) {
	for i, arg := range args {
		name, value, hasValue := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		if !hasValue && i+1 < len(args) {
			value = args[i+1]
		}
		if name == flag {
			last = value
		}
	}
	return last
}

// transcript keeps the beginning and the end of what a process prints.
type transcript struct {
	head, tail []byte
}

const transcriptPart = 1 << 20

func (t *transcript) Write(p []byte) (int, error) {
	n := min(len(p), transcriptPart-len(t.head))
	t.head, t.tail = append(t.head, p[:n]...), append(t.tail, p[n:]...)
	if len(t.tail) > 2*transcriptPart {
		t.tail = append(t.tail[:0], t.tail[len(t.tail)-transcriptPart:]...)
	}
	return len(p), nil
}

func (t *transcript) String() string { return string(t.head) + string(t.tail) }
