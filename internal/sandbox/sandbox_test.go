//go:build linux

package sandbox_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kalku/action/internal/gittest"
	"github.com/kalku/action/internal/language"
	"github.com/kalku/action/internal/sandbox"
	"github.com/kalku/action/internal/timeouts"
)

func TestMain(m *testing.M) {
	sandbox.Dispatch()
	os.Exit(m.Run())
}

// openDir is a folder that any user can enter, so that only the sandbox keeps code out of it.
func openDir(t *testing.T) string {
	t.Helper()
	if testing.Short() {
		t.Skip("needs bubblewrap")
	}
	dir := t.TempDir()
	must(t, os.Chmod(filepath.Dir(dir), 0o755))
	must(t, os.Chmod(dir, 0o777))
	return dir
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newSandbox(t *testing.T, change func(*sandbox.Policy)) *sandbox.Sandbox {
	t.Helper()
	policy := sandbox.Policy{MemoryMB: 1024, DiskMB: 100, Processes: 200}
	change(&policy)
	box, err := sandbox.New(t.Context(), openDir(t), policy)
	must(t, err)
	return box
}

func open(t *testing.T, box *sandbox.Sandbox, home string) *sandbox.Space {
	t.Helper()
	space, err := box.Open(home, "shop")
	must(t, err)
	t.Cleanup(func() { must(t, space.Close()) })
	return space
}

func shell(t *testing.T, space *sandbox.Space, mode sandbox.Mode, script string) error {
	return space.Execute(t.Context(), mode, "sh", "-ec", script)
}

func countingServer(t *testing.T) (*httptest.Server, *atomic.Int32) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	t.Cleanup(server.Close)
	return server, &requests
}

func TestOnlyAnOnlineCommandReachesOnlyTheRegistries(t *testing.T) {
	registry, toRegistry := countingServer(t)
	other, toOther := countingServer(t)
	space := open(t, newSandbox(t, func(p *sandbox.Policy) { p.Registries = []string{registry.Listener.Addr().String()} }), "a")

	for _, way := range []string{"", "--proxytunnel"} {
		must(t, shell(t, space, sandbox.Online, "curl -fsS "+way+" "+registry.URL))
		if shell(t, space, sandbox.Online, "curl -fsS "+way+" "+other.URL) == nil {
			t.Errorf("curl %s reached a host that is no registry", way)
		}
	}
	if shell(t, space, sandbox.Online, "curl -fsS --noproxy '*' "+other.URL) == nil {
		t.Error("there is a way around the proxy")
	}
	if shell(t, space, sandbox.Offline, "curl -fsS "+registry.URL) == nil {
		t.Error("an offline command reached the registry")
	}
	if toRegistry.Load() != 2 || toOther.Load() != 0 || !slices.Equal(space.Refused(), []string{other.Listener.Addr().String()}) {
		t.Errorf("%d requests to the registry, %d to the other; refused %v", toRegistry.Load(), toOther.Load(), space.Refused())
	}
}

func TestAHomeStartsFromTheTemplateAndIsItsOwnersAlone(t *testing.T) {
	template, shown := openDir(t), openDir(t)
	must(t, os.WriteFile(filepath.Join(template, "note"), []byte("template"), 0o644))
	t.Setenv("KALKU_BOT_WEBHOOK_SECRET", "secret")
	box := newSandbox(t, func(p *sandbox.Policy) { p.HomeTemplate, p.Read = template, []string{shown} })

	first := open(t, box, "a")
	must(t, shell(t, first, sandbox.Offline, `printf mine >~/note; touch /tmp/scratch; test -z "$KALKU_BOT_WEBHOOK_SECRET"`))
	for _, readOnly := range []string{".", shown} {
		must(t, shell(t, first, sandbox.Offline, fmt.Sprintf(`test -d %s; if touch %[1]s/new; then exit 1; fi`, readOnly)))
	}
	must(t, shell(t, open(t, box, "a"), sandbox.Offline, `test "$(cat ~/note)" = mine; test ! -e /tmp/scratch`))
	must(t, shell(t, open(t, box, "b"), sandbox.Offline, `test "$(cat ~/note)" = template; test ! -e `+first.Checkout))

	must(t, box.ForgetIdle(time.Hour))
	must(t, shell(t, open(t, box, "a"), sandbox.Offline, `test "$(cat ~/note)" = mine`))
	must(t, box.ForgetIdle(0))
	must(t, shell(t, open(t, box, "a"), sandbox.Offline, `test "$(cat ~/note)" = template`))
}

func TestAToolchainGetsWhatItsLanguageNames(t *testing.T) {
	installed, cached, etc := openDir(t), openDir(t), openDir(t)
	t.Setenv("TOY_HOME", installed)
	t.Setenv("TOY_CACHE", cached)
	t.Setenv("TOY_VERSION", "2")
	toy := language.Toolchain{
		SandboxPaths: []string{"TOY_HOME"}, SandboxVariables: []string{"TOY_VERSION"}, CacheVariables: []string{"TOY_CACHE"},
		SystemPaths: []string{etc + "*"}, OfflineEnv: []string{"TOY_OFFLINE=1"},
		ProxyEnv: func(host string, port int) []string {
			return []string{fmt.Sprintf("TOY_PROXY=http://%s:%d", host, port)}
		},
	}
	space := open(t, newSandbox(t, func(p *sandbox.Policy) { p.Toolchains = []language.Toolchain{toy} }), "a")
	must(t, shell(t, space, sandbox.Offline, `test -d "$TOY_HOME"; test -d `+etc+`; test ! -e `+cached))
	must(t, shell(t, space, sandbox.Offline, `test "$TOY_VERSION,$TOY_OFFLINE,$TOY_PROXY,$TOY_CACHE" = 2,1,,`))
	must(t, shell(t, space, sandbox.Online, `test "$TOY_OFFLINE,$TOY_PROXY" = ",$http_proxy"`))
}

