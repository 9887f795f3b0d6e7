package javascript_test

import (
	"strings"
	"testing"

	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/kalkutest"
	"github.com/kalku/action/internal/report"
)

func TestOnlyARealGapInHarmlessCodeGetsAWitnessAndATest(t *testing.T) {
	root := kalkutest.Project(t, "javascript/witness")
	r := kalkutest.Run(t, root, oneWorker, func(req *engine.Request) {
		req.Config.Run.Spells, req.Suggest = []string{"compare"}, true
	})
	if r.Counts[report.Survived] != 6 {
		t.Fatalf("%v, errors %q", r.Counts, r.Errors)
	}
	wanted := map[string]string{"shipsFree": "shipsFree(50) true false varied", "isMember": `isMember({ kind: "member" }) true false tests`}
	for _, w := range r.Wekufe {
		got := ""
		if w.Witness != nil {
			got = strings.Join([]string{w.Witness.Call, w.Witness.Original, w.Witness.Changed, w.Witness.From}, " ")
		}
		if got != wanted[w.Enclosing] || (w.OfferedTest != nil) != (got != "") {
			t.Errorf("%s: witness %q, offered test %+v", w.Enclosing, got, w.OfferedTest)
		}
	}
}
