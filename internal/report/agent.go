package report

import (
	"io"
)

// Brief is one finding with all that a coding agent needs to write the missing test.
type Brief struct {
	Type          string      `json:"type" jsonschema:"the outcome: survived, no_coverage, killed and so on"`
	ID            string      `json:"id"`
	Language      string      `json:"language"`
	File          string      `json:"file"`
	Line          int         `json:"line"`
	Col           int         `json:"col"`
	Enclosing     string      `json:"enclosing"`
	Spell         string      `json:"spell" jsonschema:"the kind of defect"`
	Original      string      `json:"original"`
	Replacement   string      `json:"replacement"`
	Diff          []string    `json:"diff,omitempty"`
	Context       []string    `json:"context,omitempty" jsonschema:"the numbered source lines around it"`
	Hint          string      `json:"hint,omitempty" jsonschema:"which test is missing"`
	Why           string      `json:"why,omitempty"`
	CoveringTests []string    `json:"covering_tests,omitempty"`
	KilledBy      string      `json:"killed_by,omitempty"`
	Accepted      string      `json:"accepted,omitempty"`
	WasKilledBy   *EditedTest `json:"was_killed_by,omitempty" jsonschema:"the test that caught it until the change deleted or loosened it"`
	// Others are the rest of the ids in a block that no test reaches.
	Others []string `json:"others,omitempty" jsonschema:"ids of further defects in the same unreached block"`
	Verify string   `json:"verify" jsonschema:"the command that tells whether a new test catches it"`
}

// Summary ends the agent format.
type Summary struct {
	Type              string              `json:"type"`
	Verdict           string              `json:"verdict"`
	Counts            map[Outcome]int     `json:"counts"`
	Score             *float64            `json:"score"`
	FailingTests      []string            `json:"failing_tests"`
	FlakyTests        []string            `json:"flaky_tests,omitempty"`
	Skipped           []Skipped           `json:"skipped,omitempty"`
	Unmeasured        []Unmeasured        `json:"unmeasured,omitempty" jsonschema:"source in scope that got no verdict, with the setting that would measure it"`
	UnmeasuredLeftOut int                 `json:"unmeasured_left_out,omitempty" jsonschema:"how many more entries the JSON report has"`
	LackingSpells     map[string][]string `json:"lacking_spells,omitempty" jsonschema:"by language, the kinds of defect that kalku cannot make in it"`
	Base              string              `json:"base,omitempty" jsonschema:"the commit that the changed lines were found against"`
	BaseRef           string              `json:"base_ref,omitempty"`
	Warnings          []string            `json:"warnings,omitempty"`
	Incomplete        []string            `json:"incomplete,omitempty"`
	Complete          bool                `json:"complete"`
	Exit              int                 `json:"exit"`
}

// WriteAgent writes one line of JSON for each finding, then one for the summary.
func WriteAgent(w io.Writer, r *Report) error {
	encoder := NewEncoder(w)
	for _, brief := range r.Briefs() {
		if err := encoder.Encode(brief); err != nil {
			return err
		}
	}
	return encoder.Encode(r.Summary())
}

// Briefs gives the open findings: survivors, blocks that no test reaches, what weakened tests let through, and whatever else fails the gate.
func (r *Report) Briefs() []Brief {
	source := r.excerpts()
	briefs := each(r.Open(Survived), source.brief)
	for _, block := range r.Uncovered() {
		first, last := block.Wekufe[0], block.Wekufe[len(block.Wekufe)-1]
		brief := source.brief(first)
		brief.Hint, brief.Context = block.Hint(), source.around(first.File, first.Span.Start.Line, last.Span.LastLine())
		brief.Others = each(block.Wekufe[1:], func(w Wekufe) string { return w.ID })
		briefs = append(briefs, brief)
	}
	for _, k := range r.Weakenings() {
		briefs = append(briefs, each(k.Wekufe, source.brief)...)
	}
	return append(briefs, each(r.OtherBlockers(), source.brief)...)
}

// OtherBlockers are the wekufe in scope that fail the gate though they neither survived nor lack coverage.
func (r *Report) OtherBlockers() []Wekufe {
	return r.filter(func(w Wekufe) bool {
		return w.Outcome != Survived && w.Outcome != NoCoverage && !w.Weakened && r.Gate.Blocks(w)
	})
}

// Brief describes one wekufe of the report.
func (r *Report) Brief(w Wekufe) Brief { return r.excerpts().brief(w) }

func (e excerpts) brief(w Wekufe) Brief {
	brief := Brief{
		Type: string(w.Outcome), ID: w.ID, Language: w.Language,
		File: w.File, Line: w.Span.Start.Line, Col: w.Span.Start.Col, Enclosing: w.Enclosing,
		Spell: w.Spell, Original: w.Original, Replacement: w.Replacement,
		Diff: w.Diff(), Context: e.around(w.File, w.Span.Start.Line, w.Span.LastLine()),
		Why: w.Why, CoveringTests: w.CoveringTests, Accepted: w.Accepted, WasKilledBy: w.WasKilledBy, Verify: "kalku cast " + w.ID,
	}
	if w.Outcome == Survived {
		brief.Hint = w.Hint
	}
	if w.KilledBy != nil {
		brief.KilledBy = *w.KilledBy
	}
	return brief
}

// Summary is the verdict and what it rests on.
func (r *Report) Summary() Summary {
	const maxUnmeasured = 100
	shown := min(len(r.Unmeasured), maxUnmeasured)
	return Summary{
		Type: "summary", Verdict: r.Headline(), Counts: r.Counts, Score: r.Score,
		FailingTests: r.FailingTests, FlakyTests: r.FlakyTests, Skipped: r.Skipped, Warnings: r.Warnings,
		Unmeasured: r.Unmeasured[:shown], UnmeasuredLeftOut: len(r.Unmeasured) - shown, LackingSpells: r.LackingSpells,
		Base: r.Scope.Base, BaseRef: r.Scope.BaseRef,
		Incomplete: r.Incomplete, Complete: r.Complete, Exit: r.Exit,
	}
}
