package engine

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kalku/action/internal/diffscope"
	"github.com/kalku/action/internal/language"
	"github.com/kalku/action/internal/pool"
	"github.com/kalku/action/internal/protocol"
)

func wantEqual(t *testing.T, got any, want string) {
	t.Helper()
	if fmt.Sprint(got) != want {
		t.Errorf("got  %v\nwant %s", got, want)
	}
}

func TestANameIsMentionedOnlyAsWholeWords(t *testing.T) {
	for _, text := range []string{"ab", "x.ab.y", "abab ab", "aab ab", "/ab:", "@ab[", "`ab{", "\x7fab", "xab.ab"} {
		if !mentions(text, "ab") {
			t.Errorf("%q mentions ab", text)
		}
	}
	for _, text := range []string{"", "a", "_ab", "ab0", "ab9", "aab", "abz", "Aab", "abZ", "éab", "ab\x80"} {
		if mentions(text, "ab") {
			t.Errorf("%q does not mention ab", text)
		}
	}
	if !mentions("a.b", ".b") || !mentions("aa a a", "a a") || !mentions("", "") {
		t.Error("a name may start with a sign, or overlap a false match")
	}
}

func TestAmongNamesakesTheLongestAndThenTheFileDecides(t *testing.T) {
	loosened := []loosenedTest{
		{Name: "adds", File: "one/cart.exs"}, {Name: "adds", File: "two/cart.exs"}, {Name: "adds", File: "two/shop.exs"}, {Name: "adds!", File: "far/off.exs"},
	}
	for name, want := range map[string]string{
		"adds": "one/cart.exs", "two adds": "two/cart.exs", "shop adds": "two/shop.exs", "two cart adds!": "far/off.exs", "one cart": "",
	} {
		wantEqual(t, cmp.Or(whichIs(loosened, name), &loosenedTest{}).File, want)
	}
}

func TestWhichEditsLoosenATest(t *testing.T) {
	syntax := language.TestSyntax{Ending: "_test.toy", Opening: regexp.MustCompile(`(?m)^test (\w+)`)}
	const content = "import x\nhelper\n\ntest A\n  check\n\ntest B\n  check\n"
	type edits = []diffscope.LineEdit
	for name, c := range map[string]struct {
		now   string
		edits edits
		want  string
	}{
		"a check is removed":       {"a_test.toy", edits{{Was: 4, Now: 14}, {Was: 5, Now: 15}}, "[A:14]"},
		"a check is added":         {"a_test.toy", edits{{Was: 4, Now: 14, Added: "  check"}}, "[]"},
		"it is skipped":            {"a_test.toy", edits{{Was: 8, Now: 18, Added: "  skip"}}, "[B:18 silenced]"},
		"a new test is skipped":    {"a_test.toy", edits{{Was: 5, Now: 5, Added: "test C"}, {Was: 5, Now: 6, Added: "  skip"}}, "[]"},
		"another takes its place":  {"a_test.toy", edits{{Was: 4, Now: 13}, {Was: 4, Now: 13, Added: "test C"}}, "[A:13 vague]"},
		"an import is removed":     {"a_test.toy", edits{{Was: 1, Now: 1}}, "[]"},
		"a helper is removed":      {"a_test.toy", edits{{Was: 2, Now: 12}, {Was: 8, Now: 18}}, "[A:12 vague B:18]"},
		"all are skipped":          {"a_test.toy", edits{{Was: 1, Now: 11, Added: "skip"}}, "[A:11 silenced vague B:11 silenced vague]"},
		"the file is renamed":      {"b_test.toy", nil, "[]"},
		"it is renamed to no test": {"b.toy", nil, "[A:1 B:1]"},
	} {
		var got []string
		for _, one := range loosenedIn("a_test.toy", diffscope.PastFile{Content: []byte(content), Now: c.now, Edits: c.edits}, syntax) {
			got = append(got, fmt.Sprint(one.Name, ":", one.line, map[bool]string{true: " silenced"}[one.silenced], map[bool]string{true: " vague"}[one.vague]))
		}
		wantEqual(t, fmt.Sprint(name, got), name+c.want)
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
	wantEqual(t, req.memoryLimitMB(), fmt.Sprint(pool.MachineMemory()/8>>20))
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
