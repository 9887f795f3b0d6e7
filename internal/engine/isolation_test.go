package engine_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/gittest"
	"github.com/kalku/action/internal/kalkutest"
	"github.com/kalku/action/internal/report"
)

func TestTheCopyHasAllThatTestsNeedAndNoCredential(t *testing.T) {
	t.Setenv("INPUT_TOKEN", "hush")
	t.Setenv("ACTIONS_RUNTIME_TOKEN", "hush")
	t.Setenv("GITHUB_OUTPUT", "hush")
	t.Setenv("GITHUB_OUTPUTS_ARE_MINE", "kept")
	repo := shellProject(t, gittest.Files{
		"data/tracked.gen": "", "svc/a/gate.sh": gate,
		"svc/a/test_gate.sh": `set -e
			test -f ../../data/tracked.gen -a -f ../../data/ignored.gen -a "$GITHUB_OUTPUTS_ARE_MINE" = kept
			test ! -e ../../node_modules
			git log --format=%s | grep change
			git ls-files | grep gate.sh
			git tag "from-worker-$KALKU_WORKER"
			git -c user.name=a -c user.email=a@example.com commit --allow-empty -m more
			echo scribble >../../link/through
			if { env; cat ../../.git/config; } | grep hush; then exit 1; fi
			` + checkAdult,
	})
	repo.Commit(gittest.Files{".gitignore": "*.gen\n", "data/ignored.gen": ""})
	repo.Write(gittest.Files{"node_modules/big/index.js": ""})
	repo.Git("config", "http.extraheader", "hush")
	repo.Git("remote", "add", "origin", "https://x:hush@example.com/a.git")
	if err := os.Symlink(filepath.Join(repo.Root, "data"), filepath.Join(repo.Root, "link")); err != nil {
		t.Fatal(err)
	}
	r := kalkutest.Run(t, repo.Root, func(req *engine.Request) { req.Dir = "svc/a" })
	wantOutcomes(t, r, report.ExitGated, report.Killed, report.Survived)
	if r.Wekufe[0].File != "svc/a/gate.sh" {
		t.Errorf("%s is not relative to the root", r.Wekufe[0].File)
	}
}

func TestACopyThatAWekufeRemovesIsRestored(t *testing.T) {
	r := kalkutest.Run(t, shellProject(t, gittest.Files{
		"gate.sh":      "scratch=$PWD/out; [ 1 -ge 1 ] || scratch=$PWD\n" + gate,
		"test_gate.sh": ". ./gate.sh; rm -rf \"$scratch\"; test -f gate.sh && adult 18",
	}).Root, oneWorker)
	wantOutcomes(t, r, report.ExitGated, report.Killed, report.Killed, report.Survived)
}

func TestSetupRunsOnceInTheCopyAndItsServicesEndWithTheRun(t *testing.T) {
	dir := outside(t)
	r := kalkutest.Run(t, shellProject(t, gittest.Files{
		".kalku.toml":  "[run]\nsetup = 'touch generated; sleep 600 & echo $! >>\"$OUTSIDE/pids\"'\n",
		"gate.sh":      gate,
		"test_gate.sh": "test -f generated && kill -0 $(cat \"$OUTSIDE/pids\") || exit 1\n" + checkAdult,
	}).Root)
	wantOutcomes(t, r, report.ExitGated, report.Killed, report.Survived)
	wantDead(t, filepath.Join(dir, "pids"))
	if pids := words(t, filepath.Join(dir, "pids")); len(pids) != 1 {
		t.Errorf("setup ran %d times", len(pids))
	}
}

func TestAFailingSetupShowsItsOutput(t *testing.T) {
	r := kalkutest.Run(t, shellProject(t, gittest.Files{".kalku.toml": "[run]\nsetup = 'echo no database; exit 3'\n", "gate.sh": gate}).Root)
	wantOutcomes(t, r, report.ExitUnmeasured)
	wantText(t, r.Errors, "exit status 3\nno database")
}

