// Package format presents a report: the sentences that every format shares, the formats themselves,
// and the escaping that keeps a project's own text from acting on a terminal, a CI runner or a page.
package format

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/waiver"
)

// Sentences that the formats share. They hold no source text.
const (
	Introduction = "kalku made small deliberate changes to a copy of the code, one at a time, and ran the tests on each."
	HowToWaive   = "To waive a finding, copy its waiver line into " + waiver.EquivalentFile + " (no test could tell the difference) or " +
		waiver.AcceptedFile + " (a real gap that you can live with), and write the reason after the last #. " +
		"A comment on its line does the same: kalku:equivalent REASON, or kalku:accept REASON."
)

const (
	survivedHeading  = "Changes that no test noticed"
	uncoveredHeading = "Code that no test runs"
	weakenedHeading  = "Tests that catch less than before"
	acceptedHeading  = "Accepted by a waiver"
)

// unscored has the wording for each outcome that stays out of the score. Its wekufe are listed only if it has a heading.
var unscored = []struct {
	outcome          report.Outcome
	heading, counted string
}{
	{report.NoCoverage, "", "in code that no test runs"},
	{report.Timeout, "Changes that made the tests hang (not scored)", "timed out"},
	{report.Crashed, "Changes that crashed the test process (not scored)", "crashed"},
	{report.Nondeterministic, "Changes whose result varied (not scored)", "gave varying results"},
	{report.Error, "Changes that kalku failed to try", "could not be tried"},
	{report.NotRun, "", "not tried"},
	{report.CompileError, "Changes that did not compile (not scored)", "did not compile"},
	{report.Equivalent, "", "equivalent to the original"},
}

// Headline is the verdict in one line of plain text.
func Headline(r *report.Report) string {
	gaps, unmeasured := gapsOf(r), unmeasuredClause(r.Unmeasured)
	details := prefixed("; ", gaps) + prefixed("; ", unmeasured)
	switch {
	case !r.Complete && len(r.Wekufe) == 0:
		return "Could not measure"
	case !r.Complete:
		return "Could not measure everything"
	case r.BelowThreshold():
		return "Failed: the score is below the threshold of " + Percent(*r.Gate.Threshold) + details
	case r.BelowRatchet() && r.Score == nil:
		return "Failed: the tests caught nothing, so there is no score to match the recorded " + Percent(*r.Gate.Ratchet) + details
	case r.BelowRatchet():
		return "Failed: the score is below the recorded " + Percent(*r.Gate.Ratchet) + details
	case r.Exit == report.ExitGated:
		return "Failed: " + strings.TrimPrefix(details, "; ")
	case len(r.Wekufe) == 0 && unmeasured != "":
		return "Passed with no change tried: " + unmeasured
	case len(r.Wekufe) == 0:
		return "Nothing to mutate" + prefixed(": ", strings.TrimSuffix(oneLine(r.Empty), "."))
	case gaps != "":
		return "Passed, with advice: " + strings.TrimPrefix(details, "; ")
	case unmeasured != "":
		return "Passed, but " + unmeasured
	case r.Counts[report.Killed] == len(r.Wekufe):
		return "Passed: the tests noticed every change"
	default:
		return "Passed"
	}
}

// Comparison says which base the changed lines were found against. It is empty for a run that has none.
func Comparison(s report.Scope) string {
	switch {
	case s.Base == "":
		return ""
	case s.BaseRef == "" || strings.HasPrefix(s.Base, s.BaseRef):
		return fmt.Sprintf("compared with commit %.12s", s.Base)
	}
	return fmt.Sprintf("compared with %s, from the merge base %.12s", s.BaseRef, s.Base)
}

func gapsOf(r *report.Report) string {
	var gaps []string
	if survivors := r.Open(report.Survived); len(survivors) > 0 {
		gap := report.Count(len(survivors), "change", "changes") + " that no test noticed"
		// Under the gate proven, only some of them fail the run.
		if proven := slices.DeleteFunc(slices.Clone(survivors), func(w report.Wekufe) bool { return !r.Gate.Blocks(w) }); len(proven) > 0 && len(proven) < len(survivors) {
			gap += fmt.Sprintf(" (%d with a call that goes wrong)", len(proven))
		}
		gaps = append(gaps, gap)
	}
	if n := len(r.Uncovered()); n > 0 {
		gaps = append(gaps, report.Count(n, "block", "blocks")+" of code that no test runs")
	}
	if n := len(r.Weakenings()); n > 0 {
		gaps = append(gaps, report.Count(n, "edit that weakens", "edits that weaken")+" the tests")
	}
	for _, kind := range unscored {
		if open := r.Open(kind.outcome); kind.outcome != report.NoCoverage && slices.ContainsFunc(open, r.Gate.Blocks) {
			gaps = append(gaps, report.Count(len(open), "change", "changes")+" "+kind.counted)
		}
	}
	return strings.Join(gaps, ", ")
}

