// Package protocol defines the messages between kalku and its workers.
// docs/protocol.md is the contract; these types mirror it.
package protocol

import "encoding/json"

// Version is the protocol version that hello and ready must agree on.
const Version = 1

// Message types. A reply that shares its request's name is listed once.
const (
	TypeHello     = "hello"
	TypeReady     = "ready"
	TypePrepare   = "prepare"
	TypePrepared  = "prepared"
	TypeUpdate    = "update"
	TypeSites     = "sites"
	TypeBuild     = "build"
	TypeBuilt     = "built"
	TypeBaseline  = "baseline"
	TypeSuite     = "suite"
	TypeTest      = "test"
	TypeAdopt     = "adopt"
	TypeCast      = "cast"
	TypePlain     = "plain"
	TypeWitness   = "witness"
	TypeRunning   = "running"
	TypeCompiling = "compiling"
	TypeAbort     = "abort"
	TypeReset     = "reset"
	TypeReload    = "reload"
	TypeShutdown  = "shutdown"
	TypeProgress  = "progress"
	TypeError     = "error"
)

// CanSkip is the capability of running part of the baseline.
const CanSkip = "skip"

// CanTogether is the capability of casting several wekufe at once, up to MaxTogether.
const (
	CanTogether = "together"
	MaxTogether = 16
)

// Hello tells a worker who and where it is.
type Hello struct {
	Version       int            `json:"version"`
	Worker        int            `json:"worker"`
	Lead          bool           `json:"lead"`
	Tree          string         `json:"tree"`
	Scratch       string         `json:"scratch"`
	Shared        string         `json:"shared"`
	Cache         string         `json:"cache"`
	Origin        string         `json:"origin"`
	Project       string         `json:"project"`
	Manifests     []string       `json:"manifests,omitempty"`
	Settings      map[string]any `json:"settings,omitempty"`
	SetupRan      bool           `json:"setup_ran"`
	Install       bool           `json:"install"`
	MemoryLimitMB int            `json:"memory_limit_mb"`
}

// Ready answers Hello. Capabilities are the optional requests the worker takes.
type Ready struct {
	Version      int      `json:"version"`
	Language     string   `json:"language"`
	Capabilities []string `json:"capabilities,omitempty"`
	// Spells are those that it offers. A worker that names none is taken to offer all.
	Spells []string `json:"spells,omitempty"`
}

// Prepare names the files in scope.
type Prepare struct {
	Files []string `json:"files"`
}

// Update takes the place of Prepare when a worker stays for another run. Before is a folder with the edited files as they were.
type Update struct {
	Prepare
	Edited []string `json:"edited,omitempty"`
	Before string   `json:"before,omitempty"`
}

// Prepared answers Prepare and Update. While the paths in Outside hold the same, so does Fingerprint.
type Prepared struct {
	Toolchain   string   `json:"toolchain"`
	Fingerprint string   `json:"fingerprint,omitempty"`
	Outside     []string `json:"outside,omitempty"`
	// OutsideTrees are folders whose whole content counts, where those in Outside count by their names alone.
	OutsideTrees []string `json:"outside_trees,omitempty"`
	// Uncacheable says why no verdict may be saved or reused.
	Uncacheable string `json:"uncacheable,omitempty"`
}

// FindSites asks for the sites of some spells in some files.
type FindSites struct {
	Files  []string `json:"files"`
	Spells []string `json:"spells"`
}

// Sites answers FindSites.
type Sites struct {
	Sites   []Site    `json:"sites"`
	Skipped []Skipped `json:"skipped,omitempty"`
	Units   []Unit    `json:"units,omitempty"`
}

// Unit is text that matters only to the tests that enter it, such as a function's body.
type Unit struct {
	File  string `json:"file"`
	Name  string `json:"name"`
	Start int    `json:"start"`
	End   int    `json:"end"`
	// Shape is what can be seen of it without entering it.
	Shape string `json:"shape,omitempty"`
}

