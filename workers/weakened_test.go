package workers_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kalku/action/internal/diffscope"
	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/kalkutest"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/workers"
)

func sinceHead(t *testing.T, root string) func(*engine.Request) {
	t.Helper()
	change, err := diffscope.Since(t.Context(), root, "HEAD", workers.All)
	if err != nil {
		t.Fatal(err)
	}
	return func(req *engine.Request) {
		req.Scope.Kind, req.Changed, req.Past = report.ScopeDiff, change.Scope, change.Past
	}
}

// In each project the fee is 5 for 3. Its test catches a fee of 3, and has never caught one of 6.
func TestALoosenedTestIsBlamedForWhatItLetsThrough(t *testing.T) {
	for name, file := range map[string]string{
		"go": "shop_test.go", "python": "test_shop.py", "java": "src/test/java/shop/ShopTest.java", "rust": "tests/shop.rs", "elixir": "test/shop_test.exs",
		"javascript": "shop.test.js",
	} {
		t.Run(name, func(t *testing.T) {
			root := kalkutest.Project(t, "incremental/"+name)
			content, err := os.ReadFile(filepath.Join(root, file))
			above, below, found := strings.Cut(string(content), ">= 5")
			if err != nil || !found || os.WriteFile(filepath.Join(root, file), []byte(above+">= 1"+below), 0o644) != nil {
				t.Fatalf("cannot loosen %s: %v", file, err)
			}
			r := kalkutest.Run(t, root, sinceHead(t, root))
			if r.Exit != report.ExitPass || r.Score != nil || len(r.Warnings) > 0 || len(r.Weakenings()) != 1 {
				t.Fatalf("want one piece of advice, got exit %d, %+v, %q %q", r.Exit, r.Wekufe, r.Warnings, r.Incomplete)
			}
			k := r.Weakenings()[0]
			if k.File != file || k.Line != 1+strings.Count(above, "\n") || !strings.Contains(strings.ToLower(k.Test), "fee") {
				t.Errorf("the blame is on %+v", k.EditedTest)
			}
			has := func(original string) bool {
				return slices.ContainsFunc(r.Wekufe, func(w report.Wekufe) bool { return w.Original == original })
			}
			if !has("3") || has("5") || has("10") || slices.ContainsFunc(r.Wekufe, func(w report.Wekufe) bool { return !w.Weakened || w.Outcome != report.Survived }) {
				t.Errorf("want the fee's former kills alone, got %+v", r.Wekufe)
			}
		})
	}
}
