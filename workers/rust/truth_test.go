package rust_test

import (
	"fmt"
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

func oneWorker(req *engine.Request) { req.Config.Run.Workers = 1 }

func TestSourceThatIsNotMeasuredIsNamedWithItsFix(t *testing.T) {
	root := kalkutest.Project(t, "rust/unmeasured")
	r := kalkutest.Run(t, root, oneWorker)
	kalkutest.Want(t, root, r)

	var got []string
	for _, entry := range r.Unmeasured {
		got = append(got, fmt.Sprintf("%s %v %s | %s", entry.File, entry.Lines, entry.Reason, entry.Fix))
	}
	slices.Sort(got)
	want := []string{
		`examples/demo.rs [[2 2]] examples are not mutated | `,
		`src/bin/tool.rs [[2 2]] not built here: tool has required-features that are off | add "cli" to rust.features in .kalku.toml`,
		`src/lib.rs [[11 11]] not built here: cfg(feature = "refunds") is off | add "refunds" to rust.features in .kalku.toml`,
		`src/lib.rs [[19 19]] the input of thread_local! is not mutated | `,
		`src/mock.rs [[1 1]] not built here: cfg(any(test, feature = "mock")) is off | add "mock" to rust.features in .kalku.toml`,
		`src/orphan.rs [[1 1]] not built here: no crate includes this file with the present features and platform | `,
		`src/refunds/days.rs [[1 1]] not built here: cfg(feature = "refunds") is off | add "refunds" to rust.features in .kalku.toml`,
	}
	if !slices.Equal(got, want) {
		t.Errorf("unmeasured:\n%s", strings.Join(got, "\n"))
	}
}

func TestLoopsLeftoversAndExitHandlersGetTheVerdictOfTheirPatch(t *testing.T) {
	root := kalkutest.Project(t, "rust/endings")
	r := kalkutest.Run(t, root, oneWorker)
	kalkutest.Want(t, root, r)
	// Patched in, one wekufe would hang a_hangs for ever.
	kalkutest.Cold(t, root, r, "rm -rf tmp target/tmp; mkdir tmp; TMPDIR=$PWD/tmp "+cargoTest+" -- --skip a_hangs")
}

func TestATestThatRunsCargoWritesNothingInTheUsersFolders(t *testing.T) {
	const test = `
fn cargo(args: &[&str]) -> Vec<u8> {
    let output = std::process::Command::new(env!("CARGO")).args(args).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    output.stdout
}

#[test]
fn runs_and_installs() {
    assert_eq!(cargo(&["run"]), b"20");
    cargo(&["install", "--debug", "--force", "--path=."]);
}
`
	for name, variables := range map[string][]string{
		"variables":     {"CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR", "CARGO_INSTALL_ROOT"},
		"configuration": nil,
	} {
		t.Run(name, func(t *testing.T) {
			users := t.TempDir()
			files := map[string]string{
				"Cargo.toml":   "[package]\nname = \"tiny\"\nversion = \"0.1.0\"\nedition = \"2021\"\n[[bin]]\nname = \"tiny\"\ntest = false\n",
				"src/main.rs":  "const LIMIT: u8 = 20;\nfn main() { print!(\"{}\", LIMIT); }\n",
				"tests/cli.rs": test,
			}
			if variables == nil {
				files[".cargo/config.toml"] = fmt.Sprintf("[build]\ntarget-dir = %q\nbuild-dir = %[1]q\n[install]\nroot = %[1]q\n", users)
			}
			root := project(t, files)
			for _, variable := range variables {
				t.Setenv(variable, users)
			}
			// Confined, the user's folder is read-only, so a test that tried to build there would fail.
			confine := func(req *engine.Request) { req.Config.Run.Confine = variables == nil }
			if r := kalkutest.Run(t, root, oneWorker, confine); r.Counts[report.Killed] != 1 || !r.Complete {
				t.Errorf("counts %v, errors %q, incomplete %q", r.Counts, r.Errors, r.Incomplete)
			}
			if written, _ := os.ReadDir(users); len(written) > 0 {
				t.Errorf("the user's folder holds %v", written)
			}
		})
	}
}

func TestADependencyOutsideTheTreeCountsInTheCacheThoughItsDateIsOld(t *testing.T) {
	far := t.TempDir()
	source := filepath.Join(far, "src/lib.rs")
	must(t, os.Mkdir(filepath.Dir(source), 0o755))
	must(t, os.WriteFile(filepath.Join(far, "Cargo.toml"), []byte(strings.Replace(manifest, "tiny", "far", 1)), 0o644))
	must(t, os.WriteFile(source, []byte("pub const LIMIT: u8 = 2;"), 0o644))
	root := project(t, map[string]string{
		"src/lib.rs": "pub const ONE: u8 = 1;\n#[test] fn t() { assert!(ONE < far::LIMIT); }\n",
	})
	beside, err := filepath.Rel(root, far)
	must(t, err)
	patch := fmt.Sprintf("[dependencies]\nfar = \"0.1\"\n[patch.crates-io]\nfar = { path = %q }\n", beside)
	must(t, os.WriteFile(filepath.Join(root, "Cargo.toml"), []byte(manifest+patch), 0o644))
	t.Setenv("CARGO_NET_OFFLINE", "true")
	run := func() *report.Report {
		return kalkutest.Run(t, root, oneWorker, func(req *engine.Request) { req.NoCache = false })
	}
	run()
	if r := run(); r.Counts[report.Killed] != 1 || !r.Wekufe[0].Cached {
		t.Fatalf("%+v, errors %q", r.Wekufe, r.Errors)
	}

	before, err := os.Stat(source)
	must(t, err)
	must(t, os.WriteFile(source, []byte("pub const LIMIT: u8 = 9;"), 0o644))
	must(t, os.Chtimes(source, before.ModTime(), before.ModTime()))
	if r := run(); r.Counts[report.Survived] != 1 {
		t.Errorf("counts %v, errors %q", r.Counts, r.Errors)
	}
	if entries, _ := os.ReadDir(far); len(entries) != 2 {
		t.Errorf("the dependency's folder holds %v", entries)
	}
}

func TestMacrosAndNestedBuildsGetTheVerdictOfTheirPatch(t *testing.T) {
	root := kalkutest.Project(t, "rust/indirect")
	r := kalkutest.Run(t, root, oneWorker)
	kalkutest.Want(t, root, r)
	if !r.Complete {
		t.Errorf("incomplete: %q; failing tests %q", r.Incomplete, r.FailingTests)
	}
}

func TestDamagedBuildsAreMadeAgain(t *testing.T) {
	root := project(t, map[string]string{
		"Cargo.toml":         manifest + "[dependencies]\nbrittle = { path = \"brittle\" }\n",
		"brittle/Cargo.toml": strings.Replace(manifest, "tiny", "brittle", 1),
		"brittle/src/lib.rs": "pub fn same(n: u8) -> u8 { n }",
		"src/lib.rs":         "pub const ONE: u8 = 1;\n#[test] fn t() { assert_eq!(brittle::same(ONE), 1); }\n",
		".kalku.toml":        "[run]\nexclude = [\"brittle/**\"]\n",
	})
	wantKill := func(when string) {
		t.Helper()
		if r := kalkutest.Run(t, root, oneWorker); r.Counts[report.Killed] != 1 {
			t.Fatalf("%s: counts %v, errors %q", when, r.Counts, r.Errors)
		}
	}
	pattern := filepath.Join(os.Getenv("KALKU_CACHE_DIR"), "rust/builds/*/switched/tree/brittle")
	earlier, _ := filepath.Glob(pattern)
	wantKill("at first")
	all, _ := filepath.Glob(pattern)
	made := slices.DeleteFunc(all, func(path string) bool { return slices.Contains(earlier, path) })
	if len(made) != 1 {
		t.Fatalf("the run made the build folders %q", made)
	}
	builds := filepath.Join(made[0], "../../..")
	t.Cleanup(func() { must(t, os.RemoveAll(builds)) })

	for _, damaged := range []string{"libbrittle-*", "*"} {
		must(t, filepath.WalkDir(builds, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return err
			}
			info, err := entry.Info()
			if matches, _ := filepath.Match(damaged, entry.Name()); err == nil && matches {
				must(t, os.WriteFile(path, make([]byte, info.Size()), 0))
				err = os.Chtimes(path, info.ModTime(), info.ModTime())
			}
			return err
		}))
		wantKill("with " + damaged + " full of zeros")
	}
}

func TestALeftoverOutsideAFlakeAndATestThatGoesRedKillNothing(t *testing.T) {
	t.Setenv("OUTSIDE", t.TempDir())
	root := kalkutest.Project(t, "rust/unsound")
	r := kalkutest.Run(t, root, oneWorker)
	kalkutest.Want(t, root, r)
	if reasons := strings.Join(r.Incomplete, "\n"); r.Exit != report.ExitUnmeasured || !strings.Contains(reasons, "goes_red") {
		t.Errorf("exit %d, incomplete %q", r.Exit, r.Incomplete)
	}
}

func TestNextestsProcessesAndCodeThatOnlyAPlainRunReaches(t *testing.T) {
	root := kalkutest.Project(t, "rust/nextest")
	r := kalkutest.Run(t, root, oneWorker)
	kalkutest.Want(t, root, r)
	if !r.Complete {
		t.Errorf("incomplete: %q; failing tests %q", r.Incomplete, r.FailingTests)
	}
}