func TestLimitsEndACommand(t *testing.T) {
	box := newSandbox(t, func(p *sandbox.Policy) { p.MemoryMB, p.DiskMB, p.Processes = 200, 8, 40 })
	for want, script := range map[string]string{
		// Each dd holds its block while the pipe is full.
		"more memory":      `for i in 1 2 3; do dd if=/dev/zero bs=90M count=1 | sleep 300 & done; wait`,
		"memory exhausted": `dd if=/dev/zero of=/dev/null bs=300M count=1`,
		"more disk":        `head -c 5M /dev/zero >/tmp/a; head -c 5M /dev/zero >~/b; sleep 300`,
		"fork":             `for i in $(seq 60); do sleep 300 & done`,
	} {
		if err := shell(t, open(t, box, "a"), sandbox.Offline, script); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	must(t, shell(t, open(t, box, "a"), sandbox.Offline, `test ! -e ~/b`))
}

// A process that is left behind holds the output open, so that Execute waits to its limit.
func TestACommandEndsAtWhateverMomentItIsCancelled(t *testing.T) {
	space := open(t, newSandbox(t, func(*sandbox.Policy) {}), "a")
	for after := 200 * time.Microsecond; after < time.Second; after += after / 3 {
		ctx, cancel := context.WithTimeout(t.Context(), after)
		began := time.Now()
		if err := space.Execute(ctx, sandbox.Offline, "sh", "-c", "sleep 3000 & sleep 3000"); err == nil || time.Since(began) >= timeouts.SandboxOutput {
			t.Fatalf("a command cancelled after %s succeeded, or left a process behind: %v", after, err)
		}
		cancel()
	}
}

func TestNewRefusesToShowASecret(t *testing.T) {
	shown := openDir(t)
	_, err := sandbox.New(t.Context(), openDir(t), sandbox.Policy{Read: []string{shown}, Secrets: []string{filepath.Join(shown, "app.pem")}})
	if err == nil || !strings.Contains(err.Error(), "app.pem") {
		t.Errorf("got %v", err)
	}
}

func TestTheRelayFollowsARegistrysRedirectsAndOpensNoMore(t *testing.T) {
	storage, toStorage := countingServer(t)
	other, toOther := countingServer(t)
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("the relay passed credentials on")
		}
		http.Redirect(w, r, map[string]string{"/large": storage.URL, "/astray": other.URL}[r.URL.Path], http.StatusFound)
	}))
	defer registry.Close()
	space := open(t, newSandbox(t, func(p *sandbox.Policy) {
		p.Registries = []string{registry.Listener.Addr().String(), "redirect+" + storage.Listener.Addr().String()}
		p.Toolchains = []language.Toolchain{{Relayed: map[string]string{"LISTED": registry.URL, "UNLISTED": other.URL}}}
	}), "a")

	must(t, shell(t, space, sandbox.Online, `test -z "$UNLISTED"; curl -fsS --user a:b "$LISTED/large"`))
	for _, refused := range []string{
		`"$LISTED/astray"`, `--data upload "$LISTED/large"`, storage.URL, "--proxytunnel " + storage.URL,
		`"$KALKU_RELAY/http/` + storage.Listener.Addr().String() + `/"`,
	} {
		if shell(t, space, sandbox.Online, "curl -fsS "+refused) == nil {
			t.Errorf("curl %s succeeded", refused)
		}
	}
	if toStorage.Load() != 1 || toOther.Load() != 0 {
		t.Errorf("%d requests to the storage host, and %d to the other", toStorage.Load(), toOther.Load())
	}
}

func TestAGitHostGivesRepositoriesAndTakesNothing(t *testing.T) {
	library := gittest.New(t)
	library.Commit(gittest.Files{"library": "code"})
	library.Git("config", "http.receivepack", "true")
	url := library.Serve("")
	space := open(t, newSandbox(t, func(p *sandbox.Policy) { p.Registries = []string{"git+" + strings.TrimPrefix(url, "http://")} }), "a")
	must(t, shell(t, space, sandbox.Online, "git clone -q "+url+"/octo/library /tmp/clone; test -f /tmp/clone/library"))
	for _, refused := range []string{"git -C /tmp/clone push origin HEAD:planted", "curl -fsS " + url + "/octo/library/HEAD"} {
		if shell(t, space, sandbox.Online, refused) == nil {
			t.Errorf("%s succeeded", refused)
		}
	}
}

func TestASharedHomeIsLentAsACopyUnlessItIsTooLarge(t *testing.T) {
	box := newSandbox(t, func(p *sandbox.Policy) { p.DiskMB = 4 })
	borrow := func(home, script string) {
		t.Helper()
		must(t, box.Lend(t.Context(), "main-", home))
		must(t, shell(t, open(t, box, home), sandbox.Offline, script))
	}
	borrow("draft", `mkdir ~/cache; printf main >~/cache/note; chmod a-w ~/cache`)
	must(t, box.Share("draft", "main-", "1"))
	borrow("a", `test "$(cat ~/cache/note)" = main; printf mine >~/cache/note`)
	borrow("a", `test "$(cat ~/cache/note)" = mine`)
	borrow("draft", `test "$(cat ~/cache/note)" = main; head -c 3000000 /dev/urandom >~/large`)
	must(t, box.Share("draft", "main-", "2"))
	borrow("b", `test ! -e ~/cache`)
	if name := box.HomeNamed("main-"); name != "main-2" {
		t.Errorf("the shared home is %q", name)
	}
}
