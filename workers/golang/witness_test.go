package golang_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/workers/golang/sites"
)

func TestWitnessesAndTheirTests(t *testing.T) {
	c := startBaselined(t, "witness", "compare")
	file := filepath.Join(c.tree, "shop/shop.go")
	source, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	var offered []*protocol.OfferedTest
	var all []protocol.Site
	for name, site := range c.sites {
		// A prefix that forbids nothing shows what the worker itself holds back.
		ask := protocol.FindWitness{Site: site, MS: 600_000, Sealed: &protocol.Sealed{Command: []string{"env"}}}
		ask.Tests = []string{"example.com/witness/shop.TestValues", "example.com/witness/shop.TestSave"}
		var reply protocol.Witnessed
		c.call(t, protocol.TypeWitness, ask, protocol.TypeWitness, &reply, func(protocol.Message) {})
		got := "none"
		if w := reply.Found; w != nil {
			got = fmt.Sprintf("%s: %s gives %s, then %s", w.From, w.Call, w.Original, w.Changed)
		}
		line, _, _ := strings.Cut(string(source[site.Start:]), "\n")
		if _, want, _ := strings.Cut(line, "// "); got != want || !reply.Searched {
			t.Errorf("%s: searched %v\ngot  %s\nwant %s", name, reply.Searched, got, want)
		}
		if reply.Offered != nil {
			offered, all = append(offered, reply.Offered), append(all, site)
		}
	}
	saved, _ := os.ReadFile(os.Getenv("OUTSIDE") + "/saved")
	if inputs := slices.Compact(strings.Fields(string(saved))); !slices.Equal(inputs, []string{"7"}) {
		t.Errorf("the function that writes a file was given %q", inputs)
	}

	goTest := func() string {
		command := exec.CommandContext(t.Context(), "go", "test", "-ldflags=-s -w", "-vet=off", "-v", "-run=_", "./shop")
		command.Dir = c.tree
		output, _ := command.CombinedOutput()
		return string(output)
	}
	// The one that panics goes last, since it ends the run.
	for i, test := range offered {
		put(t, filepath.Join(c.tree, "shop", fmt.Sprintf("%v%d_test.go", strings.HasPrefix(test.Name, "TestFirst"), i)), test.Text)
	}
	unchanged := goTest()
	// The functions do not share code, so one build can hold all their wekufe.
	slices.SortFunc(all, func(a, b protocol.Site) int { return b.Start - a.Start })
	for _, site := range all {
		source = sites.Patch(source, site)
	}
	put(t, file, string(source))
	changed := goTest()
	for _, test := range offered {
		if !strings.Contains(unchanged, "--- PASS: "+test.Name) || !strings.Contains(changed, "--- FAIL: "+test.Name) {
			t.Errorf("%s\nunchanged:\n%s\nchanged:\n%s", test.Text, unchanged, changed)
		}
	}
	if len(offered) != 5 {
		t.Errorf("%d tests were offered, want one for each call that can be written", len(offered))
	}
}
