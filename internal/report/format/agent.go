package format

import (
	"io"

	"github.com/kalku/action/internal/report"
)

// Brief is one finding with all that a coding agent needs to write the missing test.
type Brief struct {
	Type          string              `json:"type" jsonschema:"the outcome: survived, no_coverage, killed and so on"`
	ID            string              `json:"id"`
	Witness       *report.Witness     `json:"witness,omitempty" jsonschema:"a call whose outcome the change alters"`
	OfferedTest   *report.OfferedTest `json:"offered_test,omitempty" jsonschema:"a new test file that passes now and fails with the change"`
	Language      string              `json:"language"`
	File          string              `json:"file"`
	Line          int                 `json:"line"`
	Col           int                 `json:"col"`
	Enclosing     string              `json:"enclosing"`
	Spell         string              `json:"spell" jsonschema:"the kind of defect"`
	Original      string              `json:"original"`
	Replacement   string              `json:"replacement"`
	Diff          []string            `json:"diff,omitempty"`
	Context       []string            `json:"context,omitempty" jsonschema:"the numbered source lines around it"`
	Hint          string              `json:"hint,omitempty" jsonschema:"which test is missing"`
	Why           string              `json:"why,omitempty"`
	CoveringTests []string            `json:"covering_tests,omitempty"`
	KilledBy      string              `json:"killed_by,omitempty"`
	Accepted      string              `json:"accepted,omitempty"`
	WasKilledBy   *report.EditedTest  `json:"was_killed_by,omitempty" jsonschema:"the test that caught it until the change deleted or loosened it"`
	// Others are the rest of the ids in a block that no test reaches, or those of a survivor's repeats.
	Others []string `json:"others,omitempty" jsonschema:"ids of further defects in the same unreached block, or that one test would catch with this one"`
	Verify string   `json:"verify" jsonschema:"the command that tells whether a new test catches it"`
}

// Summary ends the agent format.
type Summary struct {
	Type              string                 `json:"type"`
	Verdict           string                 `json:"verdict"`
	Counts            map[report.Outcome]int `json:"counts"`
	Score             *float64               `json:"score"`
	FailingTests      []string               `json:"failing_tests"`
	FlakyTests        []string               `json:"flaky_tests,omitempty"`
	KnownFailures     []string               `json:"known_failures,omitempty"`
	Skipped           []report.Skipped       `json:"skipped,omitempty"`
	Unmeasured        []report.Unmeasured    `json:"unmeasured,omitempty" jsonschema:"source in scope that got no verdict, with the setting that would measure it"`
	UnmeasuredLeftOut int                    `json:"unmeasured_left_out,omitempty" jsonschema:"how many more entries the JSON report has"`
	LackingSpells     map[string][]string    `json:"lacking_spells,omitempty" jsonschema:"by language, the kinds of defect that kalku cannot make in it"`
	Base              string                 `json:"base,omitempty" jsonschema:"the commit that the changed lines were found against"`
	BaseRef           string                 `json:"base_ref,omitempty"`
	Warnings          []string               `json:"warnings,omitempty"`
	Incomplete        []string               `json:"incomplete,omitempty"`
	Complete          bool                   `json:"complete"`
	Exit              int                    `json:"exit"`
}

// WriteAgent writes one line of JSON for each finding, then one for the summary.
func WriteAgent(w io.Writer, r *report.Report) error {
	encoder := NewEncoder(w)
	for _, brief := range Briefs(r) {
		if err := encoder.Encode(brief); err != nil {
			return err
		}
	}
	return encoder.Encode(SummaryOf(r))
}

// Briefs gives the open findings: survivors, blocks that no test reaches, what weakened tests let through, and whatever else fails the gate.
func Briefs(r *report.Report) []Brief {
	source := excerptsOf(r)
	briefs := each(r.Open(report.Survived), source.brief)
	for _, block := range r.Uncovered() {
		first, last := block.Wekufe[0], block.Wekufe[len(block.Wekufe)-1]
		brief := source.brief(first)
		brief.Hint, brief.Context = UncoveredHint(block), source.around(first.File, first.Span.Start.Line, last.Span.LastLine())
		brief.Others = each(block.Wekufe[1:], func(w report.Wekufe) string { return w.ID })
		briefs = append(briefs, brief)
	}
	for _, k := range r.Weakenings() {
		briefs = append(briefs, each(k.Wekufe, source.brief)...)
	}
	return append(briefs, each(r.OtherBlockers(), source.brief)...)
}

// BriefOf describes one wekufe of the report.
func BriefOf(r *report.Report, w report.Wekufe) Brief { return excerptsOf(r).brief(w) }

// SummaryOf is the verdict and what it rests on.
func SummaryOf(r *report.Report) Summary {
	const maxUnmeasured = 100
	shown := min(len(r.Unmeasured), maxUnmeasured)
	return Summary{
		Type: "summary", Verdict: Headline(r), Counts: r.Counts, Score: r.Score,
		FailingTests: r.FailingTests, FlakyTests: r.FlakyTests, KnownFailures: r.KnownFailures, Skipped: r.Skipped, Warnings: r.Warnings,
		Unmeasured: r.Unmeasured[:shown], UnmeasuredLeftOut: len(r.Unmeasured) - shown, LackingSpells: r.LackingSpells,
		Base: r.Scope.Base, BaseRef: r.Scope.BaseRef,
		Incomplete: r.Incomplete, Complete: r.Complete, Exit: r.Exit,
	}
}
