// Package process owns the processes that run a project's code: their lives, deadlines and memory.
package process

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"

	"github.com/kalku/action/internal/timeouts"
)

// Spec says how to start a process.
type Spec struct {
	Command []string
	Dir     string
	Env     []string
}

// Process is a command under a subreaper. Its descendants live until Close, and no longer.
type Process struct {
	subreaper  *exec.Cmd
	parentPipe *os.File
	pid        int
	log        Tail
	// ended closes when the command has ended; failure then says how, if badly.
	ended   chan struct{}
	failure string
}

// Run runs a command to its end. What it left running, such as a database, stays until Close.
func Run(ctx context.Context, spec Spec) (*Process, error) {
	ctx, cancel := timeouts.Within(ctx, timeouts.ProjectCommand, "the command")
	defer cancel()
	p, err := start(spec, nil, nil)
	if err != nil {
		return nil, err
	}
	select {
	case <-p.ended:
		if p.failure == "" {
			return p, nil
		}
		p.Close()
		return nil, errors.New(p.exitSummary())
	case <-ctx.Done():
		p.Close()
		return nil, context.Cause(ctx)
	}
}

// start takes nil for no input, and for output that goes to the log.
func start(spec Spec, stdin, stdout *os.File) (*Process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	childEnd, parentPipe, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childEnd.Close()
	statusPipe, statusWriter, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, parentPipe.Close())
	}

	p := &Process{parentPipe: parentPipe, ended: make(chan struct{})}
	p.subreaper = exec.Command(self, append([]string{SubreaperSubcommand}, spec.Command...)...)
	p.subreaper.Dir, p.subreaper.Env = spec.Dir, spec.Env
	p.subreaper.Stdout, p.subreaper.Stderr = &p.log, &p.log
	if stdin != nil {
		p.subreaper.Stdin, p.subreaper.Stdout = stdin, stdout
	}
	p.subreaper.ExtraFiles = []*os.File{childEnd, statusWriter}
	// Its own group, so that Ctrl-C reaches kalku alone and never looks like a test's failure.
	p.subreaper.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	p.subreaper.WaitDelay = timeouts.LastOutput
	if err := errors.Join(p.subreaper.Start(), statusWriter.Close()); err != nil {
		return nil, errors.Join(err, parentPipe.Close(), statusPipe.Close())
	}

	statuses := json.NewDecoder(statusPipe)
	first := readStatus(statuses)
	p.pid = first.PID
	go func() {
		defer close(p.ended)
		defer statusPipe.Close()
		p.failure = readStatus(statuses).Failure
	}()
	if first.PID == 0 {
		p.Close()
		return nil, fmt.Errorf("cannot start %s: %s", spec.Command[0], first.Failure)
	}
	return p, nil
}

func readStatus(statuses *json.Decoder) status {
	var n status
	if statuses.Decode(&n) != nil {
		n.Failure = "its subreaper was ended"
	}
	return n
}

// Close kills the command with all its descendants and waits until they are gone.
func (p *Process) Close() {
	if p.parentPipe.Close() != nil {
		return
	}
	if p.subreaper.Wait() != nil {
		// A subreaper that was itself killed has left its group behind.
		_ = syscall.Kill(-p.subreaper.Process.Pid, syscall.SIGKILL)
	}
	<-p.ended
}

// exitSummary says how the command ended and what it wrote last. Call it after Close.
func (p *Process) exitSummary() string {
	how := p.failure
	if how == "" {
		how = "exit status 0"
	}
	return strings.TrimSpace(how + "\n" + p.log.String())
}

// Tail keeps the end of what is written to it.
type Tail struct {
	mu   sync.Mutex
	text []byte
}

func (t *Tail) Write(chunk []byte) (int, error) {
	const kept = 4 << 10
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, chunk...)
	t.text = t.text[max(0, len(t.text)-kept):]
	return len(chunk), nil
}

func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.ToValidUTF8(string(t.text), "")
}
