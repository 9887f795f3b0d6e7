package annotate

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kalku/action/internal/github"
	"github.com/kalku/action/internal/goldentest"
	"github.com/kalku/action/internal/report"
)

// found makes a report of wekufe that are written as "id function line outcome", each in a file named by its id's first letter.
func found(all ...string) *report.Report {
	r := &report.Report{Gate: report.Gate{FailOn: []string{"survived", "crashed"}, AllowPartial: true}}
	for _, one := range all {
		w := report.Wekufe{Original: ">=", Replacement: ">", Spell: "compare", Hint: "A hint."}
		var remark string
		_, _ = fmt.Sscan(one, &w.ID, &w.Enclosing, &w.Span.Start.Line, &w.Outcome, &remark)
		w.File, w.Waiver, w.Span.Start.Byte, w.Span.Start.Col = w.ID[:1]+".go", "waiver "+w.ID, w.Span.Start.Line, 1
		w.Span.End = w.Span.Start
		switch remark {
		case "accepted":
			w.Accepted = "We *know*."
		case "weakened":
			w.Weakened, w.WasKilledBy = true, &report.EditedTest{Test: "TestA", File: "t.go", Line: w.Span.Start.Line}
		case "named":
			w.KilledBy, w.Why, w.CoveringTests = new("TestA"), "A reason.", []string{"TestA"}
		}
		r.Wekufe = append(r.Wekufe, w)
	}
	r.Conclude()
	return r
}

func repeated(count int, format string) (all []string) {
	for i := range count {
		all = append(all, fmt.Sprintf(format, i+1))
	}
	return all
}

var everyKind = []string{
	"a1 F 1 survived named", "a2 F 1 survived", "a3 F 1 no_coverage", "a4 G 9 no_coverage", "a5 G 10 no_coverage", "a6 G 9 survived",
	"b1 F 1 timeout weakened", "c1 F 1 crashed", "c2 F 2 no_coverage",
}

func TestTheWordsOfThreads(t *testing.T) {
	var text strings.Builder
	for i, all := range [][]string{
		{"a1 F 1 survived named"}, repeated(5, "a%d F 1 killed named"), repeated(6, "a%d F 1 survived"), repeated(7, "a%d F 1 killed named"),
		{"a1 F 1 survived", "a2 F 1 survived", "a3 F 1 no_coverage", "a4 F 1 timeout weakened", "a5 F 1 survived accepted"},
		{"a1 F 1 equivalent", "a2 F 1 timeout named", "a3 F 1 killed"},
	} {
		r := found(all...)
		ids := topic{wekufe: r.Wekufe}.ids()
		if i == 5 {
			ids = append(ids, "gone")
		}
		body, resolved := newThreadWriter(Review{Commands: i == 0}, r).write(ids)
		fmt.Fprintf(&text, "====== resolved: %t\n%s\n", resolved, body)
	}
	goldentest.Want(t, "threads.md", text.String())
}

func TestTheWordsOfTheSummary(t *testing.T) {
	review, r := Review{Head: "0123456789", Dir: "shop/"}, found(everyKind...)
	r.Scope.Shard, r.Warnings = report.Shard{Index: 1, Count: 2}, []string{"one", "two"}
	whole := found("a1 F 1 killed")
	whole.Scope.Shard = report.Shard{Index: 1, Count: 1}
	goldentest.Want(t, "summary.md", strings.Join([]string{
		summaryText(review, r, twoThreads, topicsOf(r)), summaryText(Review{Head: "0123456789"}, whole, nil, nil),
	}, "\n======\n")+"\n")
}

func TestTheWordsOfAnnotations(t *testing.T) {
	var text strings.Builder
	r := found(everyKind...)
	r.Warnings = []string{"one\ntwo", "three"}
	if err := WriteCommands(&text, r); err != nil {
		t.Fatal(err)
	}
	verdict := VerdictOf(r)
	for _, a := range verdict.annotations {
		fmt.Fprintln(&text, a.Path, a.Line, a.EndLine, a.Col > 0, a.EndCol, a.Level, a.Title)
	}
	goldentest.Want(t, "annotations.txt", text.String()+verdict.Title+"\n")
}

