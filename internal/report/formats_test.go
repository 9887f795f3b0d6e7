package report_test

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kalku/action/internal/goldentest"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/version"
)

func TestEachFormatOfTheSample(t *testing.T) {
	for name, write := range map[string]func(io.Writer, *report.Report) error{
		"sample.txt": human, "sample.md": markdown, "sample.jsonl": report.WriteAgent,
	} {
		goldentest.Want(t, name, written(t, write, sample()))
	}
}

func TestEachFormatOfAPullRequest(t *testing.T) {
	// Style, script and version say nothing of the report.
	incidental := regexp.MustCompile(`(?s)<style>.*</style>|<script>.*</script>|"version": "` + regexp.QuoteMeta(version.String()) + `"`)
	coloured := func(w io.Writer, r *report.Report) error { return report.WriteHuman(w, r, true) }
	oneByOne := func(to io.Writer, r *report.Report) (err error) {
		for _, w := range r.Wekufe {
			err = errors.Join(err, report.WriteOne(to, r, w, w.Outcome == report.Killed))
		}
		return err
	}
	for name, write := range map[string]func(io.Writer, *report.Report) error{
		"pull.txt": coloured, "pull-one.txt": oneByOne, "pull.md": markdown, "pull.jsonl": report.WriteAgent,
		"pull.sarif": report.WriteSARIF, "pull.html": report.WriteHTML, "pull.json": report.WriteJSON,
	} {
		goldentest.Want(t, name, strings.ReplaceAll(incidental.ReplaceAllString(written(t, write, pullRequest()), ""), "\x1b", "␛"))
	}
}

func TestEachFormatOfASmallRun(t *testing.T) {
	lost := inGate("compare", ">=", ">", report.Survived)
	lost.Weakened, lost.WasKilledBy = true, &report.EditedTest{Test: "TestA", File: "a_test.go", Line: 1}
	var all strings.Builder
	for _, r := range []*report.Report{
		report.Failure(report.Scope{}, errors.New("no base")), concluded(), concluded(lost),
		concluded(inGate("compare", ">=", ">", report.Survived)), concluded(inGate("call", "log()", "", report.NoCoverage)),
		concluded(inGate("call", "log()", "", report.Timeout)),
	} {
		r.Timing.Total = int64(r.Exit)
		coloured := func(w io.Writer, r *report.Report) error { return report.WriteHuman(w, r, true) }
		fmt.Fprintf(&all, "%s\n%s\n======\n", written(t, coloured, r), written(t, markdown, r))
	}
	goldentest.Want(t, "small.txt", strings.ReplaceAll(all.String(), "\x1b", "␛"))
}

func TestReviewersNeedNoGlossary(t *testing.T) {
	jargon := regexp.MustCompile(`(?i)\b(wekufe|spells?|reni|casts?|mutants?)\b`)
	for _, write := range []func(io.Writer, *report.Report) error{human, markdown} {
		if word := jargon.FindString(written(t, write, sample())); word != "" {
			t.Errorf("the report says %q", word)
		}
	}
}

