package annotate

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sourcegraph/go-diff/diff"

	"github.com/kalku/action/internal/github"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/report/format"
)

// existingThreads gives the threads that a report would have started, as GitHub's editor leaves them.
func existingThreads(r *report.Report, groups ...[]string) (threads []*thread) {
	writer := newThreadWriter(Review{}, r)
	for _, ids := range groups {
		body, _ := writer.write(ids)
		first := writer.byID[ids[0]]
		t := &thread{comment: github.Comment{Body: strings.ReplaceAll(body, "\n", "\r\n"), Path: first.File, Line: first.Span.Start.Line}}
		readMark("thread", body, &t.threadMark)
		threads = append(threads, t)
	}
	return threads
}

// sized gives the last wekufe so long a reason that the thread of them all has this many bytes.
func sized(size int, r *report.Report) *report.Report {
	for {
		body, _ := newThreadWriter(Review{}, r).write(topic{wekufe: r.Wekufe}.ids())
		if len(body) == size {
			return r
		}
		last := &r.Wekufe[len(r.Wekufe)-1]
		last.CoveringTests = []string{strings.Repeat("x", max(1, len(format.Tests(*last))+size-len(body)))}
	}
}

func TestWhatAReportMeansForAThread(t *testing.T) {
	const open, killed = "a1 F 1 survived", "a1 F 1 killed"
	cutShort := found("a2 F 1 survived")
	cutShort.Complete = false
	unmeasured := func(file string, first, last int) *report.Report {
		r := found()
		r.Unmeasured = []report.Unmeasured{{File: file, Lines: [][2]int{{first, last}}}}
		return r
	}
	for name, c := range map[string]struct {
		was  string
		now  *report.Report
		want string
	}{
		"nothing is new":                    {open, found(open), "open 1, edits [], threaded [a1], waiting []"},
		"another joins its line":            {open, found(open, "a2 F 1 survived"), "open 1, edits [[a1 a2]], threaded [a1], waiting []"},
		"or where it has moved":             {open, found("a1 F 5 survived", "a2 F 5 survived"), "open 1, edits [[a1 a2]], threaded [a1], waiting []"},
		"or takes over its line":            {open, found("a2 F 1 survived"), "open 1, edits [[a1 a2]], threaded [a2], waiting []"},
		"but not from another line or file": {open, found("a2 F 2 survived", "b1 F 1 survived"), "open 0, edits [[a1]], threaded [], waiting [a2 b1]"},
		"nor when it is resolved":           {killed, found("a2 F 1 survived"), "open 0, edits [], threaded [], waiting [a2]"},
		"nor while its outcome is unknown":  {open, cutShort, "open 1, edits [], threaded [], waiting [a2]"},
		"its line is no longer measured":    {open, unmeasured("a.go", 1, 1), "open 1, edits [], threaded [], waiting []"},
		"another line is not measured":      {open, unmeasured("a.go", 2, 3), "open 0, edits [[a1]], threaded [], waiting []"},
		"another file is not measured":      {open, unmeasured("b.go", 1, 1), "open 0, edits [[a1]], threaded [], waiting []"},
		"it was not tried":                  {open, found("a1 F 1 not_run"), "open 1, edits [], threaded [], waiting []"},
		"it could not be tried":             {open, found("a1 F 1 error"), "open 1, edits [], threaded [], waiting []"},
		"it varies":                         {open, found("a1 F 1 nondeterministic"), "open 1, edits [], threaded [], waiting []"},
		"a resolved one has news":           {killed, found("a1 F 1 equivalent"), "open 0, edits [[a1]], threaded [], waiting []"},
		"another just fits":                 {open, sized(65535, found(open, "a2 F 1 survived")), "open 1, edits [[a1 a2]], threaded [a1], waiting []"},
		"another does not fit":              {open, sized(65536, found(open, "a2 F 1 survived")), "open 1, edits [], threaded [], waiting [a2]"},
		"it has grown too long":             {open, sized(65536, found(open)), "open 1, edits [], threaded [a1], waiting []"},
	} {
		plan := planReview(newThreadWriter(Review{}, c.now), existingThreads(found(c.was), []string{"a1"}), topicsOf(c.now))
		var edits [][]string
		for _, edit := range plan.edits {
			var state threadMark
			readMark("thread", edit.body, &state)
			edits = append(edits, nil)
			for _, e := range state.Entries {
				edits[len(edits)-1] = append(edits[len(edits)-1], e.ID)
			}
		}
		if got := fmt.Sprintf("open %d, edits %v, threaded %v, waiting %v", plan.open, edits, firstIDs(plan.threaded), firstIDs(plan.waiting)); got != c.want {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func firstIDs(topics []topic) (ids []string) {
	for _, t := range topics {
		ids = append(ids, t.wekufe[0].ID)
	}
	return ids
}

func TestAThreadStartsOnlyWhereGitHubCanShowIt(t *testing.T) {
	visible := visibleLines{"a.go": []*diff.Hunk{{NewStartLine: 3, NewLines: 4}}}
	for want, r := range map[string]*report.Report{
		"[3-3 6-6] [a1 a4]": found("a1 F 2 survived", "a2 F 3 survived", "a3 F 6 survived", "a4 F 7 survived"),
		"[5-6] []":          found("a1 F 5 no_coverage", "a2 F 8 no_coverage"),
		"[4-4] []":          sized(65535, found("a1 F 4 survived")),
		"[] [a1]":           sized(65536, found("a1 F 4 survived")),
	} {
		drafts, rest := reviewPlan{waiting: topicsOf(r)}.choose(newThreadWriter(Review{}, r), visible, 10)
		var lines []string
		for _, d := range drafts {
			lines = append(lines, fmt.Sprint(d.first, "-", d.last))
		}
		if got := fmt.Sprint(lines, firstIDs(rest)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestMinorFindingsGetAThreadOnlyWhileFewAreOpen(t *testing.T) {
	const others = "b1 F 1 survived,b2 G 2 survived,b3 H 3 survived"
	number := func(enclosing, before string) func(*report.Wekufe) {
		return func(w *report.Wekufe) {
			w.Spell, w.Original, w.Enclosing, w.Before = "literal", "8", enclosing, before
		}
	}
	for name, c := range map[string]struct {
		all    string
		change func(*report.Wekufe)
		want   string
	}{
		"repeats come last":         {"a1 F 1 survived,a2 F 4 survived,a3 F 7 survived,a4 F 11 survived", nil, "[a1 a4 a2] [a3]"},
		"functions still spread":    {"a1 F 1 survived,a2 F 2 survived,a3 F 3 survived,b1 F 1 survived,b2 F 2 survived", nil, "[a1 b1 a2] [b2 a3]"},
		"a line is one change":      {"a1 F 1 survived,a2 F 2 survived,a3 F 2 survived," + others, nil, "[a1 b1 b2 b3] [a2]"},
		"another change is its own": {"a1 F 1 survived,a2 F 2 survived," + others, func(w *report.Wekufe) { w.Replacement = "<" }, "[a1 b1 b2 b3 a2] []"},
		"an arm ends further down":  {"a1 F 1 survived,a2 F 9 survived," + others, func(w *report.Wekufe) { w.Span.End.Line = 6 }, "[a1 b1 b2 b3] [a2]"},
		"edited tests never repeat": {"a1 F 1 survived weakened,a2 F 2 survived weakened," + others, nil, "[b1 b2 b3 a1 a2] []"},
		"a number in a body":        {"a1 F 1 survived," + others, number("Shop.size/1", "n + "), "[b1 b2 b3] [a1]"},
		"alone, it is shown":        {"a1 F 1 survived", number("Shop.size/1", "n + "), "[a1] []"},
		"a constant":                {"a1 F 1 survived," + others, number("Shop.TAMAÑO", "int TAMAÑO = "), "[b1 b2 b3 a1] []"},
		"a number outside any name": {"a1 F 1 survived," + others, number("", "n = "), "[b1 b2 b3 a1] []"},
		"a number that nothing ran": {"a1 F 1 no_coverage," + others, number("size", "n + "), "[b1 b2 b3 a1] []"},
		"a string in a body":        {"a1 F 1 survived," + others, func(w *report.Wekufe) { w.Spell, w.Original = "literal", `"8"` }, "[b1 b2 b3 a1] []"},
		"an arm that is a number":   {"a1 F 1 survived," + others, func(w *report.Wekufe) { w.Spell, w.Original = "arm", "8 -> 1" }, "[a1 b1 b2 b3] []"},
	} {
		r := found(strings.Split(c.all, ",")...)
		if c.change != nil {
			c.change(&r.Wekufe[slices.IndexFunc(r.Wekufe, func(w report.Wekufe) bool { return w.ID == "a1" })])
			r.Conclude()
		}
		whole := []*diff.Hunk{{NewStartLine: 1, NewLines: 99}}
		drafts, rest := reviewPlan{waiting: topicsOf(r)}.choose(newThreadWriter(Review{}, r), visibleLines{"a.go": whole, "b.go": whole, "t.go": whole}, 10)
		var chosen []topic
		for _, d := range drafts {
			chosen = append(chosen, d.topic)
		}
		if got := fmt.Sprint(firstIDs(chosen), firstIDs(rest)); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestARepeatIsTheLowerOfTwoWhicheverCameFirst(t *testing.T) {
	topics := topicsOf(found("a1 F 1 survived", "a2 F 2 survived"))
	major, minor, _ := rank(topics[:1], topics[1:])
	if got := fmt.Sprint(firstIDs(major), firstIDs(minor)); got != "[a1] []" {
		t.Errorf("got %s", got)
	}
}

func TestAMinorTopicWaitsForFunctionsThatHaveNoThread(t *testing.T) {
	topics := topicsOf(found("a1 F 1 survived", "a2 F 2 survived", "b1 F 1 survived"))
	topics[2].wekufe[0].Spell, topics[2].wekufe[0].Original = "literal", "8"
	if _, minor, _ := rank(topics, nil); fmt.Sprint(firstIDs(minor)) != "[b1 a2]" {
		t.Errorf("got %s", firstIDs(minor))
	}
}
