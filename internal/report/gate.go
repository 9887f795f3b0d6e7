package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kalku/action/internal/spell"
)

// Exit codes.
const (
	ExitPass       = 0
	ExitGated      = 1
	ExitUnmeasured = 2
)

// FailOnUnmeasured is the word in fail_on that lets unmeasured source gate.
const FailOnUnmeasured = "unmeasured"

// Proven is the word in fail_on that lets survivors with a witness gate.
const Proven = "proven"

// From minCastsToDistrust casts on, a run in which most crash or do not compile is incomplete.
const minCastsToDistrust = 5

// Failure is the report of a run that could not start.
func Failure(scope Scope, err error) *Report {
	r := &Report{Scope: scope, Errors: []string{err.Error()}}
	r.Conclude()
	return r
}

// Conclude ranks the wekufe and derives the counts, score, completeness and exit code.
// It may be called again after the report has changed.
func (r *Report) Conclude() {
	r.Version = Version
	r.Wekufe, r.FailingTests, r.Skipped = orEmpty(r.Wekufe), orEmpty(r.FailingTests), orEmpty(r.Skipped)
	r.Gate.FailOn, r.Unmeasured = orEmpty(r.Gate.FailOn), orEmpty(r.Unmeasured)
	slices.SortFunc(r.Wekufe, ByPriority)
	slices.SortStableFunc(r.Unmeasured, byFileAndLine)
	for i := range r.Unmeasured {
		r.Unmeasured[i].Lines = orEmpty(r.Unmeasured[i].Lines)
	}

	r.Counts = map[Outcome]int{}
	for _, meaning := range Outcomes {
		r.Counts[meaning.Outcome] = 0
	}
	for i := range r.Wekufe {
		w := &r.Wekufe[i]
		w.CoveringTests = orEmpty(w.CoveringTests)
		if !w.Weakened {
			r.Counts[w.Outcome]++
		}
	}
	r.foldRepeats()
	r.Score = nil
	if judged := r.Counts[Killed] + r.Counts[Survived]; judged > 0 {
		r.Score = new(float64(r.Counts[Killed]) / float64(judged))
	}

	r.Incomplete = r.whyIncomplete()
	r.Complete = len(r.Incomplete) == 0
	switch {
	case !r.Complete:
		r.Exit = ExitUnmeasured
	case r.BelowThreshold(), r.BelowRatchet(), r.UnmeasuredGates(), slices.ContainsFunc(r.Wekufe, r.Gate.Blocks):
		r.Exit = ExitGated
	default:
		r.Exit = ExitPass
	}
}

// Blocks reports whether a wekufe by itself fails the gate.
func (g Gate) Blocks(w Wekufe) bool {
	switch {
	case w.Accepted != "":
		return false
	case w.Weakened:
		return slices.Contains(g.FailOn, Weakened)
	case w.Outcome == Survived && w.Witness != nil && slices.Contains(g.FailOn, Proven):
		return true
	case w.Outcome == Survived && g.Threshold != nil:
		return false
	}
	return slices.Contains(g.FailOn, string(w.Outcome))
}

// BelowThreshold reports whether the score fails the threshold. A shard's score is only a part, and never does.
func (r *Report) BelowThreshold() bool {
	return r.Gate.Threshold != nil && r.Score != nil && r.Scope.Shard.Count <= 1 && *r.Score < *r.Gate.Threshold
}

// BelowRatchet reports whether a whole run scores below the recorded score.
// No score counts as 0: the tests catch nothing, as when they have all been deleted.
func (r *Report) BelowRatchet() bool {
	return r.Gate.Ratchet != nil && r.Scope.Kind == ScopeAll && r.Scope.Shard.Count <= 1 && *cmp.Or(r.Score, new(0.0)) < *r.Gate.Ratchet
}

