package annotate

import (
	"slices"
	"strings"
	"testing"

	"github.com/kalku/action/internal/goldentest"
	"github.com/kalku/action/internal/report/reporttest"
)

func TestOnlyASurvivorWithAWitnessGetsAThreadWhereASearchWasMade(t *testing.T) {
	r := reporttest.Proven()
	major, minor, doubtful := rank(topicsOf(r), nil)
	if len(major) != 2 || len(major[0].wekufe) != 3 || len(minor) != 0 || len(doubtful) != 1 || len(Annotations(r)) != 2 {
		t.Fatalf("%d topics for threads, %d minor, %d for the summary, and %d annotations", len(major), len(minor), len(doubtful), len(Annotations(r)))
	}
	var texts []string
	for _, about := range major {
		body, _ := newThreadWriter(Review{}, r).write(about.ids())
		texts = append(texts, body)
	}
	for _, a := range Annotations(r) {
		texts = append(texts, a.Title, a.Message)
	}
	goldentest.Want(t, "proven.md", strings.Join(slices.Concat(texts, []string{doubtful[0].summaryItem()}), "\n======\n"))
}
