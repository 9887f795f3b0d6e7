package java_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/kalkutest"
	"github.com/kalku/action/internal/report"
)

func TestSuitesWithStateGetTheVerdictsOfTheirPatches(t *testing.T) {
	root := kalkutest.Project(t, "java/state")
	wantLeftEmpty(t, "BUILDS")
	wantLeftEmpty(t, "OUTSIDE")
	r := kalkutest.Run(t, root, oneWorker)
	kalkutest.Want(t, root, r)
	wantComplete(t, r)
	wantUnmeasured(t, r,
		"Misplaced.java [[13 13]] annotation values are not mutated: @Max; ",
		`Refund.java [[2 2]] not built here: the Maven profile refunds is off; add "-Prefunds" to java.build_args in .kalku.toml`)
	for _, enclosing := range []string{"Job.ready", "Fee.open"} {
		if why := find(t, r, enclosing, "true").Why; !strings.Contains(why, "skipsItself") {
			t.Errorf("%s does not name the test that skipped itself: %s", enclosing, why)
		}
	}

	// A plain run has no deadline, so this turns off the test that hangs beside the one that fails.
	t.Setenv("PATCHED", "1")
	wantPatchesAgree(t, root, r, "jupiter", junit)
	wantPatchesAgree(t, root, r, "junit4", junit)
	wantPatchesAgree(t, root, r, "testng", testNG("TollTest,TotalTest"))
}

func TestUnsoundTestsKillNothingAndFailTheRun(t *testing.T) {
	root := kalkutest.Project(t, "java/unsound")
	t.Setenv("OUTSIDE", t.TempDir())
	r := kalkutest.Run(t, root, oneWorker)
	kalkutest.Want(t, root, r)
	unsound := find(t, r, "Hive.seenOnlyByTheRedTest", "1").UnsoundTests
	if r.Exit != report.ExitUnmeasured || !slices.Equal(unsound, []string{"HiveTest.goesRed"}) {
		t.Errorf("exit %d, unsound %q, incomplete %q", r.Exit, unsound, r.Incomplete)
	}
}

func TestAConfinedRunNoticesAnEditedLibraryAndADamagedCache(t *testing.T) {
	root := kalkutest.Project(t, "java/outside")
	library, cache := folder(t, map[string]string{"edge.txt": "10"}), t.TempDir()
	t.Setenv("LIBRARY", library)
	want := func(outcome report.Outcome, cached bool) {
		t.Helper()
		r := kalkutest.Run(t, root, oneWorker, func(req *engine.Request) { req.NoCache, req.CacheDir = false, cache })
		wantComplete(t, r)
		if w := find(t, r, "Gate.above", ">"); w.Outcome != outcome || w.Cached != cached {
			t.Fatalf("%s, cached %t", w.Outcome, w.Cached)
		}
	}
	want(report.Killed, false)
	want(report.Killed, true)

	edit(t, library, "edge.txt", "10", "09")
	zeroFill(t, filepath.Join(cache, "java/maven-*"))
	zeroFill(t, filepath.Join(cache, "java/junit4-*"))
	want(report.Survived, false)
}

// zeroFill damages the files at and below a glob, as a power cut can.
func zeroFill(t *testing.T, glob string) {
	t.Helper()
	paths, _ := filepath.Glob(glob)
	if len(paths) == 0 {
		t.Fatalf("nothing matches %s", glob)
	}
	for _, path := range paths {
		if err := filepath.Walk(path, func(file string, info fs.FileInfo, err error) error {
			if err != nil || info.IsDir() {
				return err
			}
			return os.WriteFile(file, make([]byte, info.Size()), 0o644)
		}); err != nil {
			t.Fatal(err)
		}
	}
}
