package engine_test

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/gittest"
	"github.com/kalku/action/internal/kalkutest"
	"github.com/kalku/action/internal/report"
)

// These tests drive the engine through toy workers, and through the example plug-in worker, whose language is shell.
func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == toySubcommand {
		serveToy(os.Args[2])
		return
	}
	if len(os.Args) == 3 && os.Args[1] == plainSubcommand {
		os.Exit(runPlain(os.Args[2]))
	}
	if len(os.Args) == 3 && os.Args[1] == modelSubcommand {
		serveModel(os.Args[2])
		return
	}
	kalkutest.Main(m)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

const (
	// gate has two sites. checkAdult kills the first; nothing kills the second.
	gate       = "adult() { [ \"$1\" -ge 18 ]; }\nsmall() { [ \"$1\" -lt 10 ]; }\n"
	checkAdult = ". ./gate.sh\nadult 18 && small 1\n"
	harmless   = "small() { [ \"$1\" -lt 10 ]; }\n"
)

func shellProject(t *testing.T, files gittest.Files) *gittest.Repo {
	t.Helper()
	kalkutest.SkipIfShort(t)
	worker, err := filepath.Abs("../../examples/shell-worker/worker.py")
	if err != nil {
		t.Fatal(err)
	}
	repo := gittest.New(t)
	files[".kalku.toml"] += "[workers.shell]\nextensions = ['.sh']\ncommand = ['python3', '" + worker + "']\n"
	repo.Commit(files)
	return repo
}

func oneWorker(req *engine.Request) { req.Config.Run.Workers = 1 }

// wantOutcomes takes the outcomes in the order of the source.
func wantOutcomes(t *testing.T, r *report.Report, exit int, want ...report.Outcome) {
	t.Helper()
	wekufe := slices.Clone(r.Wekufe)
	slices.SortFunc(wekufe, func(a, b report.Wekufe) int { return a.Span.Start.Byte - b.Span.Start.Byte })
	var got []report.Outcome
	var whys []string
	for _, w := range wekufe {
		got, whys = append(got, w.Outcome), append(whys, w.Why)
	}
	if !slices.Equal(got, want) || r.Exit != exit {
		t.Fatalf("got %v and exit %d, want %v and exit %d\n%q\n%q", got, r.Exit, want, exit, whys, r.Incomplete)
	}
}

func wantText(t *testing.T, lines []string, want string) {
	t.Helper()
	if !strings.Contains(strings.Join(lines, "\n"), want) {
		t.Errorf("%q lacks %q", lines, want)
	}
}

// outside returns a folder beyond the reni, which tests find in $OUTSIDE.
func outside(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	t.Setenv("OUTSIDE", dir)
	return dir
}

func words(t *testing.T, file string) []string {
	t.Helper()
	content, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return strings.Fields(string(content))
}

func wantDead(t *testing.T, pidFile string) {
	t.Helper()
	for _, word := range words(t, pidFile) {
		if pid, err := strconv.Atoi(word); err != nil || syscall.Kill(pid, 0) == nil {
			t.Errorf("process %s is still alive (%v)", word, err)
		}
	}
}
