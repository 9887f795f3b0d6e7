package golang_test

import (
	"io"
	"os"
	"os/exec"
	"path"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/kalku/action/internal/kalkutest"
	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/workers/golang"
	"github.com/kalku/action/workers/golang/project/projecttest"
)

const module = "example.com/replies/"

// client talks to a lead worker in this process.
type client struct {
	conn  *protocol.Conn
	sites map[string]protocol.Site
	tests map[string]protocol.Test
	tree  string
}

// call sends a request and decodes the reply of the given type.
func (c *client) call(t *testing.T, kind string, body any, replyKind string, reply any, other func(protocol.Message)) {
	t.Helper()
	if err := c.conn.Send(kind, body); err != nil {
		t.Fatal(err)
	}
	for {
		switch message, err := c.conn.Receive(); {
		case err != nil:
			t.Fatal(err)
		case message.Type == protocol.TypeError:
			var note protocol.Note
			t.Fatal(message.Decode(&note), note.Message)
		case message.Type == replyKind:
			if err := message.Decode(reply); err != nil {
				t.Fatal(err)
			}
			return
		default:
			other(message)
		}
	}
}

func startBaselined(t *testing.T, fixture, spell string) *client {
	kalkutest.SkipIfShort(t)
	tree, files := projecttest.Unpack(t, "../../testdata/go/"+fixture+".txtar")
	hello := protocol.Hello{
		Version: protocol.Version, Lead: true, Tree: tree, Origin: tree, Scratch: t.TempDir(), Shared: t.TempDir(),
		Manifests: []string{"go.mod"}, Settings: map[string]any{"test_args": []string{"-timeout=3s"}},
	}
	t.Setenv("OUTSIDE", t.TempDir())
	t.Setenv("TMPDIR", t.TempDir())
	requests, toWorker := io.Pipe()
	fromWorker, replies := io.Pipe()
	go golang.Serve(requests, replies)
	t.Cleanup(func() { toWorker.Close() })

	c := &client{protocol.NewConn(fromWorker, toWorker), map[string]protocol.Site{}, map[string]protocol.Test{}, tree}
	files = files[1:]
	var found protocol.Sites
	c.call(t, protocol.TypeHello, hello, protocol.TypeReady, &struct{}{}, nil)
	c.call(t, protocol.TypePrepare, protocol.Prepare{Files: files}, protocol.TypePrepared, &struct{}{}, nil)
	c.call(t, protocol.TypeSites, protocol.FindSites{Files: files, Spells: []string{spell}}, protocol.TypeSites, &found, nil)
	for i := range found.Sites {
		site := &found.Sites[i]
		site.Key = i + 1
		c.sites[path.Dir(site.File)+"."+site.Enclosing] = *site
	}
	c.call(t, protocol.TypeBuild, protocol.Build{Sites: found.Sites}, protocol.TypeBuilt, &struct{}{}, nil)
	var baseline []protocol.Message
	c.call(t, protocol.TypeBaseline, nil, protocol.TypeBaseline, &struct{}{}, func(message protocol.Message) { baseline = append(baseline, message) })
	for _, message := range baseline {
		var whole map[string]any
		if err := message.Decode(&whole); err != nil {
			t.Fatal(err)
		}
		delete(whole, "type")
		if err := c.conn.Send(message.Type, whole); err != nil {
			t.Fatal(err)
		}
		var test protocol.Test
		if message.Type == protocol.TypeTest && message.Decode(&test) == nil {
			c.tests[strings.TrimPrefix(test.ID, module)] = test
		}
	}
	c.call(t, protocol.TypeAdopt, nil, protocol.TypeAdopt, &struct{}{}, nil)
	return c
}

func ids(names string) (full []string) {
	for name := range strings.FieldsSeq(names) {
		full = append(full, module+name)
	}
	return full
}

// kinds writes the name of a group of variables as "variable", and leaves it out where memory stands for them all.
func kinds(names []string) string {
	group, all := regexp.MustCompile(` ?\bv\d+`), strings.Join(names, " ")
	if strings.Contains(all, "memory") {
		return group.ReplaceAllString(all, "")
	}
	return strings.TrimSpace(group.ReplaceAllString(all, " variable"))
}

