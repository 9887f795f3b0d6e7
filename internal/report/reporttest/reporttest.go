// Package reporttest makes reports for tests.
package reporttest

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

// Change makes a wekufe at the first place where the source holds the original.
func Change(file, source, name, original, replacement string, outcome report.Outcome) report.Wekufe {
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

// InGate is Change in the source that Concluded gives its reports.
func InGate(name, original, replacement string, outcome report.Outcome) report.Wekufe {
	return Change("shop/gate.go", gateSource, name, original, replacement, outcome)
}

// Concluded is a report of these wekufe under the default gate.
func Concluded(wekufe ...report.Wekufe) *report.Report {
	r := &report.Report{
		Wekufe:  wekufe,
		Gate:    report.Gate{FailOn: []string{"survived", "no_coverage"}},
		Sources: map[string]string{"shop/gate.go": gateSource},
	}
	r.Conclude()
	return r
}

// Sample has something under every heading.
func Sample() *report.Report {
	survivor := InGate("compare", ">=", ">", report.Survived)
	survivor.Why, survivor.CoveringTests, survivor.CoveringCount = "7 tests reach this comparison, never with equal sides.", []string{"TestA", "TestB", "TestC", "TestD"}, 7
	accepted := InGate("literal", "18", "19", report.Survived)
	accepted.Accepted = "the law may change"
	killed := InGate("connect", "&&", "||", report.Killed)
	killed.KilledBy, killed.Cached = new("TestA"), true
	crashed := InGate("literal", "3", "4", report.Crashed)
	crashed.Why = "It passed the memory ceiling."

	r := Concluded(survivor, accepted, killed, crashed,
		InGate("arm", "case \"guest\":\n\t\tlog()\n\t\treturn false", "", report.NoCoverage),
		InGate("call", "log()", "", report.NoCoverage),
		InGate("compare", "<", "<=", report.Timeout),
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

// PullRequest is a complete run with what Sample lacks: every other outcome, moved code and weakened tests.
func PullRequest() *report.Report {
	const cart, cartSource = "más cosas/cart.go", "\ufefftotal := a > b && c\r\nsave(\"[a](b) {0}\",\r\n\t1)\r\nk(2, 3, 4, 5)\r\nlast(6)\r\n"
	inCart := func(name, original, replacement string, outcome report.Outcome) report.Wekufe {
		w := Change(cart, cartSource[3:], name, original, replacement, outcome)
		w.Enclosing, w.Why = "", "The first line.\nThe second."
		return w
	}
	moved := InGate("compare", ">=", ">", report.Survived)
	moved.HeadFile, moved.HeadSpan = "old/gate.go", new(InGate("", "log()", "", "").Span)
	moved.CoveringTests, moved.CoveringCount = []string{"TestA", "TestB"}, 2
	killed, accepted := InGate("connect", "año >= 18 && open()", "año >= 18 || open()", report.Killed), InGate("literal", "0", "1", report.Timeout)
	killed.KilledBy, killed.Cached, accepted.Accepted, accepted.Cached = new("TestA"), true, "it is slow", true
	all := []report.Wekufe{
		moved, killed, accepted, InGate("literal", "18", "19", report.Survived), InGate("literal", "true", "false", report.NoCoverage),
		InGate("literal", "3", "4", report.Equivalent), InGate("compare", "<", "<=", report.NotRun), InGate("call", "log()", "", report.CompileError),
		inCart("compare", ">", ">=", report.Timeout), inCart("connect", "&&", "||", report.Nondeterministic),
		inCart("call", "save(\"[a](b) {0}\",\r\n\t1)", "", report.Crashed), inCart("literal", "6", "7", report.NoCoverage),
	}
	for i, outcome := range []report.Outcome{report.Survived, report.NoCoverage, report.Crashed, report.Survived} {
		lost := inCart("literal", fmt.Sprint(i+2), fmt.Sprint(i+3), outcome)
		lost.Weakened, lost.WasKilledBy = true, &report.EditedTest{Test: "TestCart", File: "cart_test.go", Line: 9}
		all = append(all, lost)
	}
	orphan, waived := InGate("negate", "open()", "!open()", report.Survived), InGate("literal", "false", "true", report.Survived)
	orphan.Weakened, orphan.WasKilledBy = true, &report.EditedTest{Test: "TestGone", File: "gone_test.go"}
	waived.Weakened, waived.WasKilledBy, waived.Accepted = true, orphan.WasKilledBy, "on purpose"

	r := Concluded(append(all, orphan, waived)...)
	r.Sources[cart] = cartSource
	r.Scope = report.Scope{Kind: report.ScopeDiff, Shard: report.Shard{Index: 1, Count: 2}}
	r.Gate = report.Gate{FailOn: []string{"survived", "crashed", "timeout"}, AllowPartial: true}
	r.Projects = []report.Project{{Language: "go", Dir: "shop"}, {Language: "lua"}}
	r.Warnings, r.SlowPath, r.Noise, r.Timing.Total = []string{"one", "two"}, 1, map[string]int{"logging": 1}, 1500
	r.Conclude()
	return r
}

// Proven is a run under the gate of that name. One survivor has a witness, two repeats and an offered test; one has a
// witness alone; and the search of another found none.
func Proven() *report.Report {
	first, twin, partner := InGate("compare", ">=", ">", report.Survived), InGate("negate", "año >= 18", "!(año >= 18)", report.Survived), InGate("literal", "true", "false", report.Survived)
	first.Witness = &report.Witness{Call: "Allow(18)", Original: "true", Changed: "false", From: "varied", Test: "TestA"}
	first.OfferedTest = &report.OfferedTest{File: "shop/allow_test.go", Name: "TestAllow", Text: "package shop\n\n// ```<b>@all\nfunc TestAllow() {}\n"}
	twin.SameAs, partner.SameAs, partner.Witness = first.ID, first.ID, first.Witness
	raising, fast := InGate("call", "log()", "", report.Survived), InGate("compare", "<", "<=", report.Survived)
	raising.Witness = &report.Witness{Call: "Allow(\"`@all` <b>\n::error::\")", Original: "panics no such kind", Changed: "false", From: "tests", Test: "TestB"}
	first.Searched, partner.Searched, raising.Searched, fast.Searched = true, true, true, true
	fast.Why = "1 test reaches this code, and passes with the change."
	r := Concluded(fast, raising, partner, twin, first)
	r.Gate.FailOn = []string{report.Proven, "no_coverage"}
	r.Conclude()
	return r
}

// Written returns what a format writes for a report.
func Written(t *testing.T, write func(io.Writer, *report.Report) error, r *report.Report) string {
	t.Helper()
	var text strings.Builder
	if err := write(&text, r); err != nil {
		t.Fatal(err)
	}
	return text.String()
}
