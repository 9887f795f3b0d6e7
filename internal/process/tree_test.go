package process

import (
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"
)

func TestAChildThatMayNotBeSignalledIsLeftBehind(t *testing.T) {
	child := exec.Command("sleep", "600")
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = child.Process.Kill(), child.Wait() }()
	tries := 0
	killDescendants(os.Getpid(), time.Now().Add(time.Hour), func(pid int, _ syscall.Signal) error {
		if pid == child.Process.Pid {
			tries++
		}
		return syscall.EPERM
	})
	if tries != 1 {
		t.Errorf("it was signalled %d times", tries)
	}
}
