package elixir_test

import (
	"fmt"
	"os"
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

// coldSuite runs the tests from nothing, in the order that kalku uses, with an empty TMPDIR.
const coldSuite = `rm -rf _build/test/lib/%s && export TMPDIR=$(mktemp -d) && trap 'rm -rf "$TMPDIR"' EXIT && LC_ALL=C.UTF-8 mix test --seed 0`

// runAndPatch checks a fixture's marks, and then each verdict by patching.
func runAndPatch(t *testing.T, fixture, app string, changes ...func(*engine.Request)) *report.Report {
	t.Helper()
	root := kalkutest.Project(t, "elixir/"+fixture)
	r := kalkutest.Run(t, root, changes...)
	kalkutest.Want(t, root, r)
	kalkutest.Cold(t, root, r, fmt.Sprintf(coldSuite, app))
	return r
}

func wantSoundTests(t *testing.T, r *report.Report) {
	t.Helper()
	if len(r.FailingTests)+len(r.FlakyTests)+len(r.Incomplete) > 0 {
		t.Errorf("failing tests %q, flaky tests %q, incomplete %q", r.FailingTests, r.FlakyTests, r.Incomplete)
	}
}

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestWhatStartUpMadeIsThereInEveryCast(t *testing.T) {
	wantSoundTests(t, runAndPatch(t, "start_up", "fee"))
}

func TestACheckAfterTheTestsIsNeitherAFlakeNorACrash(t *testing.T) {
	wantSoundTests(t, runAndPatch(t, "teardown", "audit"))
}

func TestADamagedWorkerIsCompiledAgain(t *testing.T) {
	kalkutest.SkipIfShort(t)
	launch := language.Launch{Cache: t.TempDir()}
	server := func() string {
		t.Helper()
		command, err := elixir.Language.Command(t.Context(), launch)
		if err != nil {
			t.Fatal(err)
		}
		return filepath.Join(command[slices.Index(command, "-pa")+1], "Elixir.Kalku.Server.beam")
	}
	write(t, server(), "damaged")
	if content, err := os.ReadFile(server()); err != nil || !strings.HasPrefix(string(content), "FOR1") {
		t.Errorf("the module holds %.20q, error %v", content, err)
	}
}
