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

// lingering is how long the output of a finished binary is awaited, which a child it left may hold open.
const lingering = 50 * time.Millisecond

// Runner runs test binaries in one copy of the repository.
type Runner struct {
	Builder
	// Args are the user's arguments for test binaries.
	Args []string
	// MemoryLimit is in bytes, and binds all but a baseline.
	MemoryLimit uint64
}

// Request is one run of a binary.
type Request struct {
	Tests []string
	// Active is the key of the wekufe to switch on, or 0.
	Active int
	// Keys is the highest key in the binary.
	Keys int
	// Baseline traces what each test reaches, and does not stop at a failure.
	Baseline bool
}

// Run starts a binary as go test would, and reports what happened. When ctx ends, so do the binary and its children.
func (r Runner) Run(ctx context.Context, s *Suite, binary Binary, req Request) (*Report, error) {
	header := shm.Header{Parent: int64(os.Getpid()), Active: uint32(req.Active), Tests: uint32(len(req.Tests))}
	header.Keys, header.Tracing = uint32(req.Keys+1), req.Baseline
	args := []string{"-test.paniconexit0", "-test.timeout=10m0s"}
	if !req.Baseline {
		header.ExitOnFailure, header.MemoryLimit = !s.HasMain, r.MemoryLimit
		args = append(args, "-test.failfast")
	}
	// New files each time, since a process left over from an earlier run may still write to the old ones.
	home := filepath.Dir(filepath.Dir(binary.Path))
	record, log := filepath.Join(home, shm.FileName), filepath.Join(home, "access.log")
	defer os.Remove(record)
	defer os.Remove(log)
	if err := os.WriteFile(record, shm.New(header, strings.Join(req.Tests, "\n")), 0o644); err != nil {
		return nil, err
	}

	command := exec.CommandContext(ctx, binary.Path, slices.Concat([]string{"-test.testlogfile=" + log}, args, r.Args)...)
	command.Dir = filepath.Join(r.Tool.Tree, s.Dir)
	command.Env = append(command.Environ(),
		shm.Env+"="+record,
		"PATH="+filepath.Join(r.Toolchain.Root, "bin")+":"+os.Getenv("PATH"),
		// A program that a test builds gets the wekufe too.
		fmt.Sprintf(`GOFLAGS=%s "-overlay=%s"`, r.Toolchain.Flags, binary.Overlay))
	output := &transcript{}
	command.Stdout, command.Stderr, command.WaitDelay = output, output, lingering
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	began := time.Now()
	err := command.Run()
	if command.ProcessState == nil {
		return nil, errors.Join(fmt.Errorf("starting the tests of %s", s.ID), err)
	}

	content, err := os.ReadFile(record)
	if err != nil {
		return nil, err
	}
	report := &Report{Record: shm.View(content), Took: time.Since(began), names: req.Tests, process: command.ProcessState, output: output.String()}
	report.readVerdicts()
	return report, report.readAccesses(log, command.Dir, r.Tool.Tree, began)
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
