package report_test

import (
	"strings"
	"testing"

	"github.com/kalku/action/internal/report"
)

func shards(count int) []*report.Report {
	parts := make([]*report.Report, count)
	for i := range parts {
		parts[i] = sample()
		parts[i].Wekufe, parts[i].SlowPath = nil, 0
		parts[i].Scope.Shard = report.Shard{Index: count - i, Count: count}
	}
	parts[0].SlowPath = sample().SlowPath
	for i, w := range sample().Wekufe {
		parts[i%count].Wekufe = append(parts[i%count].Wekufe, w)
	}
	return parts
}

func TestMergedShardsEqualTheWhole(t *testing.T) {
	for _, count := range []int{1, 3, 20} {
		merged, err := report.Merge(shards(count))
		if err != nil {
			t.Fatal(err)
		}
		if got, want := written(t, report.WriteJSON, merged), written(t, report.WriteJSON, sample()); got != want {
			t.Errorf("%d shards gave\n%s\nwant\n%s", count, got, want)
		}
	}
}

func TestShardsThatAreNotOfOneRunAreRefused(t *testing.T) {
	for want, spoil := range map[string]func(last *report.Report){
		"shard 2/3 is given twice":           func(r *report.Report) { r.Scope.Shard.Index = 2 },
		"in 3 parts and of one in 4":         func(r *report.Report) { r.Scope.Shard.Count = 4 },
		"different commits, none and abc":    func(r *report.Report) { r.Scope.Head = "abc" },
		"differ in scope or gate":            func(r *report.Report) { r.Gate.Threshold = new(0.5) },
		"different versions of shop/gate.go": func(r *report.Report) { r.Sources["shop/gate.go"] = "edited" },
		"two shards tried":                   func(r *report.Report) { r.Wekufe = sample().Wekufe },
		"could not start: cart":              func(r *report.Report) { r.Scope = report.Scope{} },
		"not a shard's":                      func(r *report.Report) { *r = *concluded() },
	} {
		parts := shards(3)
		spoil(parts[2])
		if _, err := report.Merge(parts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := report.Merge(shards(3)[:1]); err == nil || !strings.Contains(err.Error(), "2 shards are missing: 1/3, 2/3") {
		t.Errorf("got %v", err)
	}
}
