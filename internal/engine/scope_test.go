package engine_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kalku/action/internal/diffscope"
	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/gittest"
	"github.com/kalku/action/internal/kalkutest"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/workers"
)

func changed(scope diffscope.Scope) func(*engine.Request) {
	return func(req *engine.Request) { req.Scope.Kind, req.Changed = report.ScopeDiff, scope }
}

func TestOnlySitesOnChangedLinesAreCastAndKeepTheirIDs(t *testing.T) {
	repo := shellProject(t, gittest.Files{"gate.sh": gate, "test_gate.sh": checkAdult})
	whole := kalkutest.Run(t, repo.Root)
	repo.Write(gittest.Files{"gate.sh": "\uFEFF# moved down\r\n" + strings.Replace(gate, "small", ": ñandú; small", 1)})
	r := kalkutest.Run(t, repo.Root, changed(diffscope.Scope{"gate.sh": {Ranges: []diffscope.Range{{First: 3, Last: 3}}}}))
	wantOutcomes(t, r, report.ExitGated, report.Survived)
	got := r.Wekufe[0]
	if want := (report.Position{Line: 3, Col: 27, Byte: 74}); got.Span.Start != want || got.ID != whole.Wekufe[0].ID {
		t.Errorf("got %+v and id %s, want %+v and id %s", got.Span.Start, got.ID, want, whole.Wekufe[0].ID)
	}
	if line := got.Before + got.Original + got.After; line != `: ñandú; small() { [ "$1" -lt 10 ]; }` {
		t.Errorf("the line is %q", line)
	}
}

func TestFilesThatAreNotMutatedAreListedAndDoNotGate(t *testing.T) {
	root := shellProject(t, gittest.Files{
		".kalku.toml": "[run]\nexclude = ['app/gen']\n",
		"README.md":   "", "app/Makefile": "", "app/gen/a.sh": gate, "app/vendor/b.sh": gate, "stray.sh": gate,
	}).Root
	byMakefile := func(req *engine.Request) {
		shell := req.Config.Workers["shell"]
		shell.Manifests = []string{"Makefile"}
		req.Config.Workers["shell"] = shell
	}
	whole := diffscope.Lines{Whole: true}
	r := kalkutest.Run(t, root, byMakefile, changed(diffscope.Scope{"app/gen/a.sh": whole, "app/vendor/b.sh": whole, "stray.sh": whole}))
	wantOutcomes(t, r, report.ExitPass)
	want := []report.Skipped{{File: "app/gen/a.sh", Reason: report.SkipExcluded}, {File: "app/vendor/b.sh", Reason: "under vendor"}, {File: "stray.sh", Reason: report.SkipUnclaimed}}
	if !slices.Equal(r.Skipped, want) {
		t.Errorf("skipped %v, want %v", r.Skipped, want)
	}

	r = kalkutest.Run(t, root, byMakefile, changed(diffscope.Scope{"README.md": whole}))
	wantOutcomes(t, r, report.ExitPass)
	wantText(t, []string{r.Empty}, "no file in scope is source code")
}

func TestNoProjectAtAllIsNotAPass(t *testing.T) {
	repo := gittest.New(t)
	repo.Commit(gittest.Files{"README.md": "", "testdata/x/go.mod": "module x"})
	r := engine.Run(t.Context(), kalkutest.Request(t, repo.Root), workers.All, nil)
	wantOutcomes(t, r, report.ExitUnmeasured)
	wantText(t, r.Errors, "no project was found")
}

func TestWaiversApplyOnlyWhileTheyMatch(t *testing.T) {
	repo := shellProject(t, gittest.Files{"gate.sh": harmless + harmless, "test_gate.sh": "true"})
	first := kalkutest.Run(t, repo.Root).Wekufe
	repo.Write(gittest.Files{".kalku/equivalent": first[0].Waiver + "  # never 10\n", ".kalku/accepted": first[1].Waiver + "  # rarely matters\n"})
	r := kalkutest.Run(t, repo.Root)
	wantOutcomes(t, r, report.ExitPass, report.Equivalent, report.Survived)
	if r.Wekufe[0].Accepted != "rarely matters" || len(r.Warnings) > 0 {
		t.Errorf("accepted %q, warnings %q", r.Wekufe[0].Accepted, r.Warnings)
	}

	repo.Write(gittest.Files{".kalku/accepted": strings.Replace(first[1].Waiver, "@"+first[1].Fingerprint, "@000000", 1) + "  # another statement\n"})
	r = kalkutest.Run(t, repo.Root)
	wantOutcomes(t, r, report.ExitGated, report.Equivalent, report.Survived)
	wantText(t, r.Warnings, ".kalku/accepted:1 no longer matches")
}

func TestALimitTriesEachLineOnceAndListsTheRest(t *testing.T) {
	root := shellProject(t, gittest.Files{"gate.sh": "[ 1 -lt 3 -a 1 -lt 3 ]\n" + harmless, "test_gate.sh": "true"}).Root
	limited := func(req *engine.Request) { req.Limit = 2 }
	wantOutcomes(t, kalkutest.Run(t, root, limited), report.ExitUnmeasured, report.Survived, report.NotRun, report.Survived)
	r := kalkutest.Run(t, root, limited, func(req *engine.Request) { req.Config.Score.AllowPartial = true })
	wantOutcomes(t, r, report.ExitGated, report.Survived, report.NotRun, report.Survived)
}

func TestABudgetThatEndsInTheBaselineLeavesAllNotRun(t *testing.T) {
	root := shellProject(t, gittest.Files{"gate.sh": gate, "test_slow.sh": "sleep 600"}).Root
	r := kalkutest.Run(t, root, func(req *engine.Request) { req.Budget = 5 * time.Second })
	wantOutcomes(t, r, report.ExitUnmeasured, report.NotRun, report.NotRun)
}

func TestShardsShareOutEverySiteOnce(t *testing.T) {
	root := shellProject(t, gittest.Files{"gate.sh": strings.Repeat(harmless, 5)}).Root
	var lines []int
	for index := 1; index <= 2; index++ {
		for _, w := range kalkutest.Run(t, root, func(req *engine.Request) { req.Scope.Shard = report.Shard{Index: index, Count: 2} }).Wekufe {
			lines = append(lines, w.Span.Start.Line)
		}
	}
	if want := []int{1, 3, 5, 2, 4}; !slices.Equal(lines, want) {
		t.Errorf("got lines %v, want %v", lines, want)
	}
}

func TestAHugeSourceFileIsRefusedUntilItIsExcluded(t *testing.T) {
	repo := shellProject(t, gittest.Files{"gate.sh": harmless})
	repo.Write(gittest.Files{"table.sh": strings.Repeat("#", 16<<20+1)})
	r := kalkutest.Run(t, repo.Root)
	wantOutcomes(t, r, report.ExitUnmeasured)
	wantText(t, r.Incomplete, "table.sh is over the limit of 16 MiB")
	r = kalkutest.Run(t, repo.Root, func(req *engine.Request) { req.Config.Run.Exclude = []string{"table.sh"} })
	wantOutcomes(t, r, report.ExitGated, report.NoCoverage)
	repo.Write(gittest.Files{"table.sh": strings.Repeat("#", 16<<20)})
	wantOutcomes(t, kalkutest.Run(t, repo.Root), report.ExitGated, report.NoCoverage)
}
