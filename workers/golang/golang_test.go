package golang_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/kalkutest"
	"github.com/kalku/action/internal/language"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/workers/golang"
)

func TestMain(m *testing.M) { kalkutest.Main(m) }

// run measures a fixture and checks its marks, and that just so many wekufe needed a build of their own.
func run(t *testing.T, fixture string, slow int) (string, *report.Report) {
	t.Helper()
	root := kalkutest.Project(t, "go/"+fixture)
	r := kalkutest.Run(t, root)
	kalkutest.Want(t, root, r)
	if r.SlowPath != slow {
		t.Errorf("%d wekufe took the slow path, want %d", r.SlowPath, slow)
	}
	return root, r
}

func in(t *testing.T, r *report.Report, enclosing string) report.Wekufe {
	t.Helper()
	i := slices.IndexFunc(r.Wekufe, func(w report.Wekufe) bool { return w.Enclosing == enclosing })
	if i < 0 {
		t.Fatalf("no wekufe in %s", enclosing)
	}
	return r.Wekufe[i]
}

func TestEachFormActsAsItsPatch(t *testing.T) {
	root, r := run(t, "forms", 2)
	if why := in(t, r, "Pure").Why; !strings.Contains(why, "never with one side true") {
		t.Errorf("with a pure right side: %s", why)
	}
	r.Wekufe = slices.DeleteFunc(r.Wekufe, func(w report.Wekufe) bool { return w.Spell != "arm" && w.Spell != "connect" })
	kalkutest.Cold(t, root, r, "go test -vet=off -ldflags='-s -w' .")
}

func TestArithmeticAndReturnActAsTheirPatches(t *testing.T) {
	root, r := run(t, "named", 0)
	kalkutest.Cold(t, root, r, "go test -vet=off -ldflags='-s -w' .")
}

func TestShapesOfRealRepositories(t *testing.T) {
	_, r := run(t, "shapes", 3)
	for enclosing, killer := range map[string]string{"Over": "TestOver", "Shown": "Example", "Seeded": "FuzzSeeded/seed#0"} {
		if w := in(t, r, enclosing); w.KilledBy == nil || *w.KilledBy != killer {
			t.Errorf("%s is not killed by %s", enclosing, killer)
		}
	}
	var skipped []string
	for _, file := range r.Skipped {
		skipped = append(skipped, file.File+": "+file.Reason)
	}
	wanted := []string{"calc/calc_windows.go: not built here", "calc/off.go: not built here", "calc/table.go: generated"}
	if slices.Sort(skipped); !slices.Equal(skipped, wanted) {
		t.Errorf("skipped %q", skipped)
	}
	var unmeasured []string
	for _, part := range r.Unmeasured {
		unmeasured = append(unmeasured, strings.TrimSpace(fmt.Sprintln(part.File, part.Lines, part.Reason, part.Fix)))
	}
	wanted = []string{
		"calc/calc_windows.go [[3 3]] not built here: its name is for another platform than " + runtime.GOOS + "/" + runtime.GOARCH,
		`calc/off.go [[5 5]] not built here: //go:build off add "off" to go.tags in .kalku.toml`,
		"calc/shared.go [[10 10]] not mutated: a struct tag",
		"native/native.go [[3 3]] not mutated: C code",
	}
	if slices.Sort(unmeasured); !slices.Equal(unmeasured, wanted) {
		t.Errorf("unmeasured %q", unmeasured)
	}
}

func TestReachIsCreditedToTheRightTests(t *testing.T) {
	gopath := t.TempDir()
	t.Setenv("GOPATH", gopath)
	t.Setenv("GOBIN", "")
	_, r := run(t, "reach", 0)
	if installed, _ := filepath.Glob(gopath + "/bin/*"); len(installed) > 0 {
		t.Errorf("a test's go install reached the user's folder: %q", installed)
	}
	right := in(t, r, "Right")
	if !slices.Equal(right.CoveringTests, []string{"TestRight"}) || right.Why != "1 test reaches this comparison, never with equal sides." {
		t.Errorf("among parallel tests: reached by %q; %s", right.CoveringTests, right.Why)
	}
	if len(r.FlakyTests)+len(r.FailingTests) > 0 {
		t.Errorf("flaky %q, failing %q", r.FlakyTests, r.FailingTests)
	}
}

func TestOnlyATestThatFailsUnchangedIsBlamed(t *testing.T) {
	_, r := run(t, "fragile", 1)
	if !slices.Equal(r.FailingTests, []string{"TestPanics"}) || len(r.FlakyTests) > 0 || r.Exit != report.ExitUnmeasured {
		t.Errorf("failing %q, flaky %q, exit %d", r.FailingTests, r.FlakyTests, r.Exit)
	}
}

func TestWorkspacesReplacementsAndVendoring(t *testing.T) { run(t, "modules", 0) }

func TestOnlyTestsThatDependOnTheChangeCount(t *testing.T) {
	t.Setenv("APART_FAILS", "1")
	r := kalkutest.Run(t, kalkutest.Project(t, "go/modules"), func(req *engine.Request) { req.Dir = "svc/b" })
	if len(r.Wekufe) != 1 || in(t, r, "Less").Outcome != report.Survived || r.Exit != report.ExitGated {
		t.Errorf("exit %d, failing %q, errors %q, %+v", r.Exit, r.FailingTests, r.Errors, r.Wekufe)
	}
}

