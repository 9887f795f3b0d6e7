package pool

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
)

// KeeperSubcommand is the hidden subcommand that runs Keep.
const KeeperSubcommand = "__keeper"

// The keeper's two extra files: a pipe that closes when kalku is done or dead, and one for news.
const (
	lifelineFD = 3
	newsFD     = 4
)

// news is what a keeper tells kalku: first PID or Failure, and later how the command ended.
type news struct {
	PID     int    `json:"pid,omitempty"`
	Failure string `json:"failure,omitempty"`
}

// Keep runs a command and adopts its orphans. When the lifeline closes it kills every
// descendant, so none outlives kalku even if kalku itself is killed.
func Keep(command []string) int {
	syscall.CloseOnExec(lifelineFD)
	syscall.CloseOnExec(newsFD)
	tell := json.NewEncoder(os.NewFile(newsFD, "news"))
	// Caught rather than ignored: an ignored signal would stay ignored in the tests.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)

	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := errors.Join(adoptOrphans(), cmd.Start()); err != nil {
		_ = tell.Encode(news{Failure: err.Error()})
		return 1
	}
	_ = tell.Encode(news{PID: cmd.Process.Pid})
	// The pipes must close when the command's own ends do.
	_, _ = os.Stdin.Close(), os.Stdout.Close()

	childless := make(chan struct{})
	go func() {
		defer close(childless)
		reap(cmd.Process.Pid, tell)
	}()
	_, _ = io.Copy(io.Discard, os.NewFile(lifelineFD, "lifeline"))
	killDescendants(os.Getpid())
	<-childless
	return 0
}

func reap(command int, tell *json.Encoder) {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return
		case pid == command:
			_ = tell.Encode(news{Failure: describe(status)})
		}
	}
}

func describe(status syscall.WaitStatus) string {
	switch {
	case status.Signaled():
		return fmt.Sprintf("signal: %v", status.Signal())
	case status.ExitStatus() != 0:
		return fmt.Sprintf("exit status %d", status.ExitStatus())
	}
	return ""
}
