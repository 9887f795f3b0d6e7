package report_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/report/format"
	"github.com/kalku/action/internal/report/reporttest"
)

func shards(count int) []*report.Report {
	parts := make([]*report.Report, count)
	for i := range parts {
		parts[i] = reporttest.Sample()
		parts[i].Wekufe, parts[i].SlowPath = nil, 0
		// Every third is as an earlier kalku wrote it.
		if i%3 != 1 {
			parts[i].Scope.Plan = "same"
		}
		parts[i].Scope.Shard = report.Shard{Index: count - i, Count: count}
	}
	parts[0].SlowPath = reporttest.Sample().SlowPath
	for i, w := range reporttest.Sample().Wekufe {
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
		if got, want := reporttest.Written(t, format.WriteJSON, merged), reporttest.Written(t, format.WriteJSON, reporttest.Sample()); got != want {
			t.Errorf("%d shards gave\n%s\nwant\n%s", count, got, want)
		}
	}
}

func TestShardsThatAreNotOfOneRunAreRefused(t *testing.T) {
	for want, spoil := range map[string]func(last *report.Report){
		"shard 2/3 is given twice":                    func(r *report.Report) { r.Scope.Shard.Index = 2 },
		"in 3 parts and of one in 4":                  func(r *report.Report) { r.Scope.Shard.Count = 4 },
		"different commits, none and abc":             func(r *report.Report) { r.Scope.Head = "abc" },
		"different commits, none and abc..none":       func(r *report.Report) { r.Scope.Base = "abc" },
		"differ in scope":                             func(r *report.Report) { r.Scope.Kind = report.ScopePaths },
		"the same flags":                              func(r *report.Report) { r.Scope.Paths = []string{"shop"} },
		"is not a shard's":                            func(r *report.Report) { r.Scope.Shard.Index = 4 },
		"differ in scope or gate":                     func(r *report.Report) { r.Gate.Threshold = new(0.5) },
		"different versions of shop/gate.go":          func(r *report.Report) { r.Sources["shop/gate.go"] = "edited" },
		"two shards tried":                            func(r *report.Report) { r.Wekufe = reporttest.Sample().Wekufe },
		"could not start: cart":                       func(r *report.Report) { r.Scope, r.Errors = report.Scope{}, []string{"cart"} },
		"3/3 and 1/3 divided different sets":          func(r *report.Report) { r.Scope.Plan = "other" },
		"shard 1/3 failed: no compiler\nalso, shards": func(r *report.Report) { r.Scope.Plan, r.Errors = "other", []string{"no compiler"} },
		"not a shard's":                               func(r *report.Report) { *r = *reporttest.Concluded() },
	} {
		parts := shards(3)
		for _, part := range parts {
			part.Errors = nil
		}
		spoil(parts[2])
		if _, err := report.Merge(parts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	for want, parts := range map[string][]*report.Report{
		"no report to merge": nil, "1 shard is missing: 2/2;": shards(2)[1:], "2 shards are missing: 1/3, 2/3;": shards(3)[:1],
		"19 shards are missing: 1/20, 2/20, 3/20, 4/20, 5/20, 6/20, 7/20, 8/20, 9/20, 10/20;": shards(20)[:1],
	} {
		if _, err := report.Merge(parts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAMergeTakesTheSlowestTimeAndWhatEachShardAloneSaw(t *testing.T) {
	parts := make([]*report.Report, 3)
	for i := range parts {
		parts[i] = reporttest.Concluded()
		parts[i].Scope.Shard, parts[i].Warnings = report.Shard{Index: 3 - i, Count: 3}, []string{"all", fmt.Sprint(3 - i)}
		parts[i].Timing = report.Timing{Total: []int64{5, 9, 9}[i], Prepare: 1, Baseline: 2, Cast: int64(i)}
	}
	parts[1].Empty = "nothing"
	merged, err := report.Merge(parts)
	if got := fmt.Sprint(merged.Warnings, merged.Timing.Total, merged.Timing.Stages(), " ", merged.Empty); err != nil || got != "[all 1 2 3] 9 5 nothing" {
		t.Errorf("got %s, %v", got, err)
	}
	parts[0].Wekufe = reporttest.Sample().Wekufe[:1]
	if merged, _ := report.Merge(parts); merged.Empty != "" {
		t.Errorf("it has a finding, yet is empty: %s", merged.Empty)
	}
}

func TestAShardIsReadFromItsFlag(t *testing.T) {
	for text, want := range map[string]report.Shard{"": {}, "1/1": {Index: 1, Count: 1}, "2/10": {Index: 2, Count: 10}} {
		if got, err := report.ParseShard(text); err != nil || got != want {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"1", "0/1", "2/1", "a/2", "1/a", "1/99999999999999999999"} {
		if _, err := report.ParseShard(text); err == nil {
			t.Errorf("%q was taken", text)
		}
	}
}
