package rust_test

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kalku/action/internal/cold"
	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/gittest"
	"github.com/kalku/action/internal/kalkutest"
	"github.com/kalku/action/internal/language"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/workers"
	"github.com/kalku/action/workers/rust"
)

const manifest = "[package]\nname = \"tiny\"\nversion = \"0.1.0\"\nedition = \"2021\"\n[lib]\ndoctest = false\n"

// cargoTest is the suite that patched copies are judged by. As in kalku, a warning decides nothing.
const cargoTest = "CARGO_PROFILE_DEV_DEBUG=false cargo test --workspace --quiet --config 'build.rustflags=[\"--cap-lints=warn\"]'"

func TestMain(m *testing.M) { kalkutest.Main(m) }

func TestEveryFormGetsTheVerdictOfItsPatch(t *testing.T) {
	root := kalkutest.Project(t, "rust/forms")
	prepend(t, filepath.Join(root, "src/spells.rs"), "\ufeff")
	r := kalkutest.Run(t, root)
	kalkutest.Want(t, root, r)

	kalkutest.Cold(t, root, r, cargoTest+" -- --test-threads=1")

	var skipped []string
	for _, skip := range r.Skipped {
		skipped = append(skipped, skip.File+": "+skip.Reason)
	}
	slices.Sort(skipped)
	wantSkipped := []string{
		"src/absent.rs: macro_rules! bodies are not mutated", "src/absent.rs: not built here",
		"src/generated.rs: generated", "src/windows.rs: not built here",
	}
	if !slices.Equal(slices.Compact(skipped), wantSkipped) {
		t.Errorf("skipped %q", skipped)
	}
	if want := map[string]int{"capacity": 1, "debug-assertion": 2, "message": 5}; !maps.Equal(r.Noise, want) {
		t.Errorf("noise %v, want %v", r.Noise, want)
	}

	var patches []string
	for _, w := range r.Wekufe {
		patches = append(patches, w.Enclosing+": "+w.Replacement)
		if w.Enclosing == "name" && w.Spell == "compare" && !strings.Contains(w.Why, "never with equal sides") {
			t.Errorf("%s: why is %q", w.Location(), w.Why)
		}
	}
	for _, want := range []string{"all: (a || b)", "any: (a || b) &&", "fits: (length as usize) <", "literals: 11_u8", "literals: 1.5"} {
		if !slices.Contains(patches, want) {
			t.Errorf("no patch %q in %q", want, patches)
		}
	}
}

func TestKillersInOtherPackagesAndProcessesCount(t *testing.T) {
	root := kalkutest.Project(t, "rust/workspace")
	r := kalkutest.Run(t, root)
	kalkutest.Want(t, root, r)
	if !r.Complete {
		t.Errorf("incomplete: %q; failing tests %q", r.Incomplete, r.FailingTests)
	}
	kalkutest.Cold(t, root, r, cargoTest+" --features=extra")
}

func TestWhatOneTestLeavesForAnotherCounts(t *testing.T) {
	root := kalkutest.Project(t, "rust/sharing")
	r := kalkutest.Run(t, root)
	kalkutest.Want(t, root, r)
	kalkutest.Cold(t, root, r, "rm -f file/seed; "+cargoTest+" --lib")
}

