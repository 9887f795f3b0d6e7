package format_test

import (
	"fmt"
	"testing"

	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/report/format"
)

func TestALongRunSaysWhereItsTimeWent(t *testing.T) {
	for total, want := range map[int64]string{
		9999:    "[]",
		100_000: "[time: 2s to build, 5s to run the tests unchanged, 1m10s to try the changes, 23s to check the edited tests]",
	} {
		var got []string
		for _, note := range format.Background(&report.Report{Timing: report.Timing{Total: total, Prepare: 2100, Baseline: 4600, Cast: 70_000, Weakened: 23_000}}) {
			got = append(got, note.Items...)
		}
		if fmt.Sprint(got) != want {
			t.Errorf("after %d ms: got %q", total, got)
		}
	}
}