// Tally gives the score with every count behind it. It is empty when no wekufe is in scope, and holds no source text.
func Tally(r *report.Report) string {
	if r.InScope() == 0 {
		return ""
	}
	tally := "No score: no change was either caught or missed."
	if r.Score != nil {
		judged := report.Count(r.Counts[report.Killed]+r.Counts[report.Survived], "change", "changes")
		tests := "the tests"
		if len(r.FailingTests)+len(r.KnownFailures) > 0 {
			tests = "the passing tests"
		}
		tally = fmt.Sprintf("Score %s: %s caught %d of %s.", Percent(*r.Score), tests, r.Counts[report.Killed], judged)
	}
	var rest []string
	for _, kind := range unscored {
		if n := r.Counts[kind.outcome]; n > 0 {
			rest = append(rest, fmt.Sprintf("%d %s", n, kind.counted))
		}
	}
	if len(rest) > 0 {
		tally += " Not scored: " + strings.Join(rest, ", ") + "."
	}
	if shard := r.Scope.Shard; shard.Count > 1 {
		tally += fmt.Sprintf(" This is shard %d of %d.", shard.Index, shard.Count)
	}
	return tally
}

// Percent rounds down, so that only a perfect score reads 100%.
func Percent(score float64) string {
	const floatError = 1e-9
	return strconv.FormatFloat(math.Floor(score*1000+floatError)/10, 'f', -1, 64) + "%"
}

// Note is a heading over items of plain text, which may be a project's own and have several lines.
type Note struct {
	Heading string
	Items   []string
	// Verbatim items are names or lines that a reader may copy.
	Verbatim bool
	// Fails marks a note that keeps the run from passing.
	Fails bool
}

// Alerts are the notes that no reader should miss: why the run is incomplete, what loosens the gate, and what was not measured.
func Alerts(r *report.Report) []Note {
	return withItems([]Note{
		{Heading: "Why the run is incomplete", Items: r.Incomplete, Fails: true},
		{Heading: "Tests that already fail", Items: r.FailingTests, Verbatim: true, Fails: true},
		{Heading: "Tests that are known to fail, which judged nothing", Items: r.KnownFailures, Verbatim: true},
		{Heading: "Flaky tests, which judged nothing", Items: r.FlakyTests, Verbatim: true},
		{Heading: "Waivers that this pull request adds", Items: r.Loosened.Waivers, Verbatim: true},
		{Heading: "Files that this pull request marks as generated", Items: r.Loosened.Generated, Verbatim: true},
		{Heading: "Settings that this pull request changes", Items: r.Loosened.Settings, Verbatim: true},
		{Heading: "Warnings", Items: r.Warnings},
		{Heading: unmeasuredHeading, Items: unmeasuredItems(r.Unmeasured), Fails: r.UnmeasuredGates()},
	})
}

// whereTimeWent is empty for a run too short for anyone to wonder.
func whereTimeWent(t report.Timing) string {
	const worthTellingMS = 10_000
	if t.Total < worthTellingMS {
		return ""
	}
	seconds := func(ms int64) time.Duration { return (time.Duration(ms) * time.Millisecond).Round(time.Second) }
	text := fmt.Sprintf("time: %v to build, %v to run the tests unchanged, %v to try the changes", seconds(t.Prepare), seconds(t.Baseline), seconds(t.Cast))
	for _, stage := range []struct {
		ms   int64
		what string
	}{{t.Plain, "check with the project's own test command"}, {t.Witnesses, "look for calls that go wrong"}, {t.Weakened, "check the edited tests"}} {
		if seconds(stage.ms) > 0 {
			text += fmt.Sprintf(", %v to %s", seconds(stage.ms), stage.what)
		}
	}
	return text
}

// Background is the notes on what was left out, and on how the run went.
func Background(r *report.Report) []Note {
	var skipped, run []string
	alerted := unmeasuredFiles(r.Unmeasured)
	for _, s := range r.Skipped {
		if !alerted[s.File] {
			skipped = append(skipped, s.File+": "+s.Reason)
		}
	}
	if comparison := Comparison(r.Scope); comparison != "" && r.Scope.Kind == report.ScopeDiff {
		run = append(run, comparison)
	}
	for _, p := range r.Projects {
		run = append(run, fmt.Sprintf("%s project in %s%s", p.Language, folderName(p.Dir), prefixed(": ", p.Toolchain)))
	}
	for _, name := range slices.Sorted(maps.Keys(r.LackingSpells)) {
		run = append(run, fmt.Sprintf("kinds of defect that kalku cannot make in %s: %s", name, strings.Join(r.LackingSpells[name], ", ")))
	}
	var noise []string
	for _, rule := range slices.Sorted(maps.Keys(r.Noise)) {
		noise = append(noise, fmt.Sprintf("%d %s", r.Noise[rule], rule))
	}
	if len(noise) > 0 {
		run = append(run, "left out as not worth a test: "+strings.Join(noise, ", "))
	}
	if reused := slices.DeleteFunc(slices.Clone(r.Wekufe), func(w report.Wekufe) bool { return !w.Cached }); len(reused) > 0 {
		run = append(run, report.Count(len(reused), "result was", "results were")+" reused from an earlier run")
	}
	if r.SparedTests > 0 {
		run = append(run, "a saved baseline stood in for "+report.Count(r.SparedTests, "test", "tests"))
	}
	if r.SlowPath > 0 {
		run = append(run, report.Count(r.SlowPath, "change needed a build of its own", "changes needed a build of their own"))
	}
	if spent := whereTimeWent(r.Timing); spent != "" {
		run = append(run, spent)
	}
	return withItems([]Note{{Heading: "Skipped files", Items: skipped}, {Heading: "About this run", Items: run}})
}

func withItems(notes []Note) []Note {
	return slices.DeleteFunc(notes, func(n Note) bool { return len(n.Items) == 0 })
}

func folderName(dir string) string {
	if dir == "" || dir == "." {
		return "the root"
	}
	return dir
}

// prefixed puts prefix before text, unless there is no text.
func prefixed(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}
