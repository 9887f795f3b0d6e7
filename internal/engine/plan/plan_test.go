package plan_test

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/kalku/action/internal/diffscope"
	"github.com/kalku/action/internal/engine/plan"
	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/internal/report"
)

func TestPlanningTwiceGivesTheSameAndShardsShareADigest(t *testing.T) {
	files := []plan.File{{Path: "a", Text: "1\n2\n3\n", Lines: diffscope.Lines{Whole: true}}}
	found := protocol.Sites{Sites: []protocol.Site{{File: "a", Start: 4, End: 5, Spell: "literal"}, {File: "a", End: 1, Spell: "literal"}, {File: "a", Start: 2, End: 3, Spell: "arm"}}}
	given := slices.Clone(found.Sites)
	planOf := func(index int, spells ...string) plan.Plan {
		p, err := plan.Make(files, found, plan.Rules{Spells: spells, Shard: report.Shard{Index: index, Count: 2}})
		if err != nil {
			t.Fatal(err)
		}
		return p
	}
	first, second, narrower := planOf(1, "literal", "arm"), planOf(2, "literal", "arm"), planOf(2, "literal")
	if !reflect.DeepEqual(first, planOf(1, "literal", "arm")) || !reflect.DeepEqual(given, found.Sites) {
		t.Error("planning changed its input")
	}
	if len(first.Jobs) != 2 || len(second.Jobs) != 1 || plan.Digest(first.InScope) != plan.Digest(second.InScope) || plan.Digest(first.InScope) == plan.Digest(narrower.InScope) {
		t.Errorf("got %d and %d jobs, of %q, %q and %q", len(first.Jobs), len(second.Jobs), first.InScope, second.InScope, narrower.InScope)
	}
}

func TestUnmeasuredLinesAreThoseInScope(t *testing.T) {
	for _, c := range []struct {
		text  string
		lines diffscope.Lines
		want  string
	}{
		{"a\nb\n\n", diffscope.Lines{Whole: true}, "[{f [[1 2]] why fix}]"},
		{"\uFEFFa\r\nb", diffscope.Lines{Whole: true}, "[{f [[1 2]] why fix}]"},
		{"a\nb\nc\nd\n", diffscope.Lines{Ranges: []diffscope.Range{{First: 1, Last: 1}, {First: 2, Last: 2}, {First: 4, Last: 9}}}, "[{f [[1 2] [4 4]] why fix}]"},
		{"", diffscope.Lines{Whole: true}, "[]"},
	} {
		if got := fmt.Sprint(plan.Unmeasured(plan.File{Path: "f", Text: c.text, Lines: c.lines}, "why", "fix")); got != c.want {
			t.Errorf("%q: got %s", c.text, got)
		}
	}
}

func TestAReservedSiteKeepsTheIdsOfTheOthers(t *testing.T) {
	files := []plan.File{{Path: "a", Text: "1 1", Lines: diffscope.Lines{Whole: true}}}
	var plans []plan.Plan
	for _, reserved := range []bool{false, true} {
		sites := []protocol.Site{{File: "a", End: 1, Spell: "literal", Reserved: reserved}, {File: "a", Start: 2, End: 3, Spell: "literal"}}
		p, err := plan.Make(files, protocol.Sites{Sites: sites}, plan.Rules{Spells: []string{"literal"}})
		if err != nil {
			t.Fatal(err)
		}
		plans = append(plans, p)
	}
	if len(plans[1].Jobs) != 1 || !slices.Equal(plans[1].InScope, plans[0].InScope[1:]) {
		t.Errorf("got %q, and with the first reserved %q", plans[0].InScope, plans[1].InScope)
	}
}