func TestLongTextsAreCut(t *testing.T) {
	long := strings.Repeat("ñ", 5000)
	for name, c := range map[string]struct {
		text   string
		kept   int
		ending string
	}{
		"one line":       {message([]string{long}), 2000, "ñ…"},
		"lines that fit": {message([]string{"a", long[:2*1997]}), 1997, "ñ"},
		"a later line":   {message([]string{"", long[:2*1999]}), 0, "\n…"},
		"the headline":   {summaryText(Review{}, &report.Report{Complete: true, Empty: long}, nil, nil), 300 - len("Nothing to mutate: "), "."},
		"an alert":       {summaryText(Review{}, &report.Report{Warnings: []string{long}}, nil, nil), 1000, "ñ…\n1 entry in all\n```"},
		"several":        {summaryText(Review{}, &report.Report{Warnings: []string{long[:2000], ""}}, nil, nil), 1000, "ñ…\n2 entries in all\n```"},
	} {
		if kept := strings.Count(c.text, "ñ"); kept != c.kept || !strings.HasSuffix(c.text, c.ending) {
			t.Errorf("%s: %d characters are kept of %q", name, kept, c.text)
		}
	}
	if count := len(VerdictOf(found(repeated(501, "a%[1]d F %[1]d survived")...)).annotations); count != 500 {
		t.Errorf("%d annotations", count)
	}
}

func TestTextsOfAReportStayText(t *testing.T) {
	for text, want := range map[string]string{
		message([]string{"a\u202eb"}): `a\u202eb`,
		summaryText(Review{}, &report.Report{Complete: true, Empty: "*a*"}, nil, nil): `\*a\*`,
		resolution(&report.Wekufe{Outcome: "*a*"}):                                    `\*a\*`,
	} {
		if !strings.Contains(text, want) {
			t.Errorf("no %s in %q", want, text)
		}
	}
}

func TestTheSummaryListsByFileAndLine(t *testing.T) {
	rest := topicsOf(found("a1 F 1 survived", "a2 F 2 survived", "a3 F 3 survived", "b1 F 1 survived"))
	want := restText(slices.Clone(rest), maxBodyBytes)
	slices.Reverse(rest)
	if got := restText(rest, maxBodyBytes); got != want {
		t.Errorf("got %s", got)
	}
}

func TestTheSummaryLeavesRoomForItsEnd(t *testing.T) {
	rest := topicsOf(found("a1 F 1 survived"))
	needed := 2000 + len("\n<details><summary>1 finding without a thread</summary>\n"+rest[0].summaryItem())
	for room, want := range map[int]bool{needed: true, needed + 1: false} {
		if text := restText(rest, room); strings.Contains(text, "\n*1 more did not fit here; `kalku run` lists them all.*\n") != want || strings.Contains(text, "a.go") == want {
			t.Errorf("in %d bytes: %s", room, text)
		}
	}
}

func TestAMarkIsReadOnlyWhereItIsWhole(t *testing.T) {
	marked := mark("thread", 12)
	for body, want := range map[string]bool{
		marked: true, "MTI= ": false, mark("summary", 12): false, mark("thread", "text"): false, strings.Replace(mark("thread", 123), " -->", "! -->", 1): false,
	} {
		if readMark("thread", body, new(0)) != want {
			t.Errorf("%q: want %t", body, want)
		}
	}
}

// Open pull requests hold marks that earlier releases wrote.
func TestAReleasedMarkIsStillRead(t *testing.T) {
	const released = "<!-- kalku:thread eyJsYW5lIjoic3ZjIDEvMiIsIndla3VmZSI6W3siaWQiOiJhIiwid2FpdmVyIjoiaXRzIGxpbmUgIyJ9LHsiaWQiOiJiIn1dfQ== -->\r\nThe text."
	var got threadMark
	if !readMark("thread", released, &got) || got.Part != "svc 1/2" || !slices.Equal(got.Entries, []entry{{"a", "its line #"}, {"b", ""}}) {
		t.Errorf("got %+v", got)
	}
}

var twoThreads = []*thread{
	{comment: github.Comment{Path: "shop.go", Line: 5, URL: "https://github.example/thread/1"}},
	{comment: github.Comment{Path: "a](b) @c.go", URL: "https://github.example/thread/2"}},
}
