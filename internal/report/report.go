// Package report holds the result of a run, its score and its gate. Package format presents it.
package report

// Version is the version of the JSON format. Fields are only ever added.
const Version = 1

// Report is the result of a run. It holds all that the formats show, so a saved one needs no checkout.
type Report struct {
	Version int      `json:"version"`
	Scope   Scope    `json:"scope"`
	Wekufe  []Wekufe `json:"wekufe"`
	// FailingTests failed twice with no wekufe; FlakyTests failed and passed. Neither judges anything.
	FailingTests []string  `json:"failing_tests"`
	FlakyTests   []string  `json:"flaky_tests,omitempty"`
	Skipped      []Skipped `json:"skipped"`
	// KnownFailures are the failing tests that run.known_failures allows. They are not in FailingTests.
	KnownFailures []string `json:"known_failures,omitempty"`
	// Unmeasured is the source in scope that got no verdict, and that no rule left out.
	Unmeasured []Unmeasured `json:"unmeasured"`
	// LackingSpells gives, by language, the spells that were asked for and that its worker does not offer.
	LackingSpells map[string][]string `json:"lacking_spells,omitempty"`
	// Noise counts the sites in scope that each noise rule left out.
	Noise map[string]int `json:"noise,omitempty"`
	// SlowPath counts the wekufe that needed a compile or load of their own.
	SlowPath int `json:"slow_path"`
	// SparedTests counts the tests that a saved baseline showed to have nothing to do with the change.
	SparedTests int       `json:"spared_tests,omitempty"`
	Projects    []Project `json:"projects,omitempty"`
	// Warm says that the workers of an earlier run served this one.
	Warm bool `json:"warm,omitempty"`
	// Loosened lists the waivers and settings that the pull request itself adds, so that reviewers see them.
	Loosened Loosened `json:"loosened,omitzero"`
	Warnings []string `json:"warnings,omitempty"`
	// Empty says why there was nothing to mutate.
	Empty string `json:"empty,omitempty"`
	// Errors are the failures that ended a project's run, or the whole run, early.
	Errors []string `json:"errors,omitempty"`
	Gate   Gate     `json:"gate"`
	Timing Timing   `json:"timing_ms"`
	// Sources holds the text of each file that has a wekufe, for the formats that show whole files.
	Sources map[string]string `json:"sources,omitempty"`

	// Conclude derives the rest.

	Counts map[Outcome]int `json:"counts"`
	Score  *float64        `json:"score"`
	// Incomplete gives every reason why Complete is false, Errors among them.
	Incomplete []string `json:"incomplete,omitempty"`
	Complete   bool     `json:"complete"`
	Exit       int      `json:"exit"`
}

// Scope kinds.
const (
	ScopeDiff  = "diff"
	ScopeAll   = "all"
	ScopePaths = "paths"
)

// Scope says what was asked for. Base and Head are commits, where there are any.
type Scope struct {
	Kind  string   `json:"kind"`
	Base  string   `json:"base,omitempty"`
	Head  string   `json:"head,omitempty"`
	Paths []string `json:"paths,omitempty"`
	Shard Shard    `json:"shard,omitzero"`
	// BaseRef is the branch or other name that Base was found from.
	BaseRef string `json:"base_ref,omitempty"`
	// Plan, in a shard's report, is a digest of the wekufe of all the shards.
	Plan string `json:"plan,omitempty"`
}

// Shard is part Index, from 1, of Count parts of a run. The zero value is the whole.
type Shard struct {
	Index int `json:"index"`
	Count int `json:"count"`
}

// Wekufe is the program with one spell cast at one site, and what became of it.
type Wekufe struct {
	ID          string `json:"id"`
	Language    string `json:"language"`
	File        string `json:"file"`
	Enclosing   string `json:"enclosing"`
	Ordinal     int    `json:"ordinal"`
	Fingerprint string `json:"fingerprint"`
	Spell       string `json:"spell"`
	Original    string `json:"original"`
	Replacement string `json:"replacement"`
	Edits       []Edit `json:"edits,omitempty"`
	Span        Span   `json:"span"`
	// HeadSpan is the place in the pull request's head, when a merge commit was cast.
	HeadSpan *Span `json:"head_span,omitempty"`
	// HeadFile is the file's name there, when the base has renamed it.
	HeadFile string `json:"head_file,omitempty"`
	// Before is the text from the start of the span's first line up to the span, and After
	// from its end to the end of its last line, without the line ending.
	Before  string  `json:"before"`
	After   string  `json:"after"`
	Outcome Outcome `json:"outcome"`
	// Hint is Markdown: plain words, with source text only inside code spans. Why is plain text.
	Hint string `json:"hint"`
	Why  string `json:"why"`
	// CoveringTests names the first few of the CoveringCount tests that reach it.
	CoveringTests []string `json:"covering_tests"`
	CoveringCount int      `json:"covering_count"`
	KilledBy      *string  `json:"killed_by"`
	Cached        bool     `json:"cached"`
	// UnsoundTests is set when it has no verdict because these tests, which reach it, cannot be trusted.
	UnsoundTests []string `json:"unsound_tests,omitempty"`
	// Accepted is the reason given in .kalku/accepted, or in a comment.
	Accepted string `json:"accepted,omitempty"`
	// Waiver is its line for either waiver file, up to where the reason goes.
	Waiver string `json:"waiver"`
	// Weakened marks one outside the changed lines that WasKilledBy killed on the base. It is in no count or score.
	Weakened    bool        `json:"weakened,omitempty"`
	WasKilledBy *EditedTest `json:"was_killed_by,omitempty"`
	// Foreign is set when another framework made the change and judged it.
	Foreign *Foreign `json:"foreign,omitempty"`
	// Searched says that calls were compared with and without it. Witness is one whose outcome differs.
	Searched bool     `json:"searched,omitempty"`
	Witness  *Witness `json:"witness,omitempty"`
	// OfferedTest has passed without it, and failed with it.
	OfferedTest *OfferedTest `json:"offered_test,omitempty"`
	// SameAs is the id of the wekufe that it repeats: the same program, or one that the same test would kill.
	SameAs string `json:"same_as,omitempty"`

	// repeats are the open survivors that are shown under this one, and folded marks those. Conclude sets both.
	repeats []Wekufe
	folded  bool
}