func TestReplies(t *testing.T) {
	c := startBaselined(t, "replies", "negate")

	t.Run("the baseline says what each test shares", func(t *testing.T) {
		for name, want := range map[string]struct {
			hermetic     bool
			sees, leaves string
		}{
			"state.TestPure":           {true, "", ""},
			"state.TestKeeps":          {true, "variable", "variable"},
			"state.TestHandsOn":        {true, "environment files variable", "files"},
			"state.TestReads":          {true, "files", ""},
			"state.TestRemovesOutside": {false, "environment files", "files"},
			"state.TestFollowsALink":   {false, "environment files", "files"},
			"handle.TestUsesTheHandle": {false, "memory", "memory"},
			"handle.TestApart":         {true, "", ""},
			"early.TestValue":          {false, "", ""},
			"after.TestOne":            {false, "variable", "variable"},
		} {
			got := c.tests[name]
			if got.Hermetic != want.hermetic || got.Sees == nil || kinds(got.Sees) != want.sees || kinds(got.Leaves) != want.leaves {
				t.Errorf("%s: hermetic %v, sees %q, leaves %q", name, got.Hermetic, got.Sees, got.Leaves)
			}
		}
	})

	t.Run("the plain commands run the chosen tests on what is on disk", func(t *testing.T) {
		passes := func(ask protocol.AskPlain) (builds, passes bool) {
			var plain protocol.Plain
			c.call(t, protocol.TypePlain, ask, protocol.TypePlain, &plain, nil)
			run := func(words []string) bool {
				command := exec.Command(words[0], words[1:]...)
				command.Dir, command.Env = path.Join(c.tree, plain.Dir), append(os.Environ(), plain.Env...)
				return command.Run() == nil
			}
			return run(plain.Build), run(plain.Test)
		}
		offered := &protocol.OfferedTest{File: "state/red_test.go", Name: "TestRed"}
		defer os.Remove(path.Join(c.tree, offered.File))
		put(t, path.Join(c.tree, offered.File), "package state\n\nimport \"testing\"\n\nfunc TestRed(t *testing.T) { t.Fail() }\n")
		if builds, passes := passes(protocol.AskPlain{Only: ids("state.TestPure early.TestValue")}); !builds || !passes {
			t.Errorf("two tests of two packages: builds %v, passes %v", builds, passes)
		}
		if builds, passes := passes(protocol.AskPlain{Offered: offered}); !builds || passes {
			t.Errorf("a red test: builds %v, passes %v", builds, passes)
		}
		put(t, path.Join(c.tree, offered.File), "package state\n\nvar _ = absent\n")
		if builds, _ := passes(protocol.AskPlain{Offered: offered}); builds {
			t.Error("a broken file builds")
		}
	})

	type R = protocol.Result
	none := []string{}
	for _, step := range []struct {
		name, site, tests string
		control, abort    bool
		want              R
	}{
		{name: "a test skips itself", site: "ends.Ready", tests: "ends.TestReady ends.TestPart",
			want: R{Status: protocol.Passed, Ran: ids("ends.TestReady ends.TestPart"), Skipped: ids("ends.TestReady"), Left: none}},
		{name: "a subtest skips itself", site: "ends.Part", tests: "ends.TestPart",
			want: R{Status: protocol.Passed, Ran: ids("ends.TestPart"), Skipped: ids("ends.TestPart"), Left: none}},
		{name: "a subtest skips itself on the slow path", site: "ends.Sized", tests: "ends.TestPart",
			want: R{Status: protocol.Passed, Ran: ids("ends.TestPart"), Skipped: ids("ends.TestPart"), Left: none}},
		{name: "the tests' own timeout is no kill", site: "ends.Blocks", tests: "ends.TestFirst ends.TestPart ends.TestBlocks ends.TestReady",
			want: R{Status: protocol.Aborted, Ran: ids("ends.TestFirst"), Test: module + "ends.TestBlocks"}},
		{name: "a hang while loading", site: "ends.Loads", tests: "ends.TestFirst", abort: true,
			want: R{Status: protocol.Aborted, AtStart: true}},
		{name: "the guard ends a loop", site: "ends.Spins", tests: "ends.TestFirst ends.TestSpins",
			want: R{Status: protocol.Looped, Ran: ids("ends.TestFirst"), Test: module + "ends.TestSpins"}},
		{name: "a crash", site: "ends.Exits", tests: "ends.TestFirst ends.TestExits",
			want: R{Status: protocol.Crashed, Ran: ids("ends.TestFirst"), Test: module + "ends.TestExits"}},
		{name: "a check after the tests stops no other suite", site: "after.Right", tests: "after.TestOne ends.TestFirst", control: true,
			want: R{Status: protocol.Failed, Teardown: true, Ran: ids("after.TestOne ends.TestFirst"), Test: module + "after.TestOne"}},
		{name: "a test's own failure outranks that check", site: "after.Right", tests: "after.TestTwo",
			want: R{Status: protocol.Failed, Ran: ids("after.TestTwo"), Test: module + "after.TestTwo"}},
		{name: "state is handed on", site: "state.Value", tests: "state.TestKeeps state.TestHandsOn",
			want: R{Status: protocol.Passed, Ran: ids("state.TestKeeps state.TestHandsOn"), Left: []string{"files", c.tests["state.TestKeeps"].Leaves[0]}}},
		{name: "state that the wekufe cannot touch", site: "state.Value", tests: "state.TestPure state.TestHandsOn",
			want: R{Status: protocol.Passed, Ran: ids("state.TestPure state.TestHandsOn"), Left: none}},
	} {
		t.Run(step.name, func(t *testing.T) {
			cast := protocol.Cast{Site: c.sites[step.site], Tests: ids(step.tests), Control: step.control, Loop: protocol.LoopLimit{Steps: 1000, MS: 1}}
			var got R
			c.call(t, protocol.TypeCast, cast, protocol.TypeCast, &got, func(protocol.Message) {
				if step.abort {
					time.Sleep(100 * time.Millisecond)
					_ = c.conn.Send(protocol.TypeAbort, nil)
				}
			})
			told := R{Status: got.Status, Test: got.Test, Ran: got.Ran, Skipped: got.Skipped, Teardown: got.Teardown, AtStart: got.AtStart, Left: got.Left}
			if !reflect.DeepEqual(told, step.want) {
				t.Errorf("got  %+v\nwant %+v", got, step.want)
			}
		})
	}
}
