package elixir_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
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

// adopt hands the baseline that has just run back to the worker.
func (c *client) adopt(t *testing.T) {
	for _, message := range c.sent {
		var whole map[string]any
		if err := message.Decode(&whole); err != nil {
			t.Fatal(err)
		}
		delete(whole, "type")
		if err := c.worker.Notify(t.Context(), message.Type, whole); err != nil {
			t.Fatal(err)
		}
	}
	c.call(t, protocol.TypeAdopt, nil, protocol.TypeAdopt, nil)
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
	t.Setenv("OUTSIDE", t.TempDir())
	c := startPrepared(t, "replies")
	var found protocol.Sites
	c.call(t, protocol.TypeSites, protocol.FindSites{Files: []string{"lib/shop.ex"}, Spells: []string{"compare", "negate"}}, protocol.TypeSites, &found)
	for i := range found.Sites {
		found.Sites[i].Key = i + 1
	}
	c.call(t, protocol.TypeBuild, protocol.Build{Sites: found.Sites}, protocol.TypeBuilt, nil)
	red := []string{"RedTest: test free"}
	var baseline protocol.Baseline
	if c.call(t, protocol.TypeBaseline, protocol.RunBaseline{Skip: red}, protocol.TypeBaseline, &baseline); baseline.Traced {
		t.Error("the alias's first step ran with no switches, and the baseline counts as traced")
	}
	var ids []string
	for _, message := range c.sent {
		var test protocol.Test
		if message.Type == protocol.TypeTest && message.Decode(&test) == nil && test.Status != protocol.TestSkipped {
			if ids = append(ids, test.ID); !slices.Equal(test.Sources, []string{"test/shop_test.exs"}) {
				t.Errorf("%s ran, and has the sources %q", test.ID, test.Sources)
			}
		}
	}
	c.adopt(t)

	isSpin := func(site protocol.Site) bool { return site.Enclosing == "Shop.spin/1" }
	t.Run("the guard ends a loop that does not pass through the changed code", func(t *testing.T) {
		cast := protocol.Cast{Site: found.Sites[slices.IndexFunc(found.Sites, isSpin)], Tests: []string{"ShopTest: test spin"}}
		cast.Loop = protocol.LoopLimit{Steps: 1000, MS: 1}
		var result protocol.Result
		// ExUnit's own timeout would come with a message.
		if c.call(t, protocol.TypeCast, cast, protocol.TypeCast, &result); result.Status != protocol.Looped || result.Message != "" {
			t.Errorf("got %+v", result)
		}
	})

	found.Sites = slices.DeleteFunc(found.Sites, func(site protocol.Site) bool { return site.Spell != "compare" })
	t.Run("witnesses, and tests that hold them", func(t *testing.T) { wantWitnesses(t, c, found.Sites, ids) })

	t.Run("the plain commands run the chosen tests on what is on disk", func(t *testing.T) {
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

func wantWitnesses(t *testing.T, c *client, sites []protocol.Site, tests []string) {
	file := filepath.Join(c.tree, "lib/shop.ex")
	content, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	source, changed := string(content), string(content)
	offered := protocol.OfferedTest{File: "test/offered_test.exs"}
	defer os.Remove(filepath.Join(c.tree, offered.File))
	slices.SortFunc(sites, func(a, b protocol.Site) int { return b.Start - a.Start })
	for _, site := range sites {
		// A prefix that forbids nothing shows what the worker itself holds back.
		ask := protocol.FindWitness{Site: site, Tests: tests, MS: 600_000, Sealed: &protocol.Sealed{Command: []string{"env"}}}
		var reply protocol.Witnessed
		c.call(t, protocol.TypeWitness, ask, protocol.TypeWitness, &reply)
		got := "none"
		if w := reply.Found; w != nil {
			got = fmt.Sprintf("%s: %s gives %s, then %s", w.From, w.Call, w.Original, w.Changed)
		}
		line, _, _ := strings.Cut(source[site.Start:], "\n")
		if _, want, _ := strings.Cut(line, "# "); got != want || !reply.Searched {
			t.Errorf("%s: searched %v\ngot  %s\nwant %s", site.Enclosing, reply.Searched, got, want)
		}
		if reply.Offered != nil {
			offered.Text += reply.Offered.Text
			changed = changed[:site.Start] + site.Replacement + changed[site.End:]
		}
	}
	saved, _ := os.ReadFile(os.Getenv("OUTSIDE") + "/saved")
	if inputs := slices.Compact(strings.Fields(string(saved))); !slices.Equal(inputs, []string{"7"}) {
		t.Errorf("the function that writes a file was given %q", inputs)
	}

	write(t, filepath.Join(c.tree, offered.File), offered.Text)
	if plain, succeeds := c.plain(t, protocol.AskPlain{Offered: &offered}); !succeeds(plain.Test) {
		t.Errorf("the offered tests fail:\n%s", offered.Text)
	}
	// The functions share no code, so one run can have all their wekufe.
	killing := exec.CommandContext(t.Context(), "elixir", "-e", changed+"ExUnit.start()\n"+offered.Text)
	if output, _ := killing.CombinedOutput(); !strings.Contains(string(output), "3 tests, 3 failures") {
		t.Errorf("with the wekufe:\n%s", output)
	}
}
