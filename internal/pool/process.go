// Package pool owns the processes that run a project's code: their lives, deadlines and memory.
package pool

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
	"time"
)

// Spec says how to start a process.
type Spec struct {
	Command []string
	Dir     string
	Env     []string
}

// Process is a command under a keeper. Its descendants live until Close, and no longer.
type Process struct {
	keeper   *exec.Cmd
	lifeline *os.File
	pid      int
	log      Tail
	// ended closes when the command has ended; failure then says how, if badly.
	ended   chan struct{}
	failure string
}

// Run runs a command to its end. What it left running, such as a database, stays until Close.
func Run(ctx context.Context, spec Spec) (*Process, error) {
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
		return nil, errors.New(p.obituary())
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
	theirLifeline, lifeline, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirLifeline.Close()
	newsPipe, theirNews, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, lifeline.Close())
	}

	p := &Process{lifeline: lifeline, ended: make(chan struct{})}
	p.keeper = exec.Command(self, append([]string{KeeperSubcommand}, spec.Command...)...)
	p.keeper.Dir, p.keeper.Env = spec.Dir, spec.Env
	p.keeper.Stdout, p.keeper.Stderr = &p.log, &p.log
	if stdin != nil {
		p.keeper.Stdin, p.keeper.Stdout = stdin, stdout
	}
	p.keeper.ExtraFiles = []*os.File{theirLifeline, theirNews}
	// Its own group, so that Ctrl-C reaches kalku alone and never looks like a test's failure.
	p.keeper.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	p.keeper.WaitDelay = time.Second
	if err := errors.Join(p.keeper.Start(), theirNews.Close()); err != nil {
		return nil, errors.Join(err, lifeline.Close(), newsPipe.Close())
	}

	told := json.NewDecoder(newsPipe)
	first := hear(told)
	p.pid = first.PID
	go func() {
		defer close(p.ended)
		defer newsPipe.Close()
		p.failure = hear(told).Failure
	}()
	if first.PID == 0 {
		p.Close()
		return nil, fmt.Errorf("cannot start %s: %s", spec.Command[0], first.Failure)
	}
	return p, nil
}

func hear(told *json.Decoder) news {
	var n news
	if told.Decode(&n) != nil {
		n.Failure = "its keeper was ended"
	}
	return n
}

// Close kills the command with all its descendants and waits until they are gone.
func (p *Process) Close() {
	if p.lifeline.Close() != nil {
		return
	}
	if p.keeper.Wait() != nil {
		// A keeper that was itself killed has left its group behind.
		_ = syscall.Kill(-p.keeper.Process.Pid, syscall.SIGKILL)
	}
	<-p.ended
}

// obituary says how the command ended and what it wrote last. Call it after Close.
func (p *Process) obituary() string {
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