// Site is one place where one spell can be cast.
type Site struct {
	Key         int      `json:"key,omitempty"`
	File        string   `json:"file"`
	Start       int      `json:"start"`
	End         int      `json:"end"`
	Replacement string   `json:"replacement"`
	Edits       []Edit   `json:"edits,omitempty"`
	Spell       string   `json:"spell"`
	Enclosing   string   `json:"enclosing"`
	Statement   [2]int   `json:"statement"`
	Noise       string   `json:"noise,omitempty"`
	Calls       []string `json:"calls,omitempty"`
	Operator    []string `json:"operator,omitempty"`
	Anchor      int      `json:"anchor,omitempty"`
	// Declaration is the bytes of what Enclosing names. SameAs is those of a compare site that makes the same program.
	Declaration [2]int `json:"declaration,omitzero"`
	SameAs      [2]int `json:"same_as,omitzero"`
	// Reserved marks a site in skipped code. It is never cast, and only keeps the ids of the others the same.
	Reserved bool            `json:"reserved,omitempty"`
	Data     json.RawMessage `json:"data,omitempty"`
}

// Skipped is a file, or with End set a part of one, that has no sites for a reason users should see.
type Skipped struct {
	File   string `json:"file"`
	Reason string `json:"reason"`
	Start  int    `json:"start,omitempty"`
	End    int    `json:"end,omitempty"`
	// Detail says which feature, tag or macro it is, and Fix which setting would measure it.
	Detail string `json:"detail,omitempty"`
	Fix    string `json:"fix,omitempty"`
}

// The reasons for skipping that are a rule of kalku's, and so leave nothing unmeasured.
const (
	SkipGenerated = "generated"
	SkipVendored  = "vendored"
)

// SkipNotBuilt is the reason for source that a build tag, feature or platform leaves out.
const SkipNotBuilt = "not built here"

// Build lists the sites that may be cast.
type Build struct {
	Sites []Site `json:"sites"`
	Units []Unit `json:"units,omitempty"`
	// Collect says that no baseline follows, so the build should fail where collecting the tests would.
	Collect bool `json:"collect,omitempty"`
}

// Suite is a set of tests that share a process.
type Suite struct {
	ID         string  `json:"id"`
	OverheadMS float64 `json:"overhead_ms"`
	Reached    []int   `json:"reached,omitempty"`
	Inert      []int   `json:"inert,omitempty"`
	Entered    []int   `json:"entered,omitempty"`
	// RunsToEnd says that the framework cannot stop at the first failure, and Whole that the tests only run all together.
	RunsToEnd bool `json:"runs_to_end,omitempty"`
	Whole     bool `json:"whole,omitempty"`
	// FixturesMS is the cost of the fixtures that its tests share.
	FixturesMS float64 `json:"fixtures_ms,omitempty"`
	// RebuildMS is the cost of compiling it again for a wekufe that it reaches at start-up.
	RebuildMS float64 `json:"rebuild_ms,omitempty"`
	// Steps is the loop guard's count outside any test.
	Steps uint64          `json:"steps,omitempty"`
	Data  json.RawMessage `json:"data,omitempty"`
}

// Test is one test's run in the baseline. Of the sites it Reached, the wekufe of those in Inert
// would have given the original's result every time, and of those in Changed another at least once.
type Test struct {
	ID        string  `json:"id"`
	Name      string  `json:"name,omitempty"`
	Suite     string  `json:"suite"`
	Status    Status  `json:"status"`
	Message   string  `json:"message,omitempty"`
	MS        float64 `json:"ms"`
	Reached   []int   `json:"reached,omitempty"`
	Inert     []int   `json:"inert,omitempty"`
	Changed   []int   `json:"changed,omitempty"`
	Entered   []int   `json:"entered,omitempty"`
	Hermetic  bool    `json:"hermetic,omitempty"`
	Stateless bool    `json:"stateless,omitempty"`
	Stateful  bool    `json:"stateful,omitempty"`
	// Traced is as in Baseline, for this test alone.
	Traced bool `json:"traced,omitempty"`
	// Sees and Leaves name the kinds of state that it may read from earlier tests, and that it leaves for later ones.
	// A nil Sees is every kind, unless the test is Stateless.
	Sees   []string `json:"sees,omitzero"`
	Leaves []string `json:"leaves,omitempty"`
	// Sources are the test files, or folders of them, whose edit can change it. Nil is all.
	Sources []string `json:"sources,omitempty"`
	// Steps is the loop guard's count.
	Steps uint64          `json:"steps,omitempty"`
	Data  json.RawMessage `json:"data,omitempty"`
}

