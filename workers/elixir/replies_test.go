package elixir_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/kalku/action/internal/kalkutest"
	"github.com/kalku/action/internal/language"
	"github.com/kalku/action/internal/process"
	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/internal/timeouts"
	"github.com/kalku/action/workers/elixir"
)

// client talks to a lead worker.
type client struct {
	worker *process.Worker
	tree   string
	// sent holds the messages that came before the last reply.
	sent []protocol.Message
}

func (c *client) call(t *testing.T, kind string, body any, replyKind string, reply any) {
	t.Helper()
	c.sent = nil
	if err := c.worker.Call(t.Context(), kind, body, replyKind, reply, func(message protocol.Message) error {
		c.sent = append(c.sent, message)
		return nil
	}); err != nil {
		t.Fatal(err)
	}
}

// startPrepared starts a worker in a fixture, which stands for its own copy.
func startPrepared(t *testing.T, fixture string) *client {
	t.Helper()
	root, cache := kalkutest.Project(t, "elixir/"+fixture), sharedCache()
	command, err := elixir.Language.Command(t.Context(), language.Launch{Cache: cache})
	if err != nil {
		t.Fatal(err)
	}
	worker, err := process.Start(process.Spec{Command: command, Dir: root, Env: append(os.Environ(), "TMPDIR="+t.TempDir())})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { worker.Shutdown(timeouts.Shutdown) })
	c := &client{worker: worker, tree: root}
	c.call(t, protocol.TypeHello, protocol.Hello{
		Version: protocol.Version, Worker: 1, Lead: true,
		Tree: root, Origin: root, Project: ".", Scratch: t.TempDir(), Shared: t.TempDir(), Cache: cache,
	}, protocol.TypeReady, nil)
	c.call(t, protocol.TypePrepare, nil, protocol.TypePrepared, nil)
	return c
}

// plain asks for the plain commands, and returns them with a function that tells whether one succeeds.
func (c *client) plain(t *testing.T, ask protocol.AskPlain) (plain protocol.Plain, succeeds func([]string) bool) {
	c.call(t, protocol.TypePlain, ask, protocol.TypePlain, &plain)
	return plain, func(words []string) bool {
		command := exec.CommandContext(t.Context(), words[0], words[1:]...)
		command.Dir, command.Env = filepath.Join(c.tree, plain.Dir), append(os.Environ(), plain.Env...)
		output, err := command.CombinedOutput()
		t.Logf("%s", output)
		return err == nil
	}
}

func TestResetRestartsTheApplication(t *testing.T) {
	kalkutest.WantOneProcess(t)
	c := startPrepared(t, "state")
	c.call(t, protocol.TypeBuild, nil, protocol.TypeBuilt, nil)
	// The application makes a named table, so it can start again only once it has been stopped.
	c.call(t, protocol.TypeReset, nil, protocol.TypeReset, nil)
	var baseline protocol.Baseline
	if c.call(t, protocol.TypeBaseline, nil, protocol.TypeBaseline, &baseline); !baseline.Traced {
		t.Error("tests that start no program do not count as traced")
	}
}

func TestReplies(t *testing.T) {
	c := startPrepared(t, "replies")
	c.call(t, protocol.TypeBuild, nil, protocol.TypeBuilt, nil)
	var baseline protocol.Baseline
	if c.call(t, protocol.TypeBaseline, nil, protocol.TypeBaseline, &baseline); baseline.Traced {
		t.Error("the alias's first step ran with no switches, and the baseline counts as traced")
	}

	t.Run("the plain commands run the chosen tests on what is on disk", func(t *testing.T) {
		red := []string{"RedTest: test free"}
		if plain, succeeds := c.plain(t, protocol.AskPlain{Only: red}); succeeds(plain.Test) {
			t.Error("the red test passes")
		}
		plain, succeeds := c.plain(t, protocol.AskPlain{Skip: red})
		if !succeeds(plain.Test) {
			t.Error("the other tests fail")
		}
		write(t, filepath.Join(c.tree, "lib/broken.ex"), "defmodule (")
		if succeeds(plain.Build) {
			t.Error("a broken file builds")
		}
	})
}
