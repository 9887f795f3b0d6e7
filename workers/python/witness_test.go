package python_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/gittest"
	"github.com/kalku/action/internal/goldentest"
	"github.com/kalku/action/internal/kalkutest"
	"github.com/kalku/action/internal/report"
)

func TestWitnessesAndTheirTests(t *testing.T) {
	root, archive := kalkutest.Project(t, "python/witness"), filepath.Join(t.TempDir(), "archive")
	t.Setenv("ARCHIVE", archive)
	t.Setenv("SHOP_KEY", "open sesame")
	goldentest.Want(t, "witness.golden", witnesses(t, root))
	content, err := os.ReadFile(archive)
	if sizes := slices.Compact(strings.Fields(string(content))); !slices.Equal(sizes, []string{"99"}) {
		t.Errorf("the function that writes a file was given %q (error %v)", sizes, err)
	}
}

func TestAUnittestProjectIsOfferedATestCase(t *testing.T) {
	kalkutest.SkipIfShort(t)
	repo := gittest.New(t)
	repo.Commit(gittest.Files{
		"shop.py":            "def ships_free(cents, limit):\n    return cents >= limit\n",
		"tests/test_shop.py": "import unittest, shop\nclass T(unittest.TestCase):\n    def test_a(self): assert shop.ships_free(90, 50)\n",
		"requirements.txt":   "",
	})
	wantText(t, witnesses(t, repo.Root), "tests/test_ships_free_", "(unittest.TestCase)", "self.assertIs(ships_free(")
}

// witnesses lists the survivors with their witnesses, and the offered tests that kalku has run both ways.
func witnesses(t *testing.T, root string) string {
	t.Helper()
	r := kalkutest.Run(t, root, oneWorker, func(req *engine.Request) { req.Suggest = true })
	if !r.Complete {
		t.Fatalf("errors %q, incomplete %q", r.Errors, r.Incomplete)
	}
	slices.SortStableFunc(r.Wekufe, func(a, b report.Wekufe) int { return a.Span.Start.Byte - b.Span.Start.Byte })
	var list strings.Builder
	for _, w := range r.Wekufe {
		if w.Outcome != report.Survived {
			continue
		}
		fmt.Fprintf(&list, "== %s: %s -> %s\n", w.Enclosing, w.Original, w.Replacement)
		if found := w.Witness; found != nil {
			fmt.Fprintf(&list, "%s: %s | %s | %s\n", found.From, found.Call, found.Original, found.Changed)
		}
		if test := w.OfferedTest; test != nil {
			fmt.Fprintf(&list, "%s\n%s", test.File, test.Text)
		}
	}
	return list.String()
}
