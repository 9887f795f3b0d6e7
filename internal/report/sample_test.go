package report_test

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/spell"
	"github.com/kalku/action/internal/waiver"
)

const gateSource = `package shop

func Allow(año int) bool {
	if año >= 18 && open() {
		return true
	}
	switch kind {
	case "guest":
		log()
		return false
	}
	for i := 0; i < 3; i++ {
	}
	return false
}
`

// change makes a wekufe at the first place where the source holds the original.
func change(file, source, name, original, replacement string, outcome report.Outcome) report.Wekufe {
	start := strings.Index(source, original)
	end := start + len(original)
	lineUpTo := func(offset int) string { return source[strings.LastIndex(source[:offset], "\n")+1 : offset] }
	at := func(offset int) report.Position {
		return report.Position{Line: 1 + strings.Count(source[:offset], "\n"), Col: 1 + utf8.RuneCountInString(lineUpTo(offset)), Byte: offset}
	}
	after, _, _ := strings.Cut(source[end:], "\n")
	return report.Wekufe{
		ID: fmt.Sprintf("%06x%06x", start, end), Language: "go", File: file, Enclosing: "Allow", Ordinal: 1,
		Spell: name, Original: original, Replacement: replacement, Span: report.Span{Start: at(start), End: at(end)},
		Before: lineUpTo(start), After: strings.TrimSuffix(after, "\r"), Outcome: outcome, Hint: spell.Hint(name, original, replacement),
		Waiver: waiver.Key{File: file, Enclosing: "Allow", Spell: name, Original: original, Ordinal: 1, Fingerprint: "7be204"}.String(),
	}
}

func inGate(name, original, replacement string, outcome report.Outcome) report.Wekufe {
	return change("shop/gate.go", gateSource, name, original, replacement, outcome)
}

func concluded(wekufe ...report.Wekufe) *report.Report {
	r := &report.Report{
		Wekufe:  wekufe,
		Gate:    report.Gate{FailOn: []string{"survived", "no_coverage"}},
		Sources: map[string]string{"shop/gate.go": gateSource},
	}
	r.Conclude()
	return r
}

// sample has something under every heading.
func sample() *report.Report {
	survivor := inGate("compare", ">=", ">", report.Survived)
	survivor.Why, survivor.CoveringTests, survivor.CoveringCount = "7 tests reach this comparison, never with equal sides.", []string{"TestA", "TestB", "TestC", "TestD"}, 7
	accepted := inGate("literal", "18", "19", report.Survived)
	accepted.Accepted = "the law may change"
	killed := inGate("connect", "&&", "||", report.Killed)
	killed.KilledBy, killed.Cached = new("TestA"), true
	crashed := inGate("literal", "3", "4", report.Crashed)
	crashed.Why = "It passed the memory ceiling."

	r := concluded(survivor, accepted, killed, crashed,
		inGate("arm", "case \"guest\":\n\t\tlog()\n\t\treturn false", "", report.NoCoverage),
		inGate("call", "log()", "", report.NoCoverage),
		inGate("compare", "<", "<=", report.Timeout),
	)
	r.FailingTests, r.FlakyTests = []string{"TestBroken"}, []string{"TestFlaky"}
	r.Skipped = []report.Skipped{{File: "api.pb.go", Reason: report.SkipGenerated}}
	r.Unmeasured = []report.Unmeasured{{File: "shop/pay.go", Lines: [][2]int{{3, 9}}, Reason: "not built here: tag pay", Fix: "add pay to go.tags"}}
	r.LackingSpells = map[string][]string{"go": {"await"}}
	r.Noise, r.SlowPath = map[string]int{"logging": 3, "message": 1}, 2
	r.Projects = []report.Project{{Language: "go", Dir: ".", Toolchain: "go1.26"}}
	r.Loosened = report.Loosened{Waivers: []string{"a waiver"}, Generated: []string{"api.pb.go"}, Settings: []string{"run.setup: '' -> 'make' (in effect)"}}
	r.Warnings = []string{".kalku/accepted:2 matches nothing"}
	r.Errors = []string{"cart does not build:\ncart.go:3: undefined: x"}
	r.Conclude()
	return r
}

