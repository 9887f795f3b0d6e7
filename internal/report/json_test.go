package report_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/report/format"
	"github.com/kalku/action/internal/report/reporttest"
)

func TestASavedReportReadsBackTheSame(t *testing.T) {
	saved := reporttest.Written(t, format.WriteJSON, reporttest.Sample())
	for _, text := range []string{saved, "\ufeff" + strings.ReplaceAll(saved, "\n", "\r\n"), strings.Replace(saved, `"exit": 2`, `"exit": 0`, 1)} {
		if got, err := report.Read(strings.NewReader(text)); err != nil || !reflect.DeepEqual(got, reporttest.Sample()) {
			t.Errorf("got %+v, %v", got, err)
		}
	}
}

func TestWhatIsNotAReportIsRefused(t *testing.T) {
	saved := reporttest.Written(t, format.WriteJSON, reporttest.Sample())
	for _, c := range []struct{ text, want string }{
		{"", "cut short"},
		{saved[:len(saved)/2], "cut short"},
		{saved + saved, "one report in a file"},
		{"Score 50%", "not a kalku report"},
		{`{"version": 1}`, "not a kalku report"},
		{`{"version": "2.1.0", "runs": []}`, "not a kalku report"},
		{`{"version": 2}`, "upgrade kalku"},
		{`{"version": 0, "wekufe": [], "gate": {"fail_on": []}}`, "not a kalku report; save one with kalku run --format json"},
		{`{"version": 1, "wekufe": []}`, "not a kalku report"},
		{`{"version": 1, "gate": {"fail_on": []}}`, "not a kalku report"},
		{strings.Replace(saved, `"slow_path": 2`, `"slow_path": "2"`, 1), "not a kalku report (json: "},
		{`{"schemaVersion": "2", "files": {}}`, "kalku import"},
		{strings.Replace(saved, `"outcome": "survived"`, `"outcome": "fine"`, 1), `unknown outcome "fine"`},
	} {
		if _, err := report.Read(strings.NewReader(c.text)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.30q: got %v, want %q", c.text, err, c.want)
		}
	}
}
