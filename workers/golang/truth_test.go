package golang_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/kalkutest"
	"github.com/kalku/action/internal/report"
)

func oneWorker(req *engine.Request) { req.Config.Run.Workers = 1 }

func put(t *testing.T, name, content string) {
	t.Helper()
	if err := os.WriteFile(name, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}

func TestChecksAfterTestsLeftoversHangsAndSkips(t *testing.T) {
	root := kalkutest.Project(t, "go/unsound")
	r := kalkutest.Run(t, root, oneWorker)
	kalkutest.Want(t, root, r)
	if len(r.FlakyTests) > 0 || r.Exit != report.ExitGated {
		t.Errorf("exit %d, flaky %q", r.Exit, r.FlakyTests)
	}
	kalkutest.Cold(t, root, r, `d=$(mktemp -d); TMPDIR=$d go test -vet=off -ldflags='-s -w' -timeout=2s ./...; s=$?; rm -r "$d"; exit $s`)
}

// In each project the tests that reach Less check nothing, so any kill of it is false.
func TestAnUnsoundTestKillsNothing(t *testing.T) {
	const header = "package bare\n\nimport (\n\t\"os\"\n\t\"testing\"\n)\n\nvar outside = os.Getenv(\"OUTSIDE\")\n\n"
	// runs counts the calls of all processes so far.
	const runs = `func runs() int {
	past, _ := os.ReadFile(outside + "/runs")
	os.WriteFile(outside+"/runs", append(past, '.'), 0o644)
	return len(past)
}
`
	for name, tests := range map[string]string{
		"a leftover outside": `func TestLock(t *testing.T) {
	if os.Mkdir(outside+"/lock", 0o755) != nil { t.Fatal("locked") }
	if Tidy(false) { os.Remove(outside + "/lock") } else { t.Fatal("not tidied") }
	Less(1, 1)
}`,
		"a test that goes red": runs + `func TestLess(t *testing.T) { if Less(1, 1); runs() > 0 { t.Fail() } }`,
		"a flaky bystander": runs + `var seen bool
func TestLess(t *testing.T) { seen = Less(1, 1) }
func TestWeather(t *testing.T) { if _ = seen; runs()%3 == 1 { t.Fail() } }`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("OUTSIDE", t.TempDir())
			r := kalkutest.Run(t, write(t, map[string]string{
				"bare.go":      "package bare\n\nfunc Tidy(no bool) bool { return !no }\n\nfunc Less(a, b int) bool { return a < b }\n",
				"bare_test.go": header + tests + "\n",
			}), oneWorker)
			if less := in(t, r, "Less"); less.Outcome == report.Killed || r.Exit == 0 {
				t.Errorf("exit %d, %+v", r.Exit, less)
			}
		})
	}
}

func TestTheCacheNoticesNewStateAndEditedDependencies(t *testing.T) {
	const code = "package bare\n\nvar size int\n\nfunc Fee(n int) int { return n * 5 }\n\nfunc Same(a, b int) bool { return a == b }\n\nfunc Setup() {"
	lib := t.TempDir()
	put(t, lib+"/go.mod", "module example.com/lib\n")
	put(t, lib+"/lib.go", "package lib\n\nfunc Holds(bool) bool { return true }\n")
	root := write(t, map[string]string{"bare.go": code + "}\n", "bare_test.go": `package bare

import (
	"testing"

	"example.com/lib"
)

func TestSetup(t *testing.T) { Setup() }

func TestFee(t *testing.T) { if Fee(size) != size*5 { t.Fail() } }

func TestSame(t *testing.T) { if !lib.Holds(Same(1, 1)) { t.Fail() } }
`})
	// A relative path out of the checkout leads nowhere from a copy.
	relative, err := filepath.Rel(root, lib)
	if err != nil {
		t.Fatal(err)
	}
	put(t, root+"/go.mod", "module example.com/bare\n\ngo 1.22\n\nrequire example.com/lib v0.0.0\n\nreplace example.com/lib => "+relative+"\n")
	dir := t.TempDir()
	want := func(fee, same report.Outcome) {
		t.Helper()
		r := kalkutest.Run(t, root, oneWorker, func(req *engine.Request) { req.NoCache, req.CacheDir = false, dir })
		if len(r.Errors) > 0 {
			t.Fatal(r.Errors)
		}
		if got := []report.Outcome{in(t, r, "Fee").Outcome, in(t, r, "Same").Outcome}; !slices.Equal(got, []report.Outcome{fee, same}) {
			t.Errorf("got %v, want %s and %s", got, fee, same)
		}
	}
	want(report.Survived, report.Survived)
	put(t, root+"/bare.go", code+" size++ }\n")
	want(report.Killed, report.Survived)
	put(t, lib+"/lib.go", "package lib\n\nfunc Holds(b bool) bool { return b }\n")
	want(report.Killed, report.Killed)
}

func TestStacksAreAsUnderGoTestAndSubtestsAreNamed(t *testing.T) {
	_, r := run(t, "stack", 0)
	for enclosing, killer := range map[string]string{"Named": "TestNamed", "Embedded": "TestEmbedded", "Part": "TestParts/the_edge"} {
		if w := in(t, r, enclosing); w.KilledBy == nil || *w.KilledBy != killer {
			t.Errorf("%s is not killed by %s", enclosing, killer)
		}
	}
}
