package process_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/kalku/action/internal/process"
	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/internal/reni"
)

// doomed is a subcommand that stands for a kalku in the middle of a run.
const doomed = "doomed"

func TestMain(m *testing.M) {
	switch os.Args[min(1, len(os.Args)-1)] {
	case process.SubreaperSubcommand:
		os.Exit(process.RunSubreaper(os.Args[2:]))
	case doomed:
		workspace, _ := reni.Open(os.Args[2])
		worker, _ := process.Start(process.Spec{Command: []string{"sh", "-c", "(setsid sleep 600 & echo $! >new; mv new pid); sleep 600"}, Dir: os.Args[2]})
		time.Sleep(time.Hour)
		worker.Close()
		_ = workspace.Close()
	}
	os.Exit(m.Run())
}

func start(t *testing.T, script string) *process.Worker {
	t.Helper()
	worker, err := process.Start(process.Spec{Command: []string{"sh", "-c", script}, Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(worker.Close)
	return worker
}

func TestAHangIsEscalatedFromAbortToResetToKill(t *testing.T) {
	const hang = `read -r cast; echo '{"type":"running"}'; read -r abort; echo "$abort" | grep -q abort || exit; `
	for name, c := range map[string]struct {
		then  string
		alive bool
	}{
		"abort":                 {`echo '{"type":"cast","status":"aborted"}'`, true},
		"abort failed the test": {`echo '{"type":"cast","status":"failed","test":"t"}'`, true},
		"reset":                 {`read -r reset; echo "$reset"`, true},
		"kill":                  {`true`, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			worker := start(t, hang+c.then+"; sleep 600")
			result, err := worker.Cast(t.Context(), protocol.Cast{}, process.Limits{Time: 20 * time.Millisecond})
			if err != nil || result.Status != protocol.Aborted || worker.Alive() != c.alive {
				t.Errorf("got %q, alive %v, error %v", result.Status, worker.Alive(), err)
			}
		})
	}
}

func TestCompilingIsHeldToNeitherLimit(t *testing.T) {
	const compile = `{ head -c 60000000 /dev/zero; sleep 1.2; } | tail >/dev/null; `
	worker := start(t, `read -r cast; `+compile+`echo '{"type":"running"}
{"type":"compiling"}'; `+compile+`echo '{"type":"running"}
{"type":"cast","status":"passed"}'; sleep 600`)
	result, err := worker.Cast(t.Context(), protocol.Cast{}, process.Limits{Time: time.Second, Memory: 30 << 20})
	if err != nil || result.Status != protocol.Passed {
		t.Errorf("got %q, error %v", result.Status, err)
	}
}

func TestACompilerThatNeverEndsIsKilled(t *testing.T) {
	for _, before := range []string{``, `echo '{"type":"running"}'; echo '{"type":"compiling"}'; `} {
		worker := start(t, `read -r cast; `+before+`sleep 600`)
		result, err := worker.Cast(t.Context(), protocol.Cast{}, process.Limits{Time: time.Hour, Compile: 50 * time.Millisecond})
		if err != nil || result.Status != protocol.Aborted || !result.CompileTimedOut || worker.Alive() {
			t.Errorf("got %+v, alive %v, error %v", result, worker.Alive(), err)
		}
	}
}

func TestAWorkerThatDiesBeforeAnyTestRanIsNotTheWekufesDoing(t *testing.T) {
	_, err := start(t, `read -r cast; sleep 600 & kill -9 $$`).Cast(t.Context(), protocol.Cast{}, process.Limits{Time: time.Minute})
	if err == nil || !strings.Contains(err.Error(), "the worker died: signal: killed") {
		t.Errorf("got %v", err)
	}
}

func TestNoProcessAndNoReniOutlivesAKilledKalku(t *testing.T) {
	dir, temp := t.TempDir(), t.TempDir()
	self, _ := os.Executable()
	kalku := exec.CommandContext(t.Context(), self, doomed, dir)
	kalku.Env = append(os.Environ(), "TMPDIR="+temp)
	if err := kalku.Start(); err != nil {
		t.Fatal(err)
	}
	var daemon int
	eventually(t, "the worker has started a daemon", func() bool {
		pid, _ := os.ReadFile(filepath.Join(dir, "pid"))
		daemon, _ = strconv.Atoi(strings.TrimSpace(string(pid)))
		left, _ := os.ReadDir(temp)
		return daemon > 0 && len(left) == 1
	})
	_ = kalku.Process.Kill()
	_ = kalku.Wait()
	eventually(t, "all is gone", func() bool {
		left, _ := os.ReadDir(temp)
		return len(left) == 0 && syscall.Kill(daemon, 0) != nil
	})
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for giveUp := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(giveUp) {
			t.Fatalf("it never came to pass that %s", what)
		}
	}
}

func TestAPlainCommandFailsOnlyByItsExitCode(t *testing.T) {
	for script, want := range map[string]protocol.Status{
		"true": protocol.Passed, "exit 3": protocol.Failed, "kill -SEGV $$": protocol.Crashed, "sleep 600": protocol.Aborted,
		"head -c 300000000 /dev/zero | tail -n 1; sleep 600": protocol.Crashed,
	} {
		limits := process.Limits{Time: time.Hour, Memory: 64 << 20}
		if want == protocol.Aborted {
			limits.Time = time.Millisecond
		}
		result, err := process.RunWithin(t.Context(), process.Spec{Command: []string{"sh", "-c", script}, Dir: t.TempDir()}, limits)
		if err != nil || result.Status != want {
			t.Errorf("%s: %s (%s, error %v), not %s", script, result.Status, result.Message, err, want)
		}
	}
}
