package effects_test

import (
	"strings"
	"testing"

	"github.com/kalku/action/workers/golang/effects"
	"github.com/kalku/action/workers/golang/project/projecttest"
	"github.com/kalku/action/workers/golang/suite"
)

func TestEffectsFollowReferences(t *testing.T) {
	wanted := map[string]effects.Effects{
		"TestNothing": 0, "TestMemory": effects.Memory, "TestFiles": effects.Files, "TestEnvironment": effects.Environment,
		"TestNetwork": effects.Memory | effects.Network, "TestAll": effects.All,
	}
	p := projecttest.Load(t, "../../../testdata/go/effects.txtar")
	tests := suite.Describe(p, p.Suites[0], effects.Analyse(p)).Tests
	if len(tests) != 15 {
		t.Errorf("found %d tests", len(tests))
	}
	for _, test := range tests {
		kind, _, _ := strings.Cut(test.Name, "_")
		if reads, writes := test.Effects.Reads() != 0, test.Effects.Writes() != 0; writes != (kind == "TestWrites") || reads != (writes || kind == "TestReads") {
			t.Errorf("%s reads a variable: %v; writes one: %v", test.Name, reads, writes)
		}
		if test.Effects&effects.All != wanted[kind] {
			t.Errorf("%s has effects %04b, want %04b", test.Name, test.Effects, wanted[kind])
		}
	}
}