func TestHeadlines(t *testing.T) {
	killed, survived := inGate("connect", "&&", "||", report.Killed), inGate("compare", ">=", ">", report.Survived)
	timeout := inGate("compare", "<", "<=", report.Timeout)
	for want, r := range map[string]*report.Report{
		"Nothing to mutate: only documents changed": {Empty: "only documents changed."},
		"Nothing to mutate":                         {},
		"Failed: the score is below the recorded 60%; 1 change that no test noticed": {
			Wekufe: []report.Wekufe{killed, survived}, Gate: report.Gate{Ratchet: new(0.6)}, Scope: report.Scope{Kind: "all"},
		},
		"Could not measure":                      {Empty: "only documents changed", Errors: []string{"no base"}},
		"Could not measure everything":           {Wekufe: []report.Wekufe{killed}, FailingTests: []string{"TestBroken"}},
		"Passed: the tests noticed every change": {Wekufe: []report.Wekufe{killed}},
		"Passed":                                 {Wekufe: []report.Wekufe{killed, timeout}},

		"Passed, with advice: 1 change that no test noticed": {Wekufe: []report.Wekufe{survived}},
		"Failed: 1 change that no test noticed":              concluded(survived),
		"Failed: 1 change timed out":                         {Wekufe: []report.Wekufe{timeout}, Gate: report.Gate{FailOn: []string{"timeout"}}},
		"Failed: the score is below the threshold of 80%; 1 change that no test noticed": {
			Wekufe: []report.Wekufe{killed, survived}, Gate: report.Gate{Threshold: new(0.8)},
		},
	} {
		r.Conclude()
		if got := r.Headline(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestOnlyAPerfectScoreReadsAsOneHundred(t *testing.T) {
	for score, want := range map[float64]string{1: "100%", 0.99999: "99.9%", 0.29: "29%", 2.0 / 3: "66.6%", 0: "0%"} {
		if got := report.Percent(score); got != want {
			t.Errorf("%v: got %s, want %s", score, got, want)
		}
	}
}

func TestADiffIsSmall(t *testing.T) {
	wide := strings.Repeat("x", 200)
	long := "case 1:" + strings.Repeat("\r\n\t\tstep()", 20)
	for _, c := range []struct {
		source, original, replacement string
		want                          []string
	}{
		{"\t\tif a >= b {\r\n", ">=", ">", []string{"- if a >= b {", "+ if a > b {"}},
		{"a\nb\nc\n", "a\nb\nc", "a\nx\nc", []string{"- b", "+ x"}},
		{"a\nb\n", "a\nb", "a", []string{"- b"}},
		{"a\nb\n", "a\nb", "b", []string{"- a"}},
		{"a\n", "a", "a\nb", []string{"+ b"}},
		{"a\n", "a", "b\na", []string{"+ b"}},
		{"a\n", "a", "a", nil},
		{"a\n \nb\n", "a\n \nb", "c", []string{"- a", "- b", "+ c"}},
		{"\ta\n", "\ta", "b", []string{"- \ta", "+ b"}},
		{"\t\ta\n\tb\n", "a\n\tb", "", []string{"- \ta", "- b"}},
		{"  a\n\tb\n", "a\n\tb", "", []string{"-   a", "- \tb"}},
		{strings.Repeat("a\n", 8), strings.Repeat("a\n", 8), "", slices.Repeat([]string{"- a"}, 8)},
		{wide[:159] + "<", "<", "", []string{"- " + wide[:159] + "<", "+ " + wide[:159]}},
		{wide[:160] + "<", "<", "", []string{"- …" + wide[:100] + "<", "+ …" + wide[:100]}},
		{wide[:100] + "<" + wide, "<", "", []string{"- " + wide[:100] + "<" + wide[:58] + "…", "+ " + wide[:159] + "…"}},
		{"  save()\n", "save()", "", []string{"- save()"}},
		{"if a &&\n  b {\n", "a &&\n  b", "a ||\n  b", []string{"- if a &&", "+ if a ||"}},
		{"\t" + long, long, "", slices.Concat([]string{"- case 1:"}, slices.Repeat([]string{"- \tstep()"}, 6), []string{"- … 14 more lines"})},
		{strings.Repeat("é", 9000) + "<", "<", "<=", []string{"- …" + strings.Repeat("é", 100) + "<", "+ …" + strings.Repeat("é", 100) + "<="}},
	} {
		w := change("a.go", c.source, "arm", c.original, c.replacement, report.Survived)
		if got := w.Diff(); !slices.Equal(got, c.want) {
			t.Errorf("got  %q\nwant %q", got, c.want)
		}
	}
}

func TestUncoveredLinesAreOneFindingPerBlock(t *testing.T) {
	onLine := func(line int, enclosing string, outcome report.Outcome) report.Wekufe {
		at := report.Position{Line: line, Col: 2, Byte: line}
		return report.Wekufe{File: "a.go", Enclosing: enclosing, Outcome: outcome, Span: report.Span{Start: at, End: at}}
	}
	const unreached = report.NoCoverage
	accepted, elsewhere := onLine(14, "G", unreached), onLine(15, "G", unreached)
	accepted.Accepted, elsewhere.File = "known", "b.go"
	r := concluded(
		onLine(1, "F", unreached), onLine(2, "F", report.Equivalent), onLine(5, "F", unreached),
		onLine(6, "F", report.Killed),
		onLine(7, "F", unreached),
		onLine(12, "F", unreached),
		onLine(13, "G", unreached),
		accepted, onLine(15, "G", unreached), elsewhere,
	)
	var got []string
	for _, block := range r.Uncovered() {
		got = append(got, block.Location())
	}
	if want := []string{"a.go:1-5", "a.go:7", "a.go:12", "a.go:13", "a.go:15", "b.go:15"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestMarkdownKeepsToItsBudgetAndCountsWhatItLeftOut(t *testing.T) {
	const survivors = 500
	r := sample()
	r.Wekufe = slices.Repeat(r.Open(report.Survived), survivors)
	r.Conclude()
	for _, budget := range []int{4096, 5000, 65535} {
		text := written(t, func(w io.Writer, r *report.Report) error { return report.WriteMarkdown(w, r, budget) }, r)
		shown := strings.Count(text, "```diff")
		if len(text) > budget || len(text) < budget-1500 || shown == 0 {
			t.Errorf("%d bytes with %d findings, for a budget of %d", len(text), shown, budget)
		}
		for _, want := range []string{fmt.Sprintf("*%d more did not fit", survivors-shown), "TestBroken", "TestFlaky", "Score 0%"} {
			if !strings.Contains(text, want) {
				t.Errorf("a budget of %d lost %q", budget, want)
			}
		}
	}
	if err := report.WriteMarkdown(io.Discard, r, 10); err == nil {
		t.Error("a budget that nothing fits in was taken")
	}
}

func TestASavedReportReadsBackTheSame(t *testing.T) {
	saved := written(t, report.WriteJSON, sample())
	for _, text := range []string{saved, "\ufeff" + strings.ReplaceAll(saved, "\n", "\r\n"), strings.Replace(saved, `"exit": 2`, `"exit": 0`, 1)} {
		if got, err := report.Read(strings.NewReader(text)); err != nil || !reflect.DeepEqual(got, sample()) {
			t.Errorf("got %+v, %v", got, err)
		}
	}
}

func TestWhatIsNotAReportIsRefused(t *testing.T) {
	saved := written(t, report.WriteJSON, sample())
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

func FuzzAReportThatIsReadCanBeShown(f *testing.F) {
	var saved strings.Builder
	if err := report.WriteJSON(&saved, concluded(inGate("compare", ">=", ">", report.Survived), inGate("call", "log()", "", report.NoCoverage))); err != nil {
		f.Fatal(err)
	}
	f.Add(saved.String())
	f.Fuzz(func(t *testing.T, content string) {
		r, err := report.Read(strings.NewReader(content))
		if err != nil {
			return
		}
		for _, write := range []func(io.Writer, *report.Report) error{human, markdown, report.WriteAgent, report.WriteSARIF} {
			if text := written(t, write, r); strings.Contains(text, "\x1b") {
				t.Errorf("an escape got through: %q", text)
			}
		}
		// It may refuse a report that lacks its sources.
		_ = report.WriteHTML(io.Discard, r)
	})
}

func TestTextsAreTidiedWhereTheyAreShown(t *testing.T) {
	gate := func(change func(*report.Wekufe)) *report.Wekufe {
		w := inGate("compare", ">=", ">", report.Survived)
		change(&w)
		return &w
	}
	stop, late := inGate("compare", ">=", ">", report.Timeout), inGate("literal", "18", "19", report.Timeout)
	gating := &report.Report{Wekufe: []report.Wekufe{stop, late}, Gate: report.Gate{FailOn: []string{"timeout"}}}
	unsharded := &report.Report{Wekufe: []report.Wekufe{stop}, Scope: report.Scope{Shard: report.Shard{Index: 1, Count: 1}}}
	empty := &report.Report{Empty: "only\n*docs*", Warnings: []string{"\n late"}}
	weakened := concluded(*gate(func(w *report.Wekufe) { w.Weakened, w.WasKilledBy = true, &report.EditedTest{Test: "Test_a"} }))
	weakened.Timing.Total = 1500
	unrun := concluded(inGate("compare", ">=", ">", report.NoCoverage), inGate("literal", "18", "19", report.NoCoverage))
	unseen := concluded(change("a.go", "a\u202e < b", "compare", "<", "<=", report.Survived))
	unseen.Sources["a.go"], unseen.Sources["wide.go"] = "a\u202e < b", strings.Repeat("x", 200)
	bare := &report.Report{}
	for _, r := range []*report.Report{gating, unsharded, empty, bare} {
		r.Conclude()
	}
	coloured := func(w io.Writer, r *report.Report) error { return report.WriteHuman(w, r, true) }
	for _, c := range [][2]string{
		{gate(func(w *report.Wekufe) { w.Replacement = "a\n" + strings.Repeat("b", 60) }).Change(), "`a " + strings.Repeat("b", 47) + "…`"},
		{report.MarkdownHint("a\n b"), "a b"},
		{report.MarkdownText("a\x1b"), `a\\u001b`},
		{report.MarkdownBlock("", []string{"a\x1b"}), `a\u001b`},
		{gating.Headline(), "2 changes "},
		{unsharded.Tally() + "$", "timed out.$"},
		{empty.Headline(), "only *docs*"},
		{written(t, markdown, empty), "only \\*docs\\*\n\n### Warnings\n\n- late\n"},
		{written(t, markdown, weakened), `: Test\_a used to`},
		{written(t, human, weakened), "\nTook 1.5 s."},
		{written(t, coloured, unseen), `m- a\u202e < b`},
		{written(t, report.WriteHTML, unseen), `a\u202e `},
		{written(t, report.WriteSARIF, unrun), `\nshop/gate.go  Allow  literal`},
		{unseen.Brief(report.Wekufe{File: "wide.go"}).Context[0], " " + strings.Repeat("x", 159) + "…"},
		{written(t, report.WriteJSON, bare), `"wekufe": []`},
		{written(t, report.WriteJSON, bare), `"fail_on": []`},
	} {
		if !strings.Contains(c[0], c[1]) {
			t.Errorf("no %q in %q", c[1], c[0][:min(len(c[0]), 600)])
		}
	}
}