// pullRequest is a complete run with what sample lacks: every other outcome, moved code and weakened tests.
func pullRequest() *report.Report {
	const cart, cartSource = "más cosas/cart.go", "\ufefftotal := a > b && c\r\nsave(\"[a](b) {0}\",\r\n\t1)\r\nk(2, 3, 4, 5)\r\nlast(6)\r\n"
	inCart := func(name, original, replacement string, outcome report.Outcome) report.Wekufe {
		w := change(cart, cartSource[3:], name, original, replacement, outcome)
		w.Enclosing, w.Why = "", "The first line.\nThe second."
		return w
	}
	moved := inGate("compare", ">=", ">", report.Survived)
	moved.HeadFile, moved.HeadSpan = "old/gate.go", new(inGate("", "log()", "", "").Span)
	moved.CoveringTests, moved.CoveringCount = []string{"TestA", "TestB"}, 2
	killed, accepted := inGate("connect", "año >= 18 && open()", "año >= 18 || open()", report.Killed), inGate("literal", "0", "1", report.Timeout)
	killed.KilledBy, killed.Cached, accepted.Accepted, accepted.Cached = new("TestA"), true, "it is slow", true
	all := []report.Wekufe{
		moved, killed, accepted, inGate("literal", "18", "19", report.Survived), inGate("literal", "true", "false", report.NoCoverage),
		inGate("literal", "3", "4", report.Equivalent), inGate("compare", "<", "<=", report.NotRun), inGate("call", "log()", "", report.CompileError),
		inCart("compare", ">", ">=", report.Timeout), inCart("connect", "&&", "||", report.Nondeterministic),
		inCart("call", "save(\"[a](b) {0}\",\r\n\t1)", "", report.Crashed), inCart("literal", "6", "7", report.NoCoverage),
	}
	for i, outcome := range []report.Outcome{report.Survived, report.NoCoverage, report.Crashed, report.Survived} {
		lost := inCart("literal", fmt.Sprint(i+2), fmt.Sprint(i+3), outcome)
		lost.Weakened, lost.WasKilledBy = true, &report.EditedTest{Test: "TestCart", File: "cart_test.go", Line: 9}
		all = append(all, lost)
	}
	orphan, waived := inGate("negate", "open()", "!open()", report.Survived), inGate("literal", "false", "true", report.Survived)
	orphan.Weakened, orphan.WasKilledBy = true, &report.EditedTest{Test: "TestGone", File: "gone_test.go"}
	waived.Weakened, waived.WasKilledBy, waived.Accepted = true, orphan.WasKilledBy, "on purpose"

	r := concluded(append(all, orphan, waived)...)
	r.Sources[cart] = cartSource
	r.Scope = report.Scope{Kind: report.ScopeDiff, Shard: report.Shard{Index: 1, Count: 2}}
	r.Gate = report.Gate{FailOn: []string{"survived", "crashed", "timeout"}, AllowPartial: true}
	r.Projects = []report.Project{{Language: "go", Dir: "shop"}, {Language: "lua"}}
	r.Warnings, r.SlowPath, r.Noise, r.Timing.Total = []string{"one", "two"}, 1, map[string]int{"logging": 1}, 1500
	r.Conclude()
	return r
}

// hostile holds text in every place where a project's own can be.
func hostile(text string) *report.Report {
	file, source := text+".go", "a "+text+" b"
	var all []report.Wekufe
	for _, outcome := range []report.Outcome{report.Survived, report.NoCoverage, report.Timeout, report.Killed} {
		w := change(file, source, "literal", text, text+text, outcome)
		w.Enclosing, w.Why, w.CoveringTests = text, text, []string{text}
		all = append(all, w)
	}
	accepted, forged := all[0], all[0]
	accepted.Accepted, forged.Hint, forged.Waiver = text, text, text
	r := concluded(append(all, accepted, forged)...)
	list := []string{text, "first\n" + text}
	r.Sources[file] = source
	r.FailingTests, r.FlakyTests, r.Warnings, r.Errors = list, list, list, list
	r.Loosened = report.Loosened{Waivers: list, Generated: list, Settings: list}
	r.Skipped, r.Noise = []report.Skipped{{File: text, Reason: text}}, map[string]int{text: 1}
	r.Unmeasured, r.LackingSpells = []report.Unmeasured{{File: text + ".kt", Reason: text, Fix: text}}, map[string][]string{text: {text}}
	r.Projects = []report.Project{{Language: text, Dir: text, Toolchain: text}}
	r.Conclude()
	return r
}

func human(w io.Writer, r *report.Report) error    { return report.WriteHuman(w, r, false) }
func markdown(w io.Writer, r *report.Report) error { return report.WriteMarkdown(w, r, 0) }

func written(t *testing.T, write func(io.Writer, *report.Report) error, r *report.Report) string {
	t.Helper()
	var text strings.Builder
	if err := write(&text, r); err != nil {
		t.Fatal(err)
	}
	return text.String()
}