// Witness is a call as source text, with what it gives without the wekufe and with it.
// From is tests or varied, and Test made the call or lent its arguments.
type Witness struct {
	Call     string `json:"call"`
	Original string `json:"original"`
	Changed  string `json:"changed"`
	From     string `json:"from"`
	Test     string `json:"test"`
}

// OfferedTest is a whole new test file, with one test of this name.
type OfferedTest struct {
	File string `json:"file"`
	Name string `json:"name"`
	Text string `json:"text"`
}

// EditedTest is a test of the base, and where reviewers see its edit. Line is 0 when its file was deleted.
type EditedTest struct {
	Test string `json:"test"`
	File string `json:"file"`
	Line int    `json:"line"`
}

// Foreign keeps another framework's own words for a change and for what became of it.
type Foreign struct {
	Tool     string `json:"tool"`
	Operator string `json:"operator"`
	Status   string `json:"status"`
}

// Span is a range of a file; End is exclusive.
type Span struct {
	Start Position `json:"start"`
	End   Position `json:"end"`
}

// Position counts lines and characters from 1, and bytes of the stored file from 0.
type Position struct {
	Line int `json:"line"`
	Col  int `json:"col"`
	Byte int `json:"byte"`
}

// Edit replaces the bytes from Start to End with Text.
type Edit struct {
	Start int    `json:"start"`
	End   int    `json:"end"`
	Text  string `json:"text"`
}

// Reasons for skipping a file that kalku itself gives or looks for.
const (
	SkipGenerated = "generated"
	SkipUnclaimed = "no project claims it"
	SkipExcluded  = "excluded by run.exclude"
)

// Skipped is a file in scope that was not mutated, in whole or in part.
type Skipped struct {
	File   string `json:"file"`
	Reason string `json:"reason"`
}

// Unmeasured is source in scope that kalku could not try. Lines holds ranges of first and last line.
// Fix names the setting that would measure it, if there is one.
type Unmeasured struct {
	File   string   `json:"file"`
	Lines  [][2]int `json:"lines"`
	Reason string   `json:"reason"`
	Fix    string   `json:"fix"`
}

// Project is one project that was measured, and the toolchain its worker took.
type Project struct {
	Language  string `json:"language"`
	Dir       string `json:"dir"`
	Toolchain string `json:"toolchain"`
}

// Loosened is what a pull request adds that could loosen its own gate.
type Loosened struct {
	Waivers   []string `json:"waivers,omitempty"`
	Generated []string `json:"generated,omitempty"`
	Settings  []string `json:"settings,omitempty"`
}

// Gate is the rule that turns outcomes into an exit code.
type Gate struct {
	FailOn       []string `json:"fail_on"`
	Threshold    *float64 `json:"threshold,omitempty"`
	AllowPartial bool     `json:"allow_partial,omitempty"`
	// Ratchet is the recorded score that a whole run may not fall below.
	Ratchet *float64 `json:"ratchet,omitempty"`
}

// Timing is wall-clock milliseconds.
type Timing struct {
	Total    int64 `json:"total"`
	Prepare  int64 `json:"prepare"`
	Baseline int64 `json:"baseline"`
	Cast     int64 `json:"cast"`
	// Plain is for the runs of the project's own test command after casting, and Witnesses for the search for those.
	Plain     int64 `json:"plain,omitempty"`
	Witnesses int64 `json:"witnesses,omitempty"`
	Weakened  int64 `json:"weakened,omitempty"`
	// Workers is their time in casting, summed, by the outcome of each try or else under "slow_path".
	Workers map[string]int64 `json:"workers,omitempty"`
}

// Stages is the time of all stages but the check for weakened tests.
func (t Timing) Stages() int64 { return t.Prepare + t.Baseline + t.Cast + t.Plain + t.Witnesses }

// Place is where reviewers see the wekufe: in the pull request's head, if that differs.
func (w *Wekufe) Place() Span {
	if w.HeadSpan != nil {
		return *w.HeadSpan
	}
	return w.Span
}

// PlaceFile is the file that Place is in.
func (w *Wekufe) PlaceFile() string {
	if w.HeadFile != "" {
		return w.HeadFile
	}
	return w.File
}
