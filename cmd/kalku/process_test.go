//go:build linux || darwin

package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/kalku/action/internal/gittest"
	"github.com/kalku/action/internal/kalkutest"
	"github.com/kalku/action/internal/report"
)

// waitingTest tells its process id, and those of its worker and of a child, and then waits to be ended.
const waitingTest = `package shop

import (
	"fmt"
	"os"
	"os/exec"
	"testing"
)

func TestWaits(t *testing.T) {
	child := exec.Command("sleep", "600")
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	pids := fmt.Sprintln(os.Getpid(), os.Getppid(), child.Process.Pid)
	if err := os.WriteFile(os.Getenv("PIDS"), []byte(pids), 0o644); err != nil {
		t.Fatal(err)
	}
	_ = child.Wait()
}
`

func TestASignalLeavesNoProcessAndNoReni(t *testing.T) {
	kalkutest.SkipIfShort(t)
	repo := shop(t)
	repo.Commit(gittest.Files{"waits_test.go": waitingTest})
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		before, pidFile := repo.Snapshot(), filepath.Join(t.TempDir(), "pids")
		cmd, temp := kalku(t, repo, "run", "--all", "--spells", "compare", "--format", "json")
		var output bytes.Buffer
		cmd.Stdout, cmd.Env = &output, append(cmd.Env, "PIDS="+pidFile)
		must(t, cmd.Start())
		ended := make(chan struct{})
		go func() {
			defer close(ended)
			_ = cmd.Wait()
		}()

		var pids []byte
		for !bytes.HasSuffix(pids, []byte("\n")) {
			select {
			case <-ended:
				t.Fatalf("kalku ended before its tests began:\n%s", &output)
			case <-time.After(20 * time.Millisecond):
				pids, _ = os.ReadFile(pidFile)
			}
		}
		must(t, cmd.Process.Signal(signal))
		<-ended

		r, err := report.Read(&output)
		must(t, err)
		if code := cmd.ProcessState.ExitCode(); code != report.ExitUnmeasured || !slices.Contains(r.Incomplete, "the run was interrupted") {
			t.Errorf("%v: exit %d, because of %q", signal, code, r.Incomplete)
		}
		if reasons := strings.Join(r.Incomplete, "\n"); !strings.Contains(reasons, signal.String()+" signal") || strings.Contains(reasons, "--limit") {
			t.Errorf("%v: it blames %q", signal, reasons)
		}
		for field := range strings.FieldsSeq(string(pids)) {
			if pid, _ := strconv.Atoi(field); !errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) {
				t.Errorf("%v: process %s of %s is left", signal, field, pids)
			}
		}
		if left, err := os.ReadDir(temp); err != nil || len(left) > 0 {
			t.Errorf("%v: the temporary directory holds %v (%v)", signal, left, err)
		}
		if repo.Snapshot() != before {
			t.Errorf("%v: the working tree was written to", signal)
		}
	}
}

func TestATerminalGetsAProgressBarAndColourUnlessToldNot(t *testing.T) {
	kalkutest.SkipIfShort(t)
	repo := shop(t)
	for noColor, wantColour := range map[string]bool{"": true, "1": false} {
		cmd, _ := kalku(t, repo, "run", "--all", "--spells", "compare")
		cmd.Env = append(cmd.Env, "TERM=xterm", "NO_COLOR="+noColor)
		terminal, err := pty.Start(cmd)
		must(t, err)
		// Linux ends the reading with an error once the command has gone.
		screen, _ := io.ReadAll(terminal)
		must(t, terminal.Close())
		if err := cmd.Wait(); fmt.Sprint(err) != "exit status 1" {
			t.Fatalf("%v:\n%s", err, screen)
		}
		bar, rest, cleared := strings.Cut(string(screen), "\r\x1b[K")
		if !cleared || !strings.Contains(bar, "█ 1 of 1 changes tried") {
			t.Errorf("no bar was drawn and cleared: %q", screen)
		}
		if strings.Contains(rest, "\x1b[") != wantColour {
			t.Errorf("with NO_COLOR=%s: %q", noColor, rest)
		}
	}
}
