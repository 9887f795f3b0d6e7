package annotate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/report/format"
	"github.com/kalku/action/internal/spell"
	"github.com/kalku/action/internal/waiver"
)

// maxShown is how many of a thread's wekufe are spelled out, of each kind.
const maxShown = 5

// installURL is for a reviewer who has no kalku command yet.
const installURL = "https://github.com/kalku/action/blob/main/docs/install.md"

// threadWriter words threads from one report.
type threadWriter struct {
	part     string
	commands bool
	// complete says that a wekufe missing from the report is really gone.
	complete   bool
	unmeasured []report.Unmeasured
	byID       map[string]*report.Wekufe
}

func newThreadWriter(review Review, r *report.Report) threadWriter {
	w := threadWriter{part: review.part(r), commands: review.Commands, complete: r.Complete, unmeasured: r.Unmeasured, byID: map[string]*report.Wekufe{}}
	for i := range r.Wekufe {
		w.byID[r.Wekufe[i].ID] = &r.Wekufe[i]
	}
	return w
}

// knows reports whether the run settled each of these wekufe: it has a verdict, or it is gone.
// A thread is never closed for want of a measurement.
func (tw threadWriter) knows(ids []string) bool {
	for _, id := range ids {
		w := tw.byID[id]
		if w == nil && !tw.complete {
			return false
		}
		if w != nil && (w.Outcome == report.NotRun || w.Outcome == report.Error || w.Outcome == report.Nondeterministic) {
			return false
		}
	}
	return true
}

// isUnmeasured reports whether a thread is on a line that the run could not measure, so that its wekufe only seem gone.
func (tw threadWriter) isUnmeasured(t *thread) bool {
	holdsLine := func(lines [2]int) bool { return lines[0] <= t.comment.Line && t.comment.Line <= lines[1] }
	return slices.ContainsFunc(tw.unmeasured, func(u report.Unmeasured) bool {
		return u.File == t.comment.Path && slices.ContainsFunc(u.Lines, holdsLine)
	})
}

// write returns the first comment of a thread about these wekufe.
func (tw threadWriter) write(ids []string) (body string, resolved bool) {
	state := threadMark{Part: tw.part}
	var survivors, uncovered, weakened []report.Wekufe
	var dealtWith []string
	for _, id := range ids {
		e := entry{ID: id}
		switch w := tw.byID[id]; {
		case w == nil || !isOpen(w):
			dealtWith = append(dealtWith, "- "+resolution(w)+"\n")
		case w.WasKilledBy != nil:
			e.Waiver, weakened = w.Waiver, append(weakened, *w)
		case w.Outcome == report.Survived:
			e.Waiver, survivors = w.Waiver, append(survivors, *w)
		default:
			e.Waiver, uncovered = w.Waiver, append(uncovered, *w)
		}
		state.Entries = append(state.Entries, e)
	}

	var parts []string
	if len(survivors) > 0 {
		parts = append(parts, survivorsText(survivors))
	}
	if tw.commands {
		state.Tests = shownTests(survivors)
	}
	if len(state.Tests) > 0 {
		parts = append(parts, "Reply `/kalku add-test` to have kalku commit "+report.Count(len(state.Tests), "test", "tests")+" from this thread.\n")
	}
	if len(uncovered) > 0 {
		parts = append(parts, format.MarkdownUncovered(report.Block{Wekufe: uncovered}))
	}
	for _, k := range report.WeakeningsOf(weakened) {
		parts = append(parts, format.MarkdownWeakening(k))
	}
	if len(dealtWith) > 0 {
		parts = append(parts, "**Dealt with**\n\n"+strings.Join(dealtWith[:min(len(dealtWith), maxShown)], "")+more(len(dealtWith)))
	}
	if !state.resolved() {
		parts = append(parts, "<sub>"+tw.howToWaive()+"</sub>")
	}
	return mark("thread", state) + strings.TrimSpace(strings.Join(parts, "\n")), state.resolved()
}

func survivorsText(survivors []report.Wekufe) string {
	survivors = withoutRepeats(survivors)
	text := "**No test fails when this line is broken like this.**\n"
	if len(survivors) > 1 {
		text = "**No test fails when this line is broken in any of these ways.**\n"
	}
	for _, w := range survivors[:min(len(survivors), maxShown)] {
		text += "\n" + format.MarkdownFinding(withoutVerdict(w)) + "\nOnce you have a test, check it with " + link(format.MarkdownCode("kalku cast "+w.ID), installURL) + ".\n"
	}
	return text + more(len(survivors))
}

// shownTests returns the offered tests that survivorsText shows, as many as the comment has room to hold a second time.
func shownTests(survivors []report.Wekufe) (tests []report.OfferedTest) {
	room := maxBodyBytes / 6
	survivors = withoutRepeats(survivors)
	for _, w := range survivors[:min(len(survivors), maxShown)] {
		if w.OfferedTest != nil && len(w.OfferedTest.Text) <= room {
			tests, room = append(tests, *w.OfferedTest), room-len(w.OfferedTest.Text)
		}
	}
	return tests
}

// withoutVerdict takes "the tests pass" out of a hint and a why, since the thread's first line has said it.
func withoutVerdict(w report.Wekufe) report.Wekufe {
	if w.Hint = spell.Advice(w.Hint); strings.HasSuffix(w.Why, " with the change.") {
		w.Why = ""
	}
	return w
}

// withoutRepeats leaves out the survivors that another of them names.
func withoutRepeats(survivors []report.Wekufe) []report.Wekufe {
	named := map[string]bool{}
	for _, w := range survivors {
		for _, repeat := range w.Repeats() {
			named[repeat.ID] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(survivors), func(w report.Wekufe) bool { return named[w.ID] })
}

func more(all int) string {
	if all <= maxShown {
		return ""
	}
	return fmt.Sprintf("\nAnd %d more.\n", all-maxShown)
}

// resolution says what became of a wekufe that is no longer a finding; nil is one that is gone.
func resolution(w *report.Wekufe) string {
	switch {
	case w == nil:
		return "The code or test in question was rewritten, or is no longer part of this pull request."
	case w.Accepted != "":
		return format.Change(*w) + ": accepted. " + format.MarkdownText(w.Accepted)
	case w.Outcome == report.Killed && w.KilledBy != nil:
		return format.Change(*w) + ": now caught by " + format.MarkdownCode(*w.KilledBy) + "."
	case w.Outcome == report.Equivalent:
		return format.Change(*w) + ": equivalent, so no test could tell the difference."
	default:
		return format.Change(*w) + ": no longer passes the tests, though no test names it (" + format.MarkdownText(string(w.Outcome)) + ")."
	}
}

func (tw threadWriter) howToWaive() string {
	if tw.commands {
		return "If no test could tell the difference, reply `/kalku equivalent <reason>`; to live with the gap, `/kalku accept <reason>`. " +
			"Either waives all that is open in this thread."
	}
	return fmt.Sprintf("If no test could tell the difference, add the waiver line with a reason to `%s`; to live with the gap, to `%s`.",
		waiver.EquivalentFile, waiver.AcceptedFile)
}
