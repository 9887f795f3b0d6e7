package kalkutest

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kalku/action/internal/cold"
	"github.com/kalku/action/internal/report"
)

var mark = regexp.MustCompile(`\bwant:( none|(?: +[a-z]+=[a-z_|]+)+)`)

// Want checks the marks in a fixture's source. A comment such as "want: compare=killed
// literal=timeout|crashed" lists every wekufe that starts on its line; "want: none" allows none.
func Want(t *testing.T, root string, r *report.Report) {
	t.Helper()
	if len(r.Errors) > 0 {
		t.Fatalf("the run failed: %s", strings.Join(r.Errors, "\n"))
	}
	byLine := map[string][]report.Wekufe{}
	for _, w := range r.Wekufe {
		place := fmt.Sprintf("%s:%d", w.File, w.Span.Start.Line)
		byLine[place] = append(byLine[place], w)
	}
	marks := 0
	must(t, fs.WalkDir(os.DirFS(root), ".", func(file string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || strings.HasPrefix(file, ".git/") {
			return err
		}
		for i, line := range strings.Split(string(read(t, root, file)), "\n") {
			found := mark.FindStringSubmatch(line)
			if found == nil {
				continue
			}
			marks++
			place := fmt.Sprintf("%s:%d", file, i+1)
			if wanted := strings.Fields(strings.TrimPrefix(found[1], " none")); !fits(wanted, byLine[place]) {
				t.Errorf("%s: %s\n%s", place, strings.TrimSpace(line), describe(byLine[place]))
			}
		}
		return nil
	}))
	if marks == 0 {
		t.Error("the fixture has no want: mark")
	}
}

// fits pairs each wanted entry with a wekufe of its own, leaving none over.
func fits(wanted []string, got []report.Wekufe) bool {
	if len(wanted) == 0 || len(wanted) != len(got) {
		return len(wanted) == len(got)
	}
	spell, outcomes, _ := strings.Cut(wanted[0], "=")
	tried := map[report.Outcome]bool{}
	for i, w := range got {
		if w.Spell != spell || tried[w.Outcome] || !slices.Contains(strings.Split(outcomes, "|"), string(w.Outcome)) {
			continue
		}
		tried[w.Outcome] = true
		if fits(wanted[1:], slices.Delete(slices.Clone(got), i, i+1)) {
			return true
		}
	}
	return false
}

func describe(wekufe []report.Wekufe) string {
	lines := []string{fmt.Sprintf("got %d:", len(wekufe))}
	for _, w := range wekufe {
		lines = append(lines, fmt.Sprintf("  %s=%s  %q -> %q  %s", w.Spell, w.Outcome, w.Original, w.Replacement, w.Why))
	}
	return strings.Join(lines, "\n")
}

// Cold patches each killed, survived and uncovered wekufe into a copy of the project,
// runs the shell command, and checks that it agrees.
func Cold(t *testing.T, root string, r *report.Report, command string) {
	t.Helper()
	copied := filepath.Join(t.TempDir(), filepath.Base(root))
	must(t, os.CopyFS(copied, os.DirFS(root)))
	must(t, cold.Run(t.Context(), copied, command))
	judged := 0
	for _, w := range r.Wekufe {
		if !slices.Contains([]report.Outcome{report.Killed, report.Survived, report.NoCoverage}, w.Outcome) {
			continue
		}
		judged++
		failure, err := cold.Try(t.Context(), copied, command, w)
		must(t, err)
		if (failure != nil) != (w.Outcome == report.Killed) {
			t.Errorf("%s: %q -> %q is reported as %s, but patched in, the suite gives: %v", w.Location(), w.Original, w.Replacement, w.Outcome, failure)
		}
	}
	if judged == 0 {
		t.Error("the report has no wekufe to judge")
	}
}

// WantOneProcess checks, when the test ends, that the ids which a fixture kept noting in $VM_LOG are all the same.
func WantOneProcess(t *testing.T) {
	t.Helper()
	SkipIfShort(t)
	log := filepath.Join(t.TempDir(), "processes")
	t.Setenv("VM_LOG", log)
	t.Cleanup(func() {
		content, err := os.ReadFile(log)
		ids := strings.Fields(string(content))
		if len(ids) < 2 || len(slices.Compact(slices.Clone(ids))) != 1 {
			t.Errorf("want several notes from one process, got the ids %v (error %v)", ids, err)
		}
	})
}
