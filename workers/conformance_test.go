package workers_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/kalkutest"
	"github.com/kalku/action/internal/language"
	"github.com/kalku/action/internal/process"
	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/spell"
	"github.com/kalku/action/internal/timeouts"
	"github.com/kalku/action/workers"
)

func TestMain(m *testing.M) { kalkutest.Main(m) }

// Every built-in worker must pass this on its project in testdata/conformance.
func TestConformance(t *testing.T) {
	for _, known := range workers.All {
		t.Run(known.Name, func(t *testing.T) {
			root := kalkutest.Project(t, "conformance/"+known.Name)
			// A slow machine needs seconds to hand out 512 MB, and the deadline must not come first.
			ceiling := func(req *engine.Request) {
				req.Config.Run.MemoryLimitMB, req.Config.Run.TimeoutFloorMS = new(512), 4000
			}
			clean := kalkutest.Run(t, root, ceiling)
			kalkutest.Want(t, root, clean)
			wantEveryKind(t, known, clean)
			wantHandshake(t, known, root)

			saveWithCRLF(t, root, clean)
			t.Setenv("CONFORMANCE_BROKEN", "1")
			broken := kalkutest.Run(t, root, ceiling, func(req *engine.Request) { req.Config.Run.Workers = 1 })
			kalkutest.Want(t, root, broken)
			if len(broken.FailingTests) != 1 || !strings.Contains(strings.ToLower(broken.FailingTests[0]), "broken") || broken.Exit != report.ExitUnmeasured {
				t.Errorf("with a test that already fails: failing tests %q, exit %d", broken.FailingTests, broken.Exit)
			}
			if before, after := identities(clean), identities(broken); !slices.Equal(before, after) {
				t.Errorf("CRLF changed ids or waiver lines:\n%q\n%q", before, after)
			}
		})
	}
}

func wantEveryKind(t *testing.T, known language.Language, r *report.Report) {
	t.Helper()
	if r.Exit != report.ExitGated || len(r.Warnings) > 0 || r.Noise["logging"] == 0 {
		t.Errorf("exit %d, incomplete %q, warnings %q, noise %v", r.Exit, r.Incomplete, r.Warnings, r.Noise)
	}
	for _, outcome := range []report.Outcome{report.Killed, report.Survived, report.NoCoverage, report.Timeout, report.Crashed} {
		if r.Counts[outcome] == 0 {
			t.Errorf("no wekufe is %s", outcome)
		}
	}
	for _, name := range spell.Defaults() {
		offered := known.Name != "rust" || name != "call"
		if offered != slices.ContainsFunc(r.Wekufe, func(w report.Wekufe) bool { return w.Spell == name }) {
			t.Errorf("spell %s: offered is %v, and the report differs", name, offered)
		}
	}
	if !slices.ContainsFunc(r.Wekufe, func(w report.Wekufe) bool { return len(w.Before) >= w.Span.Start.Col }) {
		t.Error("no site follows non-ASCII text on its line")
	}
}

// wantHandshake checks that a worker ignores fields that a later kalku may add.
func wantHandshake(t *testing.T, known language.Language, root string) {
	t.Helper()
	cache := filepath.Join(os.Getenv("KALKU_CACHE_DIR"), known.Name)
	command, err := known.Command(t.Context(), language.Launch{Origin: root, Project: ".", Cache: cache})
	if err != nil {
		t.Fatal(err)
	}
	worker, err := process.Start(process.Spec{Command: command, Dir: root})
	if err != nil {
		t.Fatal(err)
	}
	defer worker.Shutdown(timeouts.Shutdown)
	hello := struct {
		protocol.Hello
		Later []any `json:"later"`
	}{
		protocol.Hello{Version: protocol.Version, Worker: 1, Lead: true, Tree: root, Origin: root, Project: ".", Scratch: t.TempDir(), Shared: t.TempDir(), Cache: cache},
		[]any{nil, 1.5, map[string]string{"ñ": "😀\n"}},
	}
	var ready protocol.Ready
	err = worker.Call(t.Context(), protocol.TypeHello, hello, protocol.TypeReady, &ready, nil)
	if err != nil || ready.Version != protocol.Version || ready.Language != known.Name {
		t.Errorf("hello gave %+v, error %v", ready, err)
	}
}

func saveWithCRLF(t *testing.T, root string, r *report.Report) {
	t.Helper()
	for file := range r.Sources {
		path := filepath.Join(root, file)
		content, err := os.ReadFile(path)
		if err := errors.Join(err, os.WriteFile(path, bytes.ReplaceAll(content, []byte("\n"), []byte("\r\n")), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	if len(r.Sources) == 0 {
		t.Fatal("the report names no source")
	}
}

func identities(r *report.Report) []string {
	var lines []string
	for _, w := range r.Wekufe {
		lines = append(lines, w.ID+" "+w.Waiver)
	}
	slices.Sort(lines)
	return lines
}
