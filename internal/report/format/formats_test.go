package format_test

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kalku/action/internal/goldentest"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/report/format"
	"github.com/kalku/action/internal/report/reporttest"
	"github.com/kalku/action/internal/version"
)

func TestEachFormatOfTheSample(t *testing.T) {
	for name, write := range map[string]func(io.Writer, *report.Report) error{
		"sample.txt": human, "sample.md": markdown, "sample.jsonl": format.WriteAgent,
	} {
		goldentest.Want(t, name, reporttest.Written(t, write, reporttest.Sample()))
	}
}

func TestEachFormatOfAPullRequest(t *testing.T) {
	// Style, script and version say nothing of the report.
	incidental := regexp.MustCompile(`(?s)<style>.*</style>|<script>.*</script>|"version": "` + regexp.QuoteMeta(version.String()) + `"`)
	coloured := func(w io.Writer, r *report.Report) error { return format.WriteHuman(w, r, true) }
	oneByOne := func(to io.Writer, r *report.Report) (err error) {
		for _, w := range r.Wekufe {
			err = errors.Join(err, format.WriteOne(to, r, w, w.Outcome == report.Killed))
		}
		return err
	}
	for name, write := range map[string]func(io.Writer, *report.Report) error{
		"pull.txt": coloured, "pull-one.txt": oneByOne, "pull.md": markdown, "pull.jsonl": format.WriteAgent,
		"pull.sarif": format.WriteSARIF, "pull.html": format.WriteHTML, "pull.json": format.WriteJSON,
	} {
		goldentest.Want(t, name, strings.ReplaceAll(incidental.ReplaceAllString(reporttest.Written(t, write, reporttest.PullRequest()), ""), "\x1b", "␛"))
	}
}

func TestEachFormatOfASmallRun(t *testing.T) {
	lost := reporttest.InGate("compare", ">=", ">", report.Survived)
	lost.Weakened, lost.WasKilledBy = true, &report.EditedTest{Test: "TestA", File: "a_test.go", Line: 1}
	var all strings.Builder
	for _, r := range []*report.Report{
		report.Failure(report.Scope{}, errors.New("no base")), reporttest.Concluded(), reporttest.Concluded(lost),
		reporttest.Concluded(reporttest.InGate("compare", ">=", ">", report.Survived)), reporttest.Concluded(reporttest.InGate("call", "log()", "", report.NoCoverage)),
		reporttest.Concluded(reporttest.InGate("call", "log()", "", report.Timeout)),
	} {
		r.Timing.Total = int64(r.Exit)
		coloured := func(w io.Writer, r *report.Report) error { return format.WriteHuman(w, r, true) }
		fmt.Fprintf(&all, "%s\n%s\n======\n", reporttest.Written(t, coloured, r), reporttest.Written(t, markdown, r))
	}
	goldentest.Want(t, "small.txt", strings.ReplaceAll(all.String(), "\x1b", "␛"))
}

func TestReviewersNeedNoGlossary(t *testing.T) {
	jargon := regexp.MustCompile(`(?i)\b(wekufe|spells?|reni|casts?|mutants?)\b`)
	for _, write := range []func(io.Writer, *report.Report) error{human, markdown} {
		if word := jargon.FindString(reporttest.Written(t, write, reporttest.Sample())); word != "" {
			t.Errorf("the report says %q", word)
		}
	}
}

