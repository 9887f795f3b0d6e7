package rust_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/kalkutest"
)

func TestAGapGetsAWitnessAndAFastPathNone(t *testing.T) {
	root, outside := kalkutest.Project(t, "rust/witness"), t.TempDir()
	t.Setenv("OUTSIDE", outside)
	r := kalkutest.Run(t, root, oneWorker, func(req *engine.Request) { req.Suggest = true })
	var got []string
	for _, w := range r.Wekufe {
		line := fmt.Sprintf("%s %s", w.Enclosing, w.Outcome)
		if found := w.Witness; found != nil {
			line += fmt.Sprintf(", %s: %s | %s | %s", found.From, found.Call, found.Original, found.Changed)
		}
		if w.OfferedTest != nil {
			line += ", with a test"
		}
		got = append(got, line)
	}
	want := []string{
		`add survived, tests: add(&mut vec![]) | changes items to [7] | changes items to [8]`,
		`save survived`,
		`ships_free survived, varied: ships_free(0, 0) | true | false, with a test`,
		`sum survived`,
	}
	if slices.Sort(got); !slices.Equal(got, want) || len(r.Warnings) > 0 {
		t.Errorf("warnings %q, errors %q, wekufe:\n%s", r.Warnings, r.Errors, strings.Join(got, "\n"))
	}
	if written, _ := os.ReadDir(outside); len(written) != 1 {
		t.Errorf("save was given a new input: %v", written)
	}
}
