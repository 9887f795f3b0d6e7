//go:build linux || darwin

package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/kalku/action/internal/gittest"
	"github.com/kalku/action/internal/kalkutest"
	"github.com/kalku/action/internal/report"
)

// draft is a new function, whose comparison its test catches only at 10.
func draft(limit int) gittest.Files {
	return gittest.Files{"large.go": fmt.Sprintf("package shop\n\nfunc Large(n int) bool {\n\treturn n >= %d\n}\n", limit)}
}

// desk is a checkout with the draft in it, and the commands of one user.
type desk struct {
	*gittest.Repo
	t    *testing.T
	env  []string
	temp string
}

func newDesk(t *testing.T) *desk {
	t.Helper()
	d := &desk{Repo: shop(t), t: t}
	d.Write(draft(9))
	d.Write(gittest.Files{"large_test.go": "package shop\n\nimport \"testing\"\n\nfunc TestLarge(t *testing.T) {\n\tif !Large(10) {\n\t\tt.Fail()\n\t}\n}\n"})
	// A socket's path must be shorter than those of t.TempDir can be.
	sockets, err := os.MkdirTemp("/tmp", "run") //nolint:usetesting
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(sockets)) })
	cmd, temp := kalku(t, d.Repo)
	d.env, d.temp = append(cmd.Env, "XDG_RUNTIME_DIR="+sockets), temp
	return d
}

func (d *desk) command(args ...string) *exec.Cmd {
	cmd := exec.Command("kalku", args...)
	cmd.Dir, cmd.Env = d.Root, d.env
	return cmd
}

func (d *desk) start(args ...string) (*exec.Cmd, *bufio.Reader) {
	d.t.Helper()
	cmd := d.command(args...)
	output, err := cmd.StdoutPipe()
	must(d.t, err)
	must(d.t, cmd.Start())
	d.t.Cleanup(func() { _ = cmd.Process.Kill() })
	return cmd, bufio.NewReader(output)
}

func (d *desk) serve(args ...string) (server *exec.Cmd, address string) {
	d.t.Helper()
	server, output := d.start(append([]string{"serve"}, args...)...)
	address, err := output.ReadString('\n')
	must(d.t, err)
	return server, strings.TrimSpace(address)
}

func (d *desk) run(env ...string) (r *report.Report, complaints string) {
	d.t.Helper()
	cmd := d.command("run", "--spells=compare", "--since", "main", "--format=json")
	var out, log bytes.Buffer
	cmd.Stdout, cmd.Stderr, cmd.Env = &out, &log, append(cmd.Environ(), env...)
	_ = cmd.Run()
	r, err := report.Read(&out)
	if err != nil || r.Exit != cmd.ProcessState.ExitCode() {
		d.t.Fatalf("exit %d, %v\n%s", cmd.ProcessState.ExitCode(), err, &log)
	}
	return r, log.String()
}

func (d *desk) wantNothingLeft() {
	d.t.Helper()
	if left, err := os.ReadDir(d.temp); err != nil || len(left) > 0 {
		d.t.Errorf("the temporary directory holds %v (%v)", left, err)
	}
}

func wantOne(t *testing.T, r *report.Report, outcome report.Outcome, warm bool) {
	t.Helper()
	if len(r.Wekufe) != 1 || r.Wekufe[0].Outcome != outcome || r.Warm != warm {
		t.Fatalf("want one that is %s, warm %t; got %v, warm %t, %q", outcome, warm, r.Counts, r.Warm, r.Incomplete)
	}
}

func TestRunUsesTheSessionThatIsThere(t *testing.T) {
	kalkutest.SkipIfShort(t)
	d := newDesk(t)
	server, address := d.serve()
	if info, err := os.Stat(filepath.Dir(address)); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the socket's folder: %v, %v", info, err)
	}
	if output, err := d.command("serve").CombinedOutput(); err == nil || !strings.Contains(string(output), "already running") {
		t.Errorf("a second session: %v\n%s", err, output)
	}
	r, _ := d.run()
	wantOne(t, r, report.Survived, false)

	d.Write(draft(10))
	d.Write(gittest.Files{".large.go.swp": "an editor's"})
	r, _ = d.run()
	wantOne(t, r, report.Killed, true)

	r, complaints := d.run("SHOP_IS_OPEN=1")
	wantOne(t, r, report.Killed, false)
	if !strings.Contains(complaints, "other environment variables") {
		t.Errorf("in another environment: %s", complaints)
	}

	d.Write(gittest.Files{"large.go": "package shop\n\nfunc Large(n int) bool {\n\treturn n >= \n}\n"})
	if r, _ = d.run(); r.Exit != report.ExitUnmeasured || !strings.Contains(strings.Join(r.Errors, ""), "large.go") {
		t.Errorf("half an edit: exit %d, %q", r.Exit, r.Errors)
	}
	d.Write(draft(9))
	r, _ = d.run()
	wantOne(t, r, report.Survived, false)

	must(t, d.command("serve", "--stop").Run())
	must(t, server.Wait())
	d.wantNothingLeft()
}

func TestAnyClientCanAskTheSession(t *testing.T) {
	kalkutest.SkipIfShort(t)
	d := newDesk(t)
	_, address := d.serve()
	dir, _ := json.Marshal(d.Root)
	for request, want := range map[string]string{
		`{"type":"run","version":1,"dir":` + string(dir) + `,"args":["--spells=compare","large.go"]}`: `{"type":"report","report":{"version":1,`,
		`{"type":"run","version":1,"dir":` + string(dir) + `,"args":["--nonsense"]}`:                  `{"type":"error","message":"unknown flag: --nonsense"}`,
		`{"type":"run","version":2}`: `{"type":"error","message":"the session takes`,
		`hello`:                      `{"type":"error","message":"expected a JSON object`,
	} {
		line, err := net.Dial("unix", address)
		must(t, err)
		_, err = fmt.Fprintln(line, request)
		must(t, err)
		var last string
		for replies := bufio.NewScanner(line); replies.Scan(); {
			last = replies.Text()
		}
		must(t, line.Close())
		if !strings.HasPrefix(last, want) {
			t.Errorf("%s\ngot %.200s", request, last)
		}
	}
	must(t, d.command("serve", "--stop").Run())
}

func TestASessionLeavesWhenIdleAndAStaleSocketIsNamed(t *testing.T) {
	kalkutest.SkipIfShort(t)
	d := newDesk(t)
	server, address := d.serve("--idle=50ms")
	must(t, server.Wait())
	if _, err := os.Stat(address); err == nil {
		t.Error("the idle session left its socket")
	}

	server, _ = d.serve()
	must(t, server.Process.Kill())
	_ = server.Wait()
	if r, complaints := d.run(); r.Exit != report.ExitUnmeasured || !strings.Contains(complaints, address+" is now removed") {
		t.Errorf("exit %d: %s", r.Exit, complaints)
	}
	r, _ := d.run()
	wantOne(t, r, report.Survived, false)
}

func TestWatchCastsAgainOnSave(t *testing.T) {
	kalkutest.SkipIfShort(t)
	d := newDesk(t)
	watcher, output := d.start("run", "--watch", "--spells=compare", "--format=json")
	reports := json.NewDecoder(output)
	var first, second report.Report
	must(t, reports.Decode(&first))
	wantOne(t, &first, report.Survived, false)
	d.Write(draft(10))
	must(t, reports.Decode(&second))
	wantOne(t, &second, report.Killed, true)
	must(t, watcher.Process.Signal(syscall.SIGINT))
	_ = watcher.Wait()
	d.wantNothingLeft()
}
