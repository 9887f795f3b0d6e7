package report

import "slices"

// Outcome is what became of a wekufe.
type Outcome string

// The outcomes; Outcomes explains them.
const (
	Survived         Outcome = "survived"
	NoCoverage       Outcome = "no_coverage"
	Timeout          Outcome = "timeout"
	Crashed          Outcome = "crashed"
	Nondeterministic Outcome = "nondeterministic"
	Error            Outcome = "error"
	NotRun           Outcome = "not_run"
	CompileError     Outcome = "compile_error"
	Equivalent       Outcome = "equivalent"
	Killed           Outcome = "killed"
)

// Meaning explains one outcome.
type Meaning struct {
	Outcome Outcome `json:"name"`
	When    string  `json:"when"`
}

// Outcomes lists every outcome in the order reports show them.
var Outcomes = []Meaning{
	{Survived, "every test that can reach the change passes"},
	{NoCoverage, "no passing test reaches the change"},
	{Timeout, "the tests ran past their deadline, or a loop guard ended them"},
	{Crashed, "the process died with no test failing, or passed the memory ceiling"},
	{Nondeterministic, "repeated casts disagree, or the failing test is flaky"},
	{Error, "kalku's own machinery failed, also on a second try"},
	{NotRun, "--limit, --budget or a signal ended the run first"},
	{CompileError, "the changed source does not compile"},
	{Equivalent, "declared in .kalku/equivalent, or compiles to identical code"},
	{Killed, "a named test fails, and passes without the change"},
}

// When says in which case a wekufe gets the outcome, which must be one of Outcomes.
func (o Outcome) When() string { return Outcomes[outcomeRank(o)].When }

func outcomeRank(o Outcome) int {
	return slices.IndexFunc(Outcomes, func(m Meaning) bool { return m.Outcome == o })
}
