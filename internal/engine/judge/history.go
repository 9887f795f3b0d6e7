package judge

import (
	"maps"
	"slices"
	"sync"

	"github.com/kalku/action/internal/engine/coverage"
	"github.com/kalku/action/internal/engine/selection"
	"github.com/kalku/action/internal/report"
)

type testSet = map[*coverage.Test]bool

// place is a line or a declaration of a file.
type place struct {
	file, declaration string
	line              int
}

func placesOf(job Job) (line, declaration place) {
	return place{file: job.Site.File, line: job.Line}, place{file: job.Site.File, declaration: job.Site.Enclosing}
}

// history is what the casts so far have shown about the tests. All workers share it.
type history struct {
	mu sync.Mutex
	// flaky tests failed without a wekufe, and are run no more. Those in stayedRed never passed again.
	flaky, stayedRed testSet
	// suspects gave two results for one cast, or failed one control. Their kills need more evidence.
	suspects testSet
	// orderDependent tests, and all tests of a suite in needsAll, pass only with their whole suite.
	orderDependent testSet
	needsAll       map[*coverage.Suite]bool

	// kills and bystanderKills count each test's proven kills; nearby counts its failures by place.
	kills, bystanderKills map[*coverage.Test]int
	nearby                map[place]map[*coverage.Test]int
	startUpKillers        testSet
	// passingState holds the suites in which a kill has needed more than one test.
	passingState map[*coverage.Suite]bool

	// controls holds the results of those that passed.
	controls map[controlKey]controlResult
	// clean holds the tests that have passed a control since the last cast of any wekufe.
	clean testSet
}

func newHistory() *history {
	return &history{
		flaky: testSet{}, stayedRed: testSet{}, suspects: testSet{}, orderDependent: testSet{}, needsAll: map[*coverage.Suite]bool{},
		kills: map[*coverage.Test]int{}, bystanderKills: map[*coverage.Test]int{}, nearby: map[place]map[*coverage.Test]int{},
		startUpKillers: testSet{}, passingState: map[*coverage.Suite]bool{}, controls: map[controlKey]controlResult{}, clean: testSet{},
	}
}

// input returns a copy of what decides a job's tests.
func (h *history) input(job Job) selection.Input {
	h.mu.Lock()
	defer h.mu.Unlock()
	line, declaration := placesOf(job)
	return selection.Input{
		Reach: job.Reach, Declaration: job.Site.Enclosing,
		Kills:    selection.Kills{OnLine: maps.Clone(h.nearby[line]), InDeclaration: maps.Clone(h.nearby[declaration])},
		Excluded: maps.Clone(h.flaky), OrderDependent: maps.Clone(h.orderDependent), NeedsAll: maps.Clone(h.needsAll),
		StartUpKillers: maps.Clone(h.startUpKillers), Earlier: job.Earlier,
	}
}

// failedWith notes a likely killer for the wekufe nearby, before the kill is proven.
func (h *history) failedWith(job Job, test *coverage.Test) {
	h.mu.Lock()
	defer h.mu.Unlock()
	line, declaration := placesOf(job)
	for _, where := range []place{line, declaration} {
		if h.nearby[where] == nil {
			h.nearby[where] = map[*coverage.Test]int{}
		}
		h.nearby[where][test]++
	}
	if len(job.Reach.Ran.Suites) > 0 {
		h.startUpKillers[test] = true
	}
}

// proof is how many casts in a row must fail for a kill, and how many controls must pass after them.
// With no such control, one that passed earlier will do.
type proof struct {
	casts, controls int
	// strict says that it is enough for a suspect.
	strict bool
}

// proofNeeded grows with the doubt about a test. Two casts are the least, as any test may fail once by chance.
func (h *history) proofNeeded(k kill) proof {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case k.bystander && (h.bystanderKills[k.test] == 0 || h.suspects[k.test]):
		return proof{8, 4, true}
	case k.bystander:
		return proof{4, 1, false}
	case h.suspects[k.test]:
		return proof{5, 3, true}
	case h.kills[k.test] == 0:
		return proof{2, 2, false}
	case !k.hermetic:
		return proof{2, 1, false}
	}
	return proof{2, 0, false}
}

func (h *history) proven(k kill, evidence selection.Selection) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.kills[k.test]++; k.bystander {
		h.bystanderKills[k.test]++
	}
	if len(evidence.Tests) > 1 {
		h.passingState[k.test.Suite] = true
	}
}

// passesState reports whether some of these tests are of a suite where one test has noticed what another left.
// There one wekufe could hide another's traces, so none may share a run.
func (h *history) passesState(tests []*coverage.Test) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.ContainsFunc(tests, func(t *coverage.Test) bool { return h.passingState[t.Suite] })
}

// suspect reports whether the test was not suspected before.
func (h *history) suspect(test *coverage.Test) (isNew bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	isNew, h.suspects[test] = !h.suspects[test], true
	return isNew
}

func (h *history) markFlaky(test *coverage.Test, stayedRed bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.flaky[test], h.stayedRed[test] = true, stayedRed
}

// needsOthers notes that a test passes with its whole suite and not with a part. Each call for the same test draws a stronger conclusion.
func (h *history) needsOthers(test *coverage.Test) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case !h.orderDependent[test]:
		h.orderDependent[test] = true
	case !h.needsAll[test.Suite]:
		h.needsAll[test.Suite] = true
	default:
		h.flaky[test] = true
	}
}

// voids reports whether a verdict rests on more trust in its test than the test now has.
func (h *history) voids(f finding) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch test := f.blamed; {
	case test == nil:
		return false
	case h.flaky[test]:
		// A test that has gone red for good was sound for as long as its controls passed.
		return !h.stayedRed[test] || !f.controlledAfter
	case f.Outcome != report.Killed:
		return false
	case h.suspects[test]:
		return !f.strict
	default:
		return h.orderDependent[test] && !f.controlledAfter && !f.evidence.InOrder
	}
}

func (h *history) summary() (flaky []string, steady bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return coverage.Names(coverage.InOrder(slices.Collect(maps.Keys(h.flaky)))), len(h.flaky)+len(h.suspects) == 0
}

func (h *history) passedControl(key controlKey) (controlResult, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	result, ok := h.controls[key]
	return result, ok
}

func (h *history) notePassedControl(key controlKey, result controlResult, tests []*coverage.Test) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.controls[key] = result
	for _, test := range tests {
		h.clean[test] = true
	}
}

func (h *history) isClean(test *coverage.Test) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.clean[test]
}

// takeClean returns the tests that were clean, and leaves none so, since a wekufe may leave anything behind.
func (h *history) takeClean() (clean testSet) {
	h.mu.Lock()
	defer h.mu.Unlock()
	clean, h.clean = h.clean, testSet{}
	return clean
}