func TestASessionLeavesOutOnlyTheDocTestsThatAnEditCannotConcern(t *testing.T) {
	log := filepath.Join(t.TempDir(), "log")
	t.Setenv("DOC_LOG", log)
	const code = `/// ~~~
/// assert_eq!(tiny::outer(), 1);
/// ~~~
pub fn outer() -> u8 {
    u8::from(yes())
}

/// ~~~
/// let is_plain = std::env::var("KALKU_RUST_PROBE").is_err();
/// assert!(is_plain || std::fs::write(std::env::var("DOC_LOG").unwrap(), [tiny::other()]).is_ok());
/// ~~~
pub fn other() -> u8 {
    u8::MAX
}

pub fn yes() -> bool {
    true
}

pub fn one() -> u8 {
    1
}
`
	root := project(t, map[string]string{"src/lib.rs": code, "Cargo.toml": strings.Replace(manifest, "doctest = false", "", 1)})
	session := engine.NewSession(workers.All)
	defer session.Close()
	request := kalkutest.Request(t, root)
	request.NoCache = false
	session.Run(t.Context(), request, nil)
	must(t, os.Remove(log))

	must(t, os.WriteFile(filepath.Join(root, "src/lib.rs"), []byte(strings.Replace(code, "u8::from(yes())", "one()\n", 1)), 0o644))
	r := session.Run(t.Context(), request, nil)
	if !r.Warm || len(r.Wekufe) != 2 || r.Wekufe[0].Enclosing != "yes" || r.Wekufe[0].Outcome != report.NoCoverage || r.Wekufe[1].Outcome != report.Killed {
		t.Errorf("warm %t, %+v, incomplete %q", r.Warm, r.Wekufe, r.Incomplete)
	}
	if _, err := os.Stat(log); err == nil {
		t.Error("the doc test of other ran again")
	}
}

func TestAnIgnoredLockFileAndAPathDependencyAreUsed(t *testing.T) {
	t.Setenv("RUST_TEST_THREADS", "1")
	t.Setenv("RUSTFLAGS", "-Dwarnings")
	root := kalkutest.Project(t, "rust/path_dependency")
	pin := exec.CommandContext(t.Context(), "cargo", "update", "itoa", "--precise=1.0.1")
	pin.Dir = filepath.Join(root, "app")
	if output, err := pin.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	r := kalkutest.Run(t, root)
	kalkutest.Want(t, root, r)
	if !r.Complete {
		t.Errorf("incomplete: %q; failing tests %q", r.Incomplete, r.FailingTests)
	}
}

func TestDownloadedCratesAreTakenFromTheProjectsOwnTarget(t *testing.T) {
	root := project(t, map[string]string{
		"Cargo.toml": manifest + "\n[dependencies]\nitoa = \"1\"\n", ".gitignore": "target\n",
		"src/lib.rs": "pub fn one() -> String {\n itoa::Buffer::new().format(1).into()\n}\n#[test] fn t() { assert!(one() == \"1\"); }\n",
	})
	must(t, cold.Run(t.Context(), root, "cargo test --no-run --target-dir target"))
	if r := kalkutest.Run(t, root); r.Counts[report.Killed] != 1 {
		t.Errorf("counts %v, errors %q", r.Counts, r.Errors)
	}
	// A library that kalku had compiled would be newer than the project's.
	own, _ := filepath.Glob(filepath.Join(root, "target/debug/deps/libitoa-*.rlib"))
	original, err := os.Stat(own[0])
	must(t, err)
	used, _ := filepath.Glob(filepath.Join(os.Getenv("KALKU_CACHE_DIR"), "rust/builds/*/switched/target/debug/deps", original.Name()))
	if !slices.ContainsFunc(used, func(file string) bool {
		copied, err := os.Stat(file)
		return err == nil && copied.ModTime().Equal(original.ModTime()) && !os.SameFile(copied, original)
	}) {
		t.Errorf("none of %q is a copy of %s", used, own[0])
	}
}

func TestASecondRunSeesAnEditWithAnOldDate(t *testing.T) {
	const code = "pub fn one() -> u8 {\n1\n}\n#[cfg(test)]\nmod tests;\n"
	root := project(t, map[string]string{"src/lib.rs": code, "src/tests.rs": "#[test] fn t() { assert!(crate::one() > 0); }"})
	if r := kalkutest.Run(t, root); r.Counts[report.Survived] != 1 {
		t.Fatalf("counts %v, errors %q", r.Counts, r.Errors)
	}
	tests := filepath.Join(root, "src/tests.rs")
	before, err := os.Stat(tests)
	must(t, err)
	must(t, os.WriteFile(tests, []byte("#[test] fn t() { assert!(crate::one() < 2); }"), 0o644))
	must(t, os.Chtimes(tests, before.ModTime(), before.ModTime()))
	if r := kalkutest.Run(t, root); r.Counts[report.Killed] != 1 {
		t.Errorf("counts %v, errors %q", r.Counts, r.Errors)
	}
}