func TestAnInterruptedRunKeepsItsVerdictsAndLeavesNoReni(t *testing.T) {
	root := shellProject(t, gittest.Files{"gate.sh": gate, "test_gate.sh": checkAdult}).Root
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	req := kalkutest.Request(t, root)
	req.Config.Run.Workers, req.Config.Score.AllowPartial = 1, true
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	r := engine.Run(ctx, req, nil, func(p engine.Progress) {
		if p.Done == 1 {
			interrupt()
		}
	})
	wantOutcomes(t, r, report.ExitUnmeasured, report.Killed, report.NotRun)
	wantText(t, r.Errors, "interrupted")
	if left, _ := os.ReadDir(temp); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestConfinedTestsWriteOnlyInTheCopy(t *testing.T) {
	kept := filepath.Join(outside(t), "kept")
	repo := shellProject(t, gittest.Files{
		// The wekufe undoes the guard that keeps the test harmless.
		"guard.sh":      `tidy() { if [ "$1" -lt 1 ]; then rm "$OUTSIDE/kept"; fi; }` + "\n",
		"test_guard.sh": `. ./guard.sh; touch made "$TMPDIR/made" || exit; tidy 1 || true`,
	})
	for _, confined := range []bool{true, false} {
		must(t, os.WriteFile(kept, nil, 0o644))
		req := kalkutest.Request(t, repo.Root)
		req.Config.Run.Confine = confined
		r := engine.Run(t.Context(), req, nil, nil)
		wantOutcomes(t, r, report.ExitGated, report.Survived)
		if _, err := os.Stat(kept); (err == nil) != confined {
			t.Errorf("confined %v: %v", confined, err)
		}
		if slices.Contains(r.Warnings, engine.RootWarning) != (os.Geteuid() == 0 && !confined) {
			t.Errorf("confined %v, as user %d: warnings %q", confined, os.Geteuid(), r.Warnings)
		}
	}
}

func TestARunThatCannotBeConfinedDoesNotStart(t *testing.T) {
	repo := shellProject(t, gittest.Files{"gate.sh": gate, "test_gate.sh": checkAdult, ".kalku.toml": "run.confine = true\n"})
	tools := t.TempDir()
	must(t, os.WriteFile(filepath.Join(tools, "bwrap"), []byte("#!/bin/sh\necho no namespaces; exit 1\n"), 0o755))
	t.Setenv("PATH", tools+":"+os.Getenv("PATH"))
	r := kalkutest.Run(t, repo.Root)
	wantOutcomes(t, r, report.ExitUnmeasured)
	wantText(t, r.Errors, "run.confine cannot be enforced here (exit status 1: no namespaces)")
}

func TestWhatACastLeavesInTheTemporaryFolderOrWritesThroughAVariableIsGone(t *testing.T) {
	repo := shellProject(t, gittest.Files{"gate.sh": gate, "test_gate.sh": `mkdir "$TMPDIR/lock" "$DATA/lock" || exit; ` + checkAdult})
	t.Setenv("DATA", repo.Root)
	wantOutcomes(t, kalkutest.Run(t, repo.Root), report.ExitGated, report.Killed, report.Survived)
}

func TestNeitherSetupNorAnotherLanguageBuildsInTheUsersFolders(t *testing.T) {
	const unset = `[ -z "$CARGO_TARGET_DIR$MIX_BUILD_ROOT" ] || exit 1; `
	repo := shellProject(t, gittest.Files{"gate.sh": gate, "test_gate.sh": unset + checkAdult, ".kalku.toml": "run.setup = '" + unset + "'\n"})
	t.Setenv("CARGO_TARGET_DIR", t.TempDir())
	t.Setenv("MIX_BUILD_ROOT", t.TempDir())
	wantOutcomes(t, kalkutest.Run(t, repo.Root), report.ExitGated, report.Killed, report.Survived)
}