func TestAStaleModuleThatUsesTheChangedOneIsLeftOut(t *testing.T) {
	root := write(t, map[string]string{
		"go.mod":  "module example.com/bare\n\ngo 1.22\n",
		"bare.go": "package bare\n\nfunc Less(a, b int) bool { return a < b } // want: compare=survived\n",
	})
	if err := os.Mkdir(root+"/examples", 0o755); err != nil {
		t.Fatal(err)
	}
	// It names an older Go than the module that it requires.
	put(t, root+"/examples/go.mod", "module example.com/examples\n\ngo 1.21\n\nrequire example.com/bare v0.0.0\n\nreplace example.com/bare => ../\n")
	put(t, root+"/examples/use_test.go", "package examples\n\nimport \"example.com/bare\"\n\nvar _ = 1 / map[bool]int{false: 1}[bare.Less(1, 1)]\n")
	kalkutest.Want(t, root, kalkutest.Run(t, root, oneWorker))

	checks := golang.Language.Doctor(t.Context(), language.Launch{Origin: root, Project: "."})
	if len(checks) != 3 || checks[1].Found != "example.com/bare in ." || checks[2].Found != "example.com/examples in examples" {
		t.Errorf("doctor lists %+v", checks)
	}
}

func TestAwaitAndSupervise(t *testing.T) { run(t, "concurrency", 1) }

// write makes a project of the files, on top of a module with a test that asserts nothing.
func write(t *testing.T, files map[string]string) string {
	t.Helper()
	root := kalkutest.Project(t, "go/bare")
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(root, name), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func TestAFileAsWindowsSavesIt(t *testing.T) {
	source := "\uFEFFpackage bare\r\n\r\nvar text = /* want: literal=survived */ `a\r\nb`\r\n\r\n" +
		"func Less(a, b int) bool {\r\n\treturn a < b // want: compare=survived\r\n}\r\n"
	root := write(t, map[string]string{"bare.go": source})
	r := kalkutest.Run(t, root)
	kalkutest.Want(t, root, r)
	if original := in(t, r, "text").Original; original != "`a\r\nb`" || r.SlowPath > 0 {
		t.Errorf("the literal is %q, and %d took the slow path", original, r.SlowPath)
	}
}

func TestSitesThatBreakTheSchemaAreBuiltOnTheirOwn(t *testing.T) {
	source := "package bare\n\nfunc Less(a, _k int) bool {\n\treturn a < _k // want: compare=survived\n}\n\n" +
		"var same = Less(0x1, 0x2) == Less(0x1, 0x2) // want: compare=survived\n"
	root := write(t, map[string]string{"bare.go": source})
	r := kalkutest.Run(t, root)
	kalkutest.Want(t, root, r)
	if r.SlowPath != 1 {
		t.Errorf("%d wekufe took the slow path", r.SlowPath)
	}
}

func TestAnEditCastsAgainOnlyWhatEnteredIt(t *testing.T) {
	const less = "package bare\n\nfunc Less(a, b int) bool { return a < b }\n\n"
	root := write(t, map[string]string{
		"bare.go":      less + "func Same(a, b int) bool { return a == b }\n",
		"same_test.go": "package bare\n\nimport \"testing\"\n\nfunc TestSame(t *testing.T) {\n\tif !Same(1, 1) {\n\t\tt.Fail()\n\t}\n}\n",
	})
	dir := t.TempDir()
	cached := func(req *engine.Request) { req.NoCache, req.CacheDir = false, dir }
	kalkutest.Run(t, root, cached)
	if err := os.WriteFile(filepath.Join(root, "bare.go"), []byte(less+"func Same(a, b int) bool { return b == a }\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	r := kalkutest.Run(t, root, cached)
	if less, same := in(t, r, "Less"), in(t, r, "Same"); !less.Cached || less.Outcome != report.Survived || same.Cached || same.Outcome != report.Killed {
		t.Errorf("Less: %+v\nSame: %+v", less, same)
	}
}

func TestBadInputIsNamed(t *testing.T) {
	for wanted, files := range map[string]map[string]string{
		"bare.go:3:":        {"bare.go": "package bare\n\nfunc Less(a, b int) bool { return a < c }\n"},
		"syntax error":      {"bare.go": "package bare\n\nfunc Less(a, b int) bool { return a <\n"},
		"undefined: absent": {"other_test.go": "package bare\n\nvar _ = absent\n"},
		"go.mod:1":          {"go.mod": "modul example.com/bare\n"},
		"outside any test":  {"other_test.go": "package bare\n\nfunc init() { panic(0) }\n"},
		"go.build_flags":    {".kalku.toml": "[go]\ntest_args = [\"-race\"]\n"},
	} {
		t.Run(wanted, func(t *testing.T) {
			r := kalkutest.Run(t, write(t, files), func(req *engine.Request) { req.Config.Run.Workers = 1 })
			if said := strings.Join(r.Errors, "\n"); r.Exit != report.ExitUnmeasured || !strings.Contains(said, wanted) {
				t.Errorf("exit %d: %s", r.Exit, said)
			}
		})
	}
}
