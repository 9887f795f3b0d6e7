package workers_test

import (
	"testing"

	"github.com/kalku/action/internal/diffscope"
	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/kalkutest"
	"github.com/kalku/action/internal/report"
)

func TestASavedBaselineSparesTheTestsOfOtherFunctions(t *testing.T) {
	for name, c := range map[string]struct {
		file         string
		line, spared int
	}{"go": {"shop.go", 16, 1}, "elixir": {"lib/shop.ex", 3, 2}, "java": {"src/main/java/shop/Shop.java", 20, 1}, "python": {"shop.py", 14, 1}, "rust": {"src/lib.rs", 14, 1}} {
		t.Run(name, func(t *testing.T) {
			root := kalkutest.Project(t, "incremental/"+name)
			cached := func(req *engine.Request) { req.NoCache, req.Config.Run.Workers = false, 1 }
			if r := kalkutest.Run(t, root, cached, func(req *engine.Request) { req.SaveBaseline = true }); r.Exit != 0 {
				t.Fatal(r.Errors)
			}
			r := kalkutest.Run(t, root, cached, func(req *engine.Request) {
				req.Scope, req.Changed = report.Scope{Kind: report.ScopeDiff}, diffscope.Scope{c.file: {Ranges: []diffscope.Range{{First: c.line, Last: c.line}}}}
			})
			if r.SparedTests != c.spared || r.Counts[report.Survived] == 0 || r.Counts[report.NoCoverage] > 0 {
				t.Errorf("%d tests were spared, with %v and the errors %q", r.SparedTests, r.Counts, r.Errors)
			}
		})
	}
}
