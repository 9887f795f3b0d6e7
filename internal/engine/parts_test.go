package engine

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kalku/action/internal/process"
	"github.com/kalku/action/internal/protocol"
)

func wantEqual(t *testing.T, got any, want string) {
	t.Helper()
	if fmt.Sprint(got) != want {
		t.Errorf("got  %v\nwant %s", got, want)
	}
}

func TestTheLineAroundASiteIsCutBetweenCharacters(t *testing.T) {
	x := strings.Repeat("x", 299)
	for line, want := range map[string][2]string{
		"a" + x + "|" + x + "a\r": {"a" + x, x + "a"},
		"ba" + x + "|" + x + "ab": {"…a" + x, x + "a…"},
		"é" + x + "|" + x + "é":   {"…" + x, x + "…"},
	} {
		text := "first\n" + line + "\nlast"
		at := strings.Index(text, "|")
		if before, after := newSource(text).around(at, at+1); [2]string{before, after} != want {
			t.Errorf("got %q and %q", before, after)
		}
	}
	text := newSource("\uFEFFab")
	wantEqual(t, []bool{text.holds(3, 3), text.holds(3, 5), text.holds(2, 4), text.holds(4, 3), text.holds(3, 6)}, "[true true false false false]")
}

func TestTestsSeeNoCredentialAndKeysNoNameOfTheJob(t *testing.T) {
	secret := strings.Fields(`INPUT_TOKEN GITHUB_TOKEN KALKU_TOKEN KALKU_BOT_KEY ACTIONS_RUNTIME_TOKEN GITHUB_ENV GITHUB_OUTPUT GITHUB_PATH GITHUB_STATE
		GITHUB_STEP_SUMMARY GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_COMMON_DIR GIT_OBJECT_DIRECTORY GIT_PREFIX`)
	passing := strings.Fields(`_ OLDPWD SHLVL HOSTNAME WINDOWID TERM_SESSION_ID TMUX_PANE SSH_TTY XDG_SESSION_ID GITHUB_SHA RUNNER_NAME INPUT_BUDGET
		INVOCATION_ID JOURNAL_STREAM SYSTEMD_EXEC_PID`)
	for _, name := range slices.Concat(secret, passing, []string{"GIT_DIRTY"}) {
		t.Setenv(name, "ours")
	}
	ours := func(env []string) []string {
		return slices.DeleteFunc(env, func(variable string) bool { return !strings.HasSuffix(variable, "=ours") })
	}
	wantEqual(t, len(ours(environment("/tree", 2))), fmt.Sprint(len(passing)+1))
	wantEqual(t, ours(LastingEnvironment()), "[GIT_DIRTY=ours]")
	env := environment("/tree", 2)
	wantEqual(t, env[len(env)-2:], "[PWD=/tree KALKU_WORKER=2]")
	if slices.ContainsFunc(LastingEnvironment(), func(variable string) bool { return strings.HasPrefix(variable, "PWD=") }) {
		t.Error("the folder is in the key")
	}
}

func TestWhereTheCacheLives(t *testing.T) {
	t.Setenv("HOME", "/home/me")
	t.Setenv("XDG_CACHE_HOME", "")
	usual, _ := os.UserCacheDir()
	here, _ := os.Getwd()
	for _, c := range [][3]string{{"/asked", "/set", "/asked"}, {"", "set", filepath.Join(here, "set")}, {"", "", usual + "/kalku"}} {
		t.Setenv("KALKU_CACHE_DIR", c[1])
		dir, _ := (&Request{CacheDir: c[0]}).CacheRoot()
		wantEqual(t, dir, c[2])
	}
	t.Setenv("HOME", "")
	if _, err := (&Request{}).CacheRoot(); err == nil {
		t.Error("there is no home, and no error")
	}
}

func TestWorkersShareAQuarterOfTheMachine(t *testing.T) {
	var req Request
	wantEqual(t, req.workers(), fmt.Sprint(runtime.GOMAXPROCS(0)))
	req.Config.Run.Workers = 2
	wantEqual(t, req.memoryLimitMB(), fmt.Sprint(process.MachineMemory()/8>>20))
}

func TestAPreviewTakesTheTestsThatFitItsTime(t *testing.T) {
	shared := &suite{Suite: protocol.Suite{OverheadMS: 100}}
	var tests []*test
	for _, ms := range []float64{9, 1, 2} {
		tests = append(tests, &test{Test: protocol.Test{MS: ms}, suite: shared})
	}
	wantEqual(t, usualTime(tests), "112ms")
	for limit, want := range map[time.Duration]string{0: "1", time.Millisecond: "2", 3*time.Millisecond - 1: "2", 3 * time.Millisecond: "3"} {
		wantEqual(t, len(firstWithin(tests, limit)), want)
	}
}

func TestPatienceFollowsTheBudgetAndTheRun(t *testing.T) {
	for budget, want := range map[time.Duration]string{0: "10s", time.Second: "100ms", time.Hour: "10s"} {
		wantEqual(t, (&Request{Budget: budget}).doubtPatience(), want)
	}
	r := newRun(Request{}, nil)
	r.report.Timing.Cast = 4000
	wantEqual(t, r.advicePatience(), "1m8s")
}

func TestChoosingTestsLeavesTheGivenListAsItIs(t *testing.T) {
	s := &suite{}
	early, late := &test{order: 1, suite: s}, &test{Test: protocol.Test{MS: 9}, order: 2, suite: s}
	s.tests = []*test{early}
	given := slices.Grow([]*test{late, early}, 2)
	audience{tests: given, suites: []*suite{s}}.all()
	witnesses(given, func(*test) bool { return true })
	new(killers).likeliestFirst(&job{}, given)
	wantEqual(t, []int{given[0].order, given[1].order}, "[2 1]")
}

func TestASavedVerdictIsNamedByItsPlaceInItsUnit(t *testing.T) {
	r := recall{units: []protocol.Unit{{Start: 20, End: 30}, {Start: 10, End: 20}}, byFile: map[string][]int{"": {1, 0}}}
	for start, want := range map[int]string{9: `a b "c" -1`, 10: `a b "c"0 1`, 19: `a b "c"9 1`, 20: `a b "c"0 0`, 30: `a b "c" -1`} {
		j := &job{site: protocol.Site{Start: start, Replacement: "c"}}
		j.wekufe.ID, j.wekufe.Fingerprint = "a", "b"
		name, unit := r.name(j)
		wantEqual(t, fmt.Sprint(name, " ", unit), want)
	}
}

func TestAFolderIsKnownByItsWholeName(t *testing.T) {
	l := layout{fence: "."}
	wantEqual(t, []any{within("shop/a", "shop"), within("shops/a", "shop"), l.shunnedFolder("a/vendor/b"), l.shunnedFolder("a/vendor")}, "[true false vendor ]")
}