func TestHeadlines(t *testing.T) {
	killed, survived := reporttest.InGate("connect", "&&", "||", report.Killed), reporttest.InGate("compare", ">=", ">", report.Survived)
	timeout := reporttest.InGate("compare", "<", "<=", report.Timeout)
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
		"Failed: 1 change that no test noticed":              reporttest.Concluded(survived),
		"Failed: 1 change timed out":                         {Wekufe: []report.Wekufe{timeout}, Gate: report.Gate{FailOn: []string{"timeout"}}},
		"Failed: the score is below the threshold of 80%; 1 change that no test noticed": {
			Wekufe: []report.Wekufe{killed, survived}, Gate: report.Gate{Threshold: new(0.8)},
		},
	} {
		r.Conclude()
		if got := format.Headline(r); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestOnlyAPerfectScoreReadsAsOneHundred(t *testing.T) {
	for score, want := range map[float64]string{1: "100%", 0.99999: "99.9%", 0.29: "29%", 2.0 / 3: "66.6%", 0: "0%"} {
		if got := format.Percent(score); got != want {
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
		w := reporttest.Change("a.go", c.source, "arm", c.original, c.replacement, report.Survived)
		if got := format.Diff(w); !slices.Equal(got, c.want) {
			t.Errorf("got  %q\nwant %q", got, c.want)
		}
	}
}

func TestMarkdownKeepsToItsBudgetAndCountsWhatItLeftOut(t *testing.T) {
	const survivors = 500
	r := reporttest.Sample()
	r.Wekufe = slices.Repeat(r.Open(report.Survived), survivors)
	r.Conclude()
	for _, budget := range []int{4096, 5000, 65535} {
		text := reporttest.Written(t, func(w io.Writer, r *report.Report) error { return format.WriteMarkdown(w, r, budget) }, r)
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
	if err := format.WriteMarkdown(io.Discard, r, 10); err == nil {
		t.Error("a budget that nothing fits in was taken")
	}
}

func FuzzAReportThatIsReadCanBeShown(f *testing.F) {
	var saved strings.Builder
	if err := format.WriteJSON(&saved, reporttest.Concluded(reporttest.InGate("compare", ">=", ">", report.Survived), reporttest.InGate("call", "log()", "", report.NoCoverage))); err != nil {
		f.Fatal(err)
	}
	f.Add(saved.String())
	f.Fuzz(func(t *testing.T, content string) {
		r, err := report.Read(strings.NewReader(content))
		if err != nil {
			return
		}
		for _, write := range []func(io.Writer, *report.Report) error{human, markdown, format.WriteAgent, format.WriteSARIF} {
			if text := reporttest.Written(t, write, r); strings.Contains(text, "\x1b") {
				t.Errorf("an escape got through: %q", text)
			}
		}
		// It may refuse a report that lacks its sources.
		_ = format.WriteHTML(io.Discard, r)
	})
}

func TestTextsAreTidiedWhereTheyAreShown(t *testing.T) {
	gate := func(change func(*report.Wekufe)) *report.Wekufe {
		w := reporttest.InGate("compare", ">=", ">", report.Survived)
		change(&w)
		return &w
	}
	stop, late := reporttest.InGate("compare", ">=", ">", report.Timeout), reporttest.InGate("literal", "18", "19", report.Timeout)
	gating := &report.Report{Wekufe: []report.Wekufe{stop, late}, Gate: report.Gate{FailOn: []string{"timeout"}}}
	unsharded := &report.Report{Wekufe: []report.Wekufe{stop}, Scope: report.Scope{Shard: report.Shard{Index: 1, Count: 1}}}
	empty := &report.Report{Empty: "only\n*docs*", Warnings: []string{"\n late"}}
	weakened := reporttest.Concluded(*gate(func(w *report.Wekufe) { w.Weakened, w.WasKilledBy = true, &report.EditedTest{Test: "Test_a"} }))
	weakened.Timing.Total = 1500
	unrun := reporttest.Concluded(reporttest.InGate("compare", ">=", ">", report.NoCoverage), reporttest.InGate("literal", "18", "19", report.NoCoverage))
	unseen := reporttest.Concluded(reporttest.Change("a.go", "a\u202e < b", "compare", "<", "<=", report.Survived))
	unseen.Sources["a.go"], unseen.Sources["wide.go"] = "a\u202e < b", strings.Repeat("x", 200)
	bare := &report.Report{}
	for _, r := range []*report.Report{gating, unsharded, empty, bare} {
		r.Conclude()
	}
	coloured := func(w io.Writer, r *report.Report) error { return format.WriteHuman(w, r, true) }
	for _, c := range [][2]string{
		{format.Change(*gate(func(w *report.Wekufe) { w.Replacement = "a\n" + strings.Repeat("b", 60) })), "`a " + strings.Repeat("b", 47) + "…`"},
		{format.MarkdownHint("a\n b"), "a b"},
		{format.MarkdownText("a\x1b"), `a\\u001b`},
		{format.MarkdownBlock("", []string{"a\x1b"}), `a\u001b`},
		{format.Headline(gating), "2 changes "},
		{format.Tally(unsharded) + "$", "timed out.$"},
		{format.Headline(empty), "only *docs*"},
		{reporttest.Written(t, markdown, empty), "only \\*docs\\*\n\n### Warnings\n\n- late\n"},
		{reporttest.Written(t, markdown, weakened), `: Test\_a used to`},
		{reporttest.Written(t, human, weakened), "\nTook 1.5 s."},
		{reporttest.Written(t, coloured, unseen), `m- a\u202e < b`},
		{reporttest.Written(t, format.WriteHTML, unseen), `a\u202e `},
		{reporttest.Written(t, format.WriteSARIF, unrun), `\nshop/gate.go  Allow  literal`},
		{format.BriefOf(unseen, report.Wekufe{File: "wide.go"}).Context[0], " " + strings.Repeat("x", 159) + "…"},
		{reporttest.Written(t, format.WriteJSON, bare), `"wekufe": []`},
		{reporttest.Written(t, format.WriteJSON, bare), `"fail_on": []`},
	} {
		if !strings.Contains(c[0], c[1]) {
			t.Errorf("no %q in %q", c[1], c[0][:min(len(c[0]), 600)])
		}
	}
}

func TestTheOutcomesAreExplained(t *testing.T) {
	var text strings.Builder
	for _, meaning := range report.Outcomes {
		page := reporttest.Written(t, format.WriteHTML, reporttest.Concluded(reporttest.InGate("compare", ">=", ">", meaning.Outcome)))
		fmt.Fprintln(&text, meaning.Outcome, regexp.MustCompile(`title="(.*): 1"`).FindStringSubmatch(page)[1], "-", meaning.When)
	}
	goldentest.Want(t, "outcomes.txt", text.String())
}

func TestEachFormatShowsAWitnessFirstAndAGapOnce(t *testing.T) {
	findings := regexp.MustCompile(`(?s)<details class="finding.*?</details>`)
	human := func(w io.Writer, r *report.Report) error { return format.WriteHuman(w, r, false) }
	var all []string
	for _, write := range []func(io.Writer, *report.Report) error{human, markdown, format.WriteAgent} {
		all = append(all, reporttest.Written(t, write, reporttest.Proven()))
	}
	all = append(all, regexp.MustCompile(`"text": "Allow.*`).FindAllString(reporttest.Written(t, format.WriteSARIF, reporttest.Proven()), -1)...)
	all = append(all, findings.FindAllString(reporttest.Written(t, format.WriteHTML, reporttest.Proven()), -1)...)
	goldentest.Want(t, "proven.txt", strings.Join(all, "\n======\n"))
}
