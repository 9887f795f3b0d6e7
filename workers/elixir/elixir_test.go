package elixir_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/kalkutest"
	"github.com/kalku/action/internal/language"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/workers/elixir"
)

func TestMain(m *testing.M) { kalkutest.Main(m) }

func run(t *testing.T, fixture string, changes ...func(*engine.Request)) *report.Report {
	t.Helper()
	root := kalkutest.Project(t, "elixir/"+fixture)
	r := kalkutest.Run(t, root, changes...)
	kalkutest.Want(t, root, r)
	if len(r.FailingTests)+len(r.FlakyTests)+len(r.Warnings) > 0 {
		t.Errorf("failing tests %q, flaky tests %q, warnings %q", r.FailingTests, r.FlakyTests, r.Warnings)
	}
	return r
}

func oneWorker(req *engine.Request) { req.Config.Run.Workers = 1 }

func sharedCache() string { return filepath.Join(os.Getenv("KALKU_CACHE_DIR"), "elixir") }

// compiledWorker returns the folder of the worker's modules.
func compiledWorker(t *testing.T, cache string) string {
	t.Helper()
	command, err := elixir.Language.Command(t.Context(), language.Launch{Cache: cache})
	if err != nil {
		t.Fatal(err)
	}
	return command[slices.Index(command, "-pa")+1]
}

func TestTheWorkersUnitTestsPass(t *testing.T) {
	kalkutest.SkipIfShort(t)
	tests, err := filepath.Abs("worker/test/*_test.exs")
	if err != nil {
		t.Fatal(err)
	}
	exUnit := exec.CommandContext(t.Context(), "elixir", "--erl", "+fnu", "-pa", compiledWorker(t, sharedCache()), "-e", "ExUnit.start()", "-r", tests)
	exUnit.Dir = t.TempDir()
	if output, err := exUnit.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}

func TestEveryFormHasItsExactSpan(t *testing.T) {
	r := run(t, "forms")
	skipped := map[string]string{}
	for _, s := range r.Skipped {
		skipped[s.File] = s.Reason
	}
	if skipped["lib/generated.ex"] != "generated" || skipped["scripts/stray.ex"] != "not built here" {
		t.Errorf("skipped: %v", skipped)
	}
}

func TestCompileTimeCodeReachesItsUsers(t *testing.T) { run(t, "compile_time") }

func TestUmbrellaWithADatabaseForEachWorker(t *testing.T) {
	root := kalkutest.Project(t, "elixir/umbrella")
	r := kalkutest.Run(t, root)
	kalkutest.Want(t, root, r)
	if len(r.Warnings) > 0 {
		t.Errorf("warnings: %q", r.Warnings)
	}
	// Mix itself cannot find a folder with an accent in the C locale.
	kalkutest.Cold(t, root, r, "cd shop && rm -rf _build && LC_ALL=C.UTF-8 KALKU_WORKER=1 MIX_TEST_PARTITION=1 mix test")
}

func TestSlowTestInAnotherFileKills(t *testing.T) { run(t, "slow_test", oneWorker) }

func TestAwaitAndSupervise(t *testing.T) { run(t, "concurrency") }

func TestMissingDependenciesAreFetchedInAnyLocale(t *testing.T) {
	t.Setenv("LC_ALL", "C")
	// The second run finds the first one's dependency in the cache, and no lock for it.
	for range 2 {
		t.Setenv("SHOP_REPOSITORY", kalkutest.Project(t, "elixir/slow_test"))
		run(t, "git_dependency")
	}
}

func TestOneVMOutlivesHangsAndKeepsNoState(t *testing.T) {
	kalkutest.WantOneProcess(t)
	run(t, "state", oneWorker)
}

func TestBadInputNamesTheCauseAndTheFix(t *testing.T) {
	const missingDependency = `defmodule P do
  use Mix.Project
  def project, do: [app: :shop, version: "0.1.0", deps: [{:gone, git: "./no-such-repository"}]]
end`
	for name, c := range map[string]struct{ file, content, want string }{
		"mix.exs":    {"mix.exs", "defmodule (", "mix.exs cannot be loaded"},
		"dependency": {"mix.exs", missingDependency, "`mix deps.get` could not fetch gone"},
		"source":     {"lib/bad.ex", "defmodule Bad do\n  def f, do: g()\nend", "`MIX_ENV=test mix compile` fails; fix the project, or name in run.setup what must run first\nlib/bad.ex:2"},
		"test":       {"test/bad_test.exs", "raise ~s(no)", "the tests cannot be loaded"},
		"helper":     {"test/test_helper.exs", "raise ~s(no database)", "no database"},
		"setting":    {".kalku.toml", "[elixir]\ntest_args = ['--stale']", `elixir.test_args has "--stale"`},
	} {
		t.Run(name, func(t *testing.T) {
			root := kalkutest.Project(t, "elixir/slow_test")
			if err := os.WriteFile(filepath.Join(root, c.file), []byte(c.content), 0o600); err != nil {
				t.Fatal(err)
			}
			r := kalkutest.Run(t, root, oneWorker)
			if got := strings.Join(r.Errors, "\n"); r.Exit != 2 || !strings.Contains(got, c.want) {
				t.Errorf("exit %d with %q, want 2 with %q", r.Exit, got, c.want)
			}
		})
	}
}

func TestDoctorNamesWhatIsMissing(t *testing.T) {
	kalkutest.SkipIfShort(t)
	launch := language.Launch{Origin: t.TempDir(), Project: "."}
	if err := os.WriteFile(filepath.Join(launch.Origin, "mix.lock"), []byte(`%{"a": {:hex, :a}}`), 0o600); err != nil {
		t.Fatal(err)
	}
	checks := elixir.Language.Doctor(t.Context(), launch)
	if len(checks) != 2 || !strings.HasPrefix(checks[0].Found, "Elixir 1.") || !strings.Contains(checks[1].Fix, "mix deps.get") {
		t.Errorf("with Elixir and no deps folder: %+v", checks)
	}
	t.Setenv("PATH", t.TempDir())
	if checks = elixir.Language.Doctor(t.Context(), launch); !strings.Contains(checks[0].Fix, "install Elixir 1.14 or newer") {
		t.Errorf("with no Elixir: %+v", checks)
	}
}

func TestAMixTaskRunsInEveryCast(t *testing.T) {
	root := kalkutest.Project(t, "elixir/mix_task")
	kalkutest.Want(t, root, kalkutest.Run(t, root))
}
