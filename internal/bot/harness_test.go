//go:build linux

package bot_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/kalku/action/internal/action"
	"github.com/kalku/action/internal/bot"
	"github.com/kalku/action/internal/githubtest"
	"github.com/kalku/action/internal/sandbox"
	"github.com/kalku/action/internal/selfexec"
	"github.com/kalku/action/workers"
)

// The test binary is also both front doors, so that tests can start and kill them as processes.
func TestMain(m *testing.M) {
	selfexec.Dispatch()
	sandbox.Dispatch()
	if len(os.Args) > 1 && os.Args[1] == "bot" {
		os.Exit(bot.Main(os.Args[2:], os.Stdout, os.Stderr))
	}
	if len(os.Args) > 1 && os.Args[1] == "action" {
		os.Exit(action.Run(context.Background(), os.Stdout, workers.All))
	}
	os.Exit(m.Run())
}

// systemPath finds the Python that a sandbox can see.
const systemPath = "PATH=/usr/bin:/bin"

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// openDir is a folder that any user can enter and write to.
func openDir(t testing.TB) string {
	t.Helper()
	if testing.Short() {
		t.Skip("needs bubblewrap, Python and PostgreSQL")
	}
	dir := t.TempDir()
	must(t, os.Chmod(filepath.Dir(dir), 0o755))
	must(t, os.Chmod(dir, 0o777))
	return dir
}

// eventually's time limit is only there to end a test that hangs.
func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for giveUp := time.Now().Add(4 * time.Minute); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(giveUp) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func wantText(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

// world is a simulated GitHub with the App installed, and a registry.
type world struct {
	*githubtest.Server
	t         testing.TB
	keyFile   string
	registry  *httptest.Server
	downloads atomic.Int32
}

func newWorld(t testing.TB) *world { return newWorldOf(t, project) }

func newWorldOf(t testing.TB, main files) *world {
	w := &world{Server: githubtest.New(t, main), t: t, keyFile: filepath.Join(openDir(t), "app.pem")}
	must(t, os.WriteFile(w.keyFile, githubtest.AppKey(), 0o644))
	w.registry = httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, _ *http.Request) {
		w.downloads.Add(1)
		fmt.Fprint(reply, "a package")
	}))
	t.Cleanup(w.registry.Close)
	return w
}

// process is a bot that can be started again with the same settings and data.
type process struct {
	*world
	args    []string
	logFile string

	cmd *exec.Cmd
	url string
	// killed is set by who kills it from another goroutine.
	killed atomic.Bool
}

// newBot has no App yet. Every address it has is one of the world's.
func (w *world) newBot(args ...string) *process {
	p := &process{world: w, logFile: filepath.Join(w.t.TempDir(), "log"), args: append([]string{
		"bot", "--listen=127.0.0.1:0", "--data-dir=" + openDir(w.t), "--github-url=" + w.URL,
		"--registries=" + w.registry.Listener.Addr().String(), "--pace=1ms", "--workers=1", "--shutdown-grace=1ms", "--warm=false",
	}, args...)}
	w.t.Cleanup(func() {
		if p.cmd != nil {
			_ = p.stop(syscall.SIGTERM)
		}
		if w.t.Failed() {
			w.t.Log(p.log())
		}
	})
	return p
}

func (w *world) credentials() []string {
	return []string{"--app-id=" + strconv.Itoa(githubtest.AppID), "--private-key-file=" + w.keyFile, "--webhook-secret=" + githubtest.WebhookSecret}
}

func (w *world) startBot(args ...string) *process {
	p := w.newBot(append(w.credentials(), args...)...)
	p.start()
	return p
}

func (p *process) command() *exec.Cmd {
	cmd := exec.Command("/proc/self/exe", p.args...)
	cmd.Env = []string{systemPath}
	return cmd
}

var listening = regexp.MustCompile(`"msg":"listening","address":"([^"]+)"`)

func (p *process) launch() {
	p.t.Helper()
	before := len(p.log())
	log, err := os.OpenFile(p.logFile, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	must(p.t, err)
	defer log.Close()
	p.cmd = p.command()
	p.cmd.Stderr = log
	must(p.t, p.cmd.Start())
	eventually(p.t, "the bot listens", func() bool {
		if strings.Contains(p.log()[before:], `"msg":"stopped"`) {
			p.t.Fatal("the bot did not start")
		}
		return listening.MatchString(p.log()[before:])
	})
	p.url = "http://" + listening.FindStringSubmatch(p.log()[before:])[1]
}

func (p *process) start() {
	p.t.Helper()
	p.launch()
	p.awaitReady()
}

func (p *process) awaitReady() {
	p.t.Helper()
	eventually(p.t, "the bot is ready", func() bool { return p.get("/readyz") == "ok\n" })
}

func (p *process) stop(signal syscall.Signal) error {
	cmd := p.cmd
	p.cmd = nil
	_ = cmd.Process.Signal(signal)
	return cmd.Wait()
}

func (p *process) log() string {
	text, _ := os.ReadFile(p.logFile)
	return string(text)
}

func (p *process) get(path string) string {
	p.t.Helper()
	response, err := http.Get(p.url + path)
	must(p.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	must(p.t, err)
	return string(body)
}

// deliverAll delivers all that has happened.
func (p *process) deliverAll() (count int) {
	p.t.Helper()
	deliveries := p.Deliveries()
	for _, d := range deliveries {
		if status := p.Deliver(p.url+"/webhook", d); status/100 != 2 {
			p.t.Fatalf("a %s delivery got status %d", d.Event, status)
		}
	}
	return len(deliveries)
}

func (p *process) awaitIdle() {
	p.t.Helper()
	eventually(p.t, "no job is left", func() bool { return strings.Contains(p.get("/metrics"), "\nkalku_jobs_unfinished 0\n") })
}

// deliverUntilIdle delivers events and waits for their jobs, until those cause no more events.
func (p *process) deliverUntilIdle() {
	p.t.Helper()
	for p.awaitIdle(); p.deliverAll() > 0; {
		p.awaitIdle()
	}
}

// wantChecks checks the conclusions of a commit's check runs, and returns the newest.
func (w *world) wantChecks(head string, conclusions ...string) githubtest.Check {
	w.t.Helper()
	checks := w.Checks(head)
	var got []string
	for _, check := range checks {
		got = append(got, check.Conclusion)
	}
	if fmt.Sprintf("%q", got) != fmt.Sprintf("%q", conclusions) {
		w.t.Fatalf("conclusions %q, want %q: %+v", got, conclusions, checks)
	}
	return checks[len(checks)-1]
}
