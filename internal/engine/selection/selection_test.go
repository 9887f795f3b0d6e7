package selection_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/kalku/action/internal/engine/coverage"
	"github.com/kalku/action/internal/engine/selection"
	"github.com/kalku/action/internal/protocol"
)

// reachOf reads a baseline of one site and one suite. Each test is its id, and then fields of its message.
func reachOf(t *testing.T, suite string, tests ...string) coverage.Reach {
	t.Helper()
	baseline := protocol.Baseline{Suites: []protocol.Suite{decode[protocol.Suite](t, suite)}}
	for _, test := range tests {
		id, fields, _ := strings.Cut(test, " ")
		sent := decode[protocol.Test](t, fields)
		sent.ID, sent.Status = id, protocol.Passed
		baseline.Tests = append(baseline.Tests, sent)
	}
	covered, err := coverage.Measure(func() (protocol.Baseline, error) { return baseline, nil }, 1, coverage.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return covered.Reach[0]
}

func decode[T any](t *testing.T, fields string) (message T) {
	t.Helper()
	if err := json.Unmarshal([]byte("{"+fields+"}"), &message); err != nil {
		t.Fatal(err)
	}
	return message
}

const reaches = ` "reached":[1]`

func TestWhichTestsASurvivorFaces(t *testing.T) {
	var nine []string
	for _, id := range "abcdefghi" {
		nine = append(nine, string(id)+` "ms":1,`+reaches)
	}
	for name, c := range map[string]struct {
		suite   string
		tests   []string
		replies []string
		want    string
	}{
		"a worker that says nothing gets all but the stateless": {
			"", []string{"a", "b" + reaches, `c "stateless":true`}, nil, "b | a b in order",
		},
		"a settled cast is the last": {"", []string{"a", "b" + reaches}, []string{`"settled":true`}, "b"},
		"nothing left, and nothing written before": {
			"", []string{"a", "b" + reaches, `c "leaves":["x"]`}, []string{`"left":[]`}, "b",
		},
		"earlier writers of what it reads, and their own": {
			"", []string{`a "leaves":["y"]`, `b "leaves":["z"]`, `c "sees":["y"],"leaves":["x"]`, `d "sees":["x"],` + reaches},
			[]string{`"left":[]`}, "d | a c d in order",
		},
		"readers of what it left, and then of what they left": {
			"", []string{`a "sees":[],` + reaches, `b "sees":["x"]`, `c "sees":["y"]`, `d "sees":["z"]`},
			[]string{`"left":["x"]`, `"left":["y"]`}, "a | a b in order | a b c in order",
		},
		"with no proof of loading, all": {
			"", []string{`a "stateless":true`, "b" + reaches}, []string{`"loaded":false,"settled":true`}, "b | a b in order",
		},
		"after a check at the end, all": {
			"", []string{`a "stateless":true`, "b" + reaches}, []string{`"teardown":true,"settled":true`}, "b | a b in order",
		},
		"one test where none can kill":  {"", []string{`a "ms":9,"inert":[1],` + reaches, `b "inert":[1],` + reaches}, nil, "b"},
		"a suite that only runs whole":  {`"whole":true`, []string{`a "stateless":true`, "b" + reaches}, nil, "a b in order"},
		"batches that grow":             {`"runs_to_end":true`, nine, strings.Fields(strings.Repeat(`"settled":true `, 3)), "a | b c d e f g | h i"},
		"quick tests share a start":     {`"runs_to_end":true,"overhead_ms":3`, nine, strings.Fields(strings.Repeat(`"settled":true `, 2)), "a b c d | e f g h i"},
		"one unsettled batch is enough": {`"runs_to_end":true`, nine[:2], []string{"", `"settled":true`}, "a | b | a b in order"},
		"costly fixtures keep the order": {
			`"fixtures_ms":51`, []string{`a "ms":3,` + reaches, `b "ms":2,` + reaches, `c "ms":1,` + reaches}, []string{`"settled":true`}, "c a b",
		},
		"a preview takes an eighth of the time": {
			"", []string{`a "stateful":true,` + reaches, `b "ms":1,` + reaches, `c "ms":7,` + reaches}, nil, "a b | a b c in order",
		},
	} {
		sequence := selection.Start(selection.Input{Reach: reachOf(t, c.suite, c.tests...)})
		var casts []string
		for chosen, more := sequence.Next(); more; chosen, more = sequence.Next() {
			reply := `"loaded":true`
			if n := len(casts); n < len(c.replies) && c.replies[n] != "" {
				reply += "," + c.replies[n]
			}
			casts = append(casts, describe(chosen))
			sequence = sequence.After(decode[protocol.Result](t, reply))
		}
		if got := strings.Join(casts, " | "); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func describe(chosen selection.Selection) string {
	return strings.Join(coverage.IDs(chosen.Tests), " ") + map[bool]string{true: " in order"}[chosen.InOrder]
}

func TestAKnownKillerOfStartUpCodeGoesAlone(t *testing.T) {
	reach := reachOf(t, reaches, "a", "b")
	for want, killers := range map[string]map[*coverage.Test]bool{"a b": nil, "a": {reach.Ran.All()[0]: true}} {
		if first, _ := selection.Start(selection.Input{Reach: reach, StartUpKillers: killers}).Next(); describe(first) != want {
			t.Errorf("got %s, want %s", describe(first), want)
		}
	}
}

func TestAFailureIsRepeatedOnTheFewestTestsFirst(t *testing.T) {
	in := selection.Input{Reach: reachOf(t, "", "a"+reaches, "b", "c", "d"+reaches, "e")}
	all := in.Reach.Ran.Tests[0].Suite.Tests
	for killer, want := range map[int]string{
		3: "d | a b c d in order | a b c d e in order",
		2: "a c in order | a b c in order | a b c d e in order",
		1: "a b in order | a b c d e in order",
	} {
		var got []string
		for _, one := range in.Shrink(selection.Selection{Tests: all, InOrder: true}, selection.Selection{Tests: all[:killer+1], InOrder: true}, all[killer], false) {
			got = append(got, describe(one))
		}
		if strings.Join(got, " | ") != want {
			t.Errorf("killer %s: got %q", all[killer].ID, got)
		}
	}
}

func TestLimitsFollowTheBaseline(t *testing.T) {
	tests := reachOf(t, `"overhead_ms":100,"steps":1`, `a "ms":200,"steps":10,`+reaches, `b "ms":100,"steps":20,`+reaches, `c "steps":1000`).Ran.All()
	for want, got := range map[string]selection.Limits{
		"{1.2s {1005400 20}}": selection.CastLimits(tests, time.Second),
		"{2s {1005400 20}}":   selection.CastLimits(tests, 2*time.Second),
		"{900ms {14200 0}}":   selection.SearchLimits(tests[0], 2*time.Second),
		"{14s {0 0}}":         selection.ControlLimits(tests),
	} {
		if fmt.Sprint(got) != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}

func TestASuiteThatMustBeCompiledAgainComesLater(t *testing.T) {
	costly := &coverage.Suite{Suite: protocol.Suite{RebuildMS: 900}}
	tests := []*coverage.Test{{Test: protocol.Test{ID: "quick"}, Suite: costly}, {Test: protocol.Test{ID: "slow", MS: 50}, Suite: &coverage.Suite{}}}
	for want, atStartUp := range map[string][]*coverage.Suite{"quick": nil, "slow": {costly}} {
		if got := selection.LikeliestFirst(tests, "", selection.Kills{}, atStartUp)[0].ID; got != want {
			t.Errorf("got %s first, want %s", got, want)
		}
	}
}
