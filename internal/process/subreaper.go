package process

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"github.com/kalku/action/internal/timeouts"
)

// SubreaperSubcommand is the hidden subcommand that runs RunSubreaper.
const SubreaperSubcommand = "__subreaper"

// The subreaper's two extra files: a pipe that closes when kalku is done or dead, and one for status.
const (
	parentPipeFD = 3
	statusFD     = 4
)

// status is what a subreaper tells kalku: first PID or Failure, and later how the command ended.
type status struct {
	PID     int    `json:"pid,omitempty"`
	Failure string `json:"failure,omitempty"`
}

// RunSubreaper runs a command and adopts its orphans. When the parent pipe closes it kills every
// descendant, so none outlives kalku even if kalku itself is killed.
func RunSubreaper(command []string) int {
	syscall.CloseOnExec(parentPipeFD)
	syscall.CloseOnExec(statusFD)
	out := json.NewEncoder(os.NewFile(statusFD, "status"))
	// Caught rather than ignored: an ignored signal would stay ignored in the tests.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)

	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := errors.Join(adoptOrphans(), cmd.Start()); err != nil {
		_ = out.Encode(status{Failure: err.Error()})
		return 1
	}
	_ = out.Encode(status{PID: cmd.Process.Pid})
	// The pipes must close when the command's own ends do.
	_, _ = os.Stdin.Close(), os.Stdout.Close()

	childless := make(chan struct{})
	go func() {
		defer close(childless)
		reap(cmd.Process.Pid, out)
	}()
	_, _ = io.Copy(io.Discard, os.NewFile(parentPipeFD, "parentPipe"))
	deadline := time.Now().Add(timeouts.Kill)
	killDescendants(os.Getpid(), deadline, syscall.Kill)
	select {
	case <-childless:
	case <-time.After(time.Until(deadline)):
	}
	return 0
}

func reap(command int, out *json.Encoder) {
	for {
		var ending syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &ending, 0, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return
		case pid == command:
			_ = out.Encode(status{Failure: describe(ending)})
		}
	}
}

// exitStatus starts the failure of a command that ended by itself.
const exitStatus = "exit status "

func describe(status syscall.WaitStatus) string {
	switch {
	case status.Signaled():
		return fmt.Sprintf("signal: %v", status.Signal())
	case status.ExitStatus() != 0:
		return fmt.Sprint(exitStatus, status.ExitStatus())
	}
	return ""
}