func TestTheWorkersUnitTestsPass(t *testing.T) {
	kalkutest.SkipIfShort(t)
	cargo := exec.CommandContext(t.Context(), "cargo", "test", "--locked", "--quiet",
		"--target-dir", filepath.Join(os.Getenv("KALKU_CACHE_DIR"), "rust", "worker-target"))
	if output, err := cargo.CombinedOutput(); err != nil || !strings.Contains(string(output), "test result: ok") {
		t.Errorf("%v\n%s", err, output)
	}
}

func TestBadInputNamesItsCause(t *testing.T) {
	const code = "pub fn one() -> u8 { 1 }\n"
	for want, files := range map[string]map[string]string{
		"mismatched types":              {"src/lib.rs": "pub fn one() -> u8 { true }"},
		"cannot find function `gone`":   {"src/lib.rs": code + "#[test] fn t() { gone() }"},
		"cargo cannot read the project": {"src/lib.rs": code, "Cargo.toml": "[package"},
		`has the feature "turbo"`:       {"src/lib.rs": code, ".kalku.toml": "[rust]\nfeatures = [\"turbo\"]\n"},
		"check `test_args`":             {"src/lib.rs": code, ".kalku.toml": "[rust]\ntest_args = [\"--turbo\"]\n"},
		"dependency `far`":              {"src/lib.rs": code, "Cargo.toml": manifest + "[dependencies]\nfar = { path = \"../far\" }\n"},
	} {
		r := kalkutest.Run(t, project(t, files), func(req *engine.Request) { req.Config.Run.Workers = 1 })
		if r.Exit != report.ExitUnmeasured || !strings.Contains(strings.Join(r.Errors, "\n"), want) {
			t.Errorf("exit %d and errors %q, want %q", r.Exit, r.Errors, want)
		}
	}
}

func TestDoctorSaysWhatIsMissing(t *testing.T) {
	launch := language.Launch{Origin: project(t, map[string]string{"src/lib.rs": ""}), Project: ".", Cache: t.TempDir()}
	fixes := func() (all string) {
		for _, check := range rust.Language.Doctor(t.Context(), launch) {
			all += check.Fix
		}
		return all
	}
	if got := fixes(); got != "" {
		t.Errorf("a sound project: %q", got)
	}
	prepend(t, filepath.Join(launch.Origin, "Cargo.toml"), "[")
	if got := fixes(); !strings.Contains(got, "cargo metadata") {
		t.Errorf("a broken manifest: %q", got)
	}
	t.Setenv("PATH", t.TempDir())
	if got := fixes(); !strings.Contains(got, "rustup.rs") {
		t.Errorf("no toolchain: %q", got)
	}
	if _, err := rust.Language.Command(t.Context(), launch); err == nil || !strings.Contains(err.Error(), "rustup.rs") {
		t.Errorf("starting with no toolchain: %v", err)
	}
}

// project commits a crate with the files, which may replace its manifest.
func project(t *testing.T, files map[string]string) string {
	t.Helper()
	kalkutest.SkipIfShort(t)
	all := map[string]string{"Cargo.toml": manifest}
	maps.Copy(all, files)
	repo := gittest.New(t)
	repo.Commit(all)
	return repo.Root
}

func prepend(t *testing.T, path, text string) {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	must(t, os.WriteFile(path, append([]byte(text), content...), 0o644))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestArithmeticAndReturn(t *testing.T) {
	root := kalkutest.Project(t, "rust/spells")
	kalkutest.Want(t, root, kalkutest.Run(t, root, oneWorker))
}