// UnmeasuredGates reports whether unmeasured source fails the gate.
func (r *Report) UnmeasuredGates() bool {
	return len(r.Unmeasured) > 0 && slices.Contains(r.Gate.FailOn, FailOnUnmeasured)
}

func (r *Report) whyIncomplete() []string {
	reasons := slices.Clone(r.Errors)
	if n := len(r.FailingTests); n > 0 {
		reasons = append(reasons, fmt.Sprintf("%s with no change made; fix or skip, or list under run.known_failures, then run again", Count(n, "test fails", "tests fail")))
	}
	if reason := r.lackOfSoundTests(); reason != "" {
		reasons = append(reasons, reason)
	}
	if n := r.Counts[Error]; n > 0 {
		reasons = append(reasons, fmt.Sprintf("kalku failed to try %s", Count(n, "change", "changes")))
	}
	if n := r.Counts[NotRun]; n > 0 && !r.Gate.AllowPartial {
		reason := Count(n, "change was", "changes were") + " not tried"
		// After an error or a signal, a higher limit would not have helped.
		if len(r.Errors) == 0 {
			reason += "; raise --limit or --budget, or pass --allow-partial"
		}
		reasons = append(reasons, reason)
	}
	if broken, casts := r.Counts[Crashed]+r.Counts[CompileError], r.Casts(); casts >= minCastsToDistrust && 2*broken > casts {
		reasons = append(reasons, fmt.Sprintf("%d of the %d changes tried crashed or did not compile", broken, casts))
	}
	return reasons
}

// lackOfSoundTests names the tests that left wekufe without a verdict, if any did.
func (r *Report) lackOfSoundTests() string {
	const maxNamed = 5
	var tests []string
	unjudged := r.filter(func(w Wekufe) bool { return len(w.UnsoundTests) > 0 && w.Accepted == "" && !w.Weakened })
	for _, w := range unjudged {
		tests = append(tests, w.UnsoundTests...)
	}
	if tests = slices.Compact(slices.Sorted(slices.Values(tests))); len(tests) == 0 {
		return ""
	} else if len(tests) > maxNamed {
		tests = append(tests[:maxNamed], fmt.Sprintf("%d more", len(tests)-maxNamed))
	}
	return fmt.Sprintf("%s no verdict, because the only tests for that code do not give the same result each time: %s",
		Count(len(unjudged), "change has", "changes have"), strings.Join(tests, ", "))
}

// Casts is the number of wekufe that were tried, whatever came of it.
func (r *Report) Casts() int {
	return r.InScope() - r.Counts[NoCoverage] - r.Counts[Equivalent] - r.Counts[NotRun]
}

// InScope is the number of wekufe in scope.
func (r *Report) InScope() (total int) {
	for _, count := range r.Counts {
		total += count
	}
	return total
}

// Count writes a number with the words that suit it.
func Count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}

// ByPriority puts first the wekufe that say most about the tests: by outcome, then by what a search showed, by spell and by place.
func ByPriority(a, b Wekufe) int {
	return cmp.Or(
		cmp.Compare(outcomeRank(a.Outcome), outcomeRank(b.Outcome)),
		cmp.Compare(a.doubt(), b.doubt()),
		cmp.Compare(spell.Rank(a.Spell), spell.Rank(b.Spell)),
		cmp.Compare(a.File, b.File),
		cmp.Compare(a.Span.Start.Byte, b.Span.Start.Byte),
		cmp.Compare(a.ID, b.ID),
	)
}

// doubt is least for a wekufe with a witness, and most where a search found none.
func (w *Wekufe) doubt() int {
	switch {
	case w.Witness != nil:
		return 0
	case !w.Searched:
		return 1
	}
	return 2
}

func byFileAndLine(a, b Unmeasured) int {
	first := func(u Unmeasured) int {
		if len(u.Lines) == 0 {
			return 0
		}
		return u.Lines[0][0]
	}
	return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(first(a), first(b)))
}

// orEmpty keeps a list from becoming null in JSON.
func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}