// RunBaseline asks for a Baseline without the tests in Skip.
type RunBaseline struct {
	Skip []string `json:"skip,omitempty"`
}

// Baseline is one run of the tests with no wekufe. On the wire its suites and tests come first, each as a message.
type Baseline struct {
	Suites []Suite `json:"-"`
	Tests  []Test  `json:"-"`
	// Uncacheable is as in Prepared, for what only the tests reveal.
	Uncacheable string `json:"uncacheable,omitempty"`
	// Traced says that no test could have run the project's code where the worker would not see it.
	Traced bool `json:"traced,omitempty"`
}

// Status is how a test or a cast ended.
type Status string

// Statuses. A test in the baseline has one of the first three.
const (
	Passed       Status = "passed"
	Failed       Status = "failed"
	TestSkipped  Status = "skipped"
	Looped       Status = "looped"
	Aborted      Status = "aborted"
	Crashed      Status = "crashed"
	CompileError Status = "compile_error"
	Equivalent   Status = "equivalent"
)

// Cast asks for tests to be run against a wekufe, or as a control without it.
type Cast struct {
	Site    Site      `json:"site"`
	Tests   []string  `json:"tests"`
	InOrder bool      `json:"in_order"`
	Control bool      `json:"control"`
	Loop    LoopLimit `json:"loop,omitzero"`
	// Others are further sites whose wekufe are on at the same time. Count asks for the reply's Runs.
	Others []Site `json:"others,omitempty"`
	Count  bool   `json:"count,omitempty"`
}

// LoopLimit ends a cast as Looped once the loop guard has counted Steps and the tests have run for MS. Zero is no limit.
type LoopLimit struct {
	Steps uint64  `json:"steps"`
	MS    float64 `json:"ms"`
}

// Running says that a cast's tests start. Grown means that the worker's idle memory has grown since it was weighed.
type Running struct {
	Grown bool `json:"grown,omitempty"`
}

// Result answers Cast.
type Result struct {
	Status      Status   `json:"status"`
	Test        string   `json:"test,omitempty"`
	Ran         []string `json:"ran,omitempty"`
	Message     string   `json:"message,omitempty"`
	Entered     []int    `json:"entered,omitempty"`
	Loaded      bool     `json:"loaded,omitempty"`
	Missed      bool     `json:"missed,omitempty"`
	Settled     bool     `json:"settled,omitempty"`
	Hermetic    bool     `json:"hermetic,omitempty"`
	Why         string   `json:"why,omitempty"`
	SlowPath    bool     `json:"slow_path,omitempty"`
	OutOfMemory bool     `json:"out_of_memory,omitempty"`
	Tainted     bool     `json:"tainted,omitempty"`
	// Subtest, with Failed, is the full name of the part of Test that failed.
	Subtest string `json:"subtest,omitempty"`
	// Teardown, with Failed, says that every test passed and a check after them failed.
	Teardown bool `json:"teardown,omitempty"`
	// Skipped are those of Ran that skipped themselves.
	Skipped []string `json:"skipped,omitempty"`
	// AtStart says that a hang or crash came while the project was loading, before any test.
	AtStart bool `json:"at_start,omitempty"`
	// Left names the kinds of state in which the wekufe's effect could outlast these tests. Nil is unknown.
	Left []string `json:"left,omitzero"`
	// Hits and UsualHits, with Aborted, count the runs of the site in this cast and in the whole baseline.
	Hits      uint64 `json:"hits,omitempty"`
	UsualHits uint64 `json:"usual_hits,omitempty"`
	// Runs counts the runs of the cast's site, and then of its others. It is absent where they cannot be counted.
	Runs []uint64 `json:"runs,omitempty"`
}

// Note is the body of progress and error messages.
type Note struct {
	Message string `json:"message"`
}
