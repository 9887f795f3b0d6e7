package golang

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/workers/golang/inject/shm"
	"github.com/kalku/action/workers/golang/project"
	"github.com/kalku/action/workers/golang/suite"
)

// loopsPerStep is how many iterations make one step of the protocol's loop limits. Compiled Go gets
// through millions of iterations well within a deadline, and such a wekufe has a real verdict.
const loopsPerStep = 32

// batch is the tests that one process runs.
type batch struct {
	suite *coveredSuite
	tests []*coveredTest
	// plain says that one of them passes only in a build with no probe.
	plain bool
}

// casting is one cast under way.
type casting struct {
	protocol.Cast
	conn     *protocol.Conn
	plan     *plan
	coverage *coverage
	runner   suite.Runner
	binaries *binaries

	result protocol.Result
	// teardown is the first failure of a check after the tests. It is reported unless a test fails.
	teardown *protocol.Result
	uses     []stateUse
	// steps, the loop iterations, and took add up over the processes of the cast.
	steps uint64
	took  time.Duration
	// runs counts those of the cast's site, and then of its others.
	runs [protocol.MaxTogether]uint64
	// running is what kalku was last told.
	running bool
}

func (c *casting) run(ctx context.Context) (protocol.Result, error) {
	var tests []*coveredTest
	for _, id := range c.Tests {
		if c.coverage.tests[id] == nil {
			return protocol.Result{}, fmt.Errorf("the baseline has no test %q", id)
		}
		tests = append(tests, c.coverage.tests[id])
	}
	c.result = protocol.Result{Status: protocol.Passed, Loaded: true}
	for _, b := range batches(tests, c.InOrder || c.plan.SlowPath[c.Site.Key]) {
		err := c.runBatch(ctx, b)
		if err != nil && ctx.Err() != nil {
			c.result.Status, err = protocol.Aborted, nil
		}
		if err != nil || c.result.Status != protocol.Passed {
			return c.result, err
		}
	}
	if c.teardown != nil {
		c.result.Status, c.result.Teardown, c.result.Test, c.result.Message = protocol.Failed, true, c.teardown.Test, c.teardown.Message
	} else if !c.Control {
		c.noteLeftState(tests)
	}
	// Where a constant is used, its switch and another site's may stand for the same expression.
	if c.Count && !c.result.SlowPath && !c.plan.OutsideFunctions[c.Site.Key] {
		c.result.Runs = c.runs[:1+len(c.Others)]
	}
	return c.result, nil
}

// batches starts a process wherever the suite changes. Unless they must stay together, the tests that
// need a plain build go last, which spares that build when another test fails.
func batches(tests []*coveredTest, together bool) []batch {
	var first, last []batch
	for _, test := range tests {
		to := &first
		if test.NeedsPlainBuild && !together {
			to = &last
		}
		if n := len(*to); n == 0 || (*to)[n-1].suite != test.suite {
			*to = append(*to, batch{suite: test.suite})
		}
		b := &(*to)[len(*to)-1]
		b.tests, b.plain = append(b.tests, test), b.plain || test.NeedsPlainBuild
	}
	return append(first, last...)
}

func (c *casting) runBatch(ctx context.Context, b batch) error {
	slow := b.plain || c.plan.SlowPath[c.Site.Key]
	c.result.SlowPath = c.result.SlowPath || slow
	binary, err := c.binaryFor(ctx, b, slow)
	if refusal, refused := errors.AsType[*project.Failure](err); refused && slow && !c.Control && refusal.BlamesSource() {
		c.result.Status, c.result.Message = protocol.CompileError, refusal.Output
		return nil
	}
	if err != nil {
		return err
	}
	req := suite.Request{Keys: c.plan.maxKey()}
	for _, test := range b.tests {
		req.Tests = append(req.Tests, test.name)
	}
	if !c.Control {
		req.Active = c.Site.Key
	}
	for _, other := range c.Others {
		req.Others = append(req.Others, other.Key)
	}
	if c.Loop.Steps > 0 {
		allowed := c.Loop.Steps * loopsPerStep
		req.MaxSteps = max(allowed-min(c.steps, allowed), 1)
		req.MinTime = time.Duration(c.Loop.MS*float64(time.Millisecond)) - c.took
	}
	if err := c.announce(true); err != nil {
		return err
	}
	report, err := c.runner.Run(ctx, b.suite.Suite, binary, req)
	if err != nil {
		return err
	}
	c.noteTests(b, report)
	c.noteEnd(b, report)
	return nil
}

func (c *casting) binaryFor(ctx context.Context, b batch, slow bool) (suite.Binary, error) {
	compiling := func() error { return c.announce(false) }
	switch s := b.suite.builtSuite; {
	case slow && !c.Control:
		return c.binaries.patched(ctx, patchKind{suite: s, skipProbes: !b.plain}, c.Site, compiling)
	case b.plain:
		return c.binaries.original(ctx, s, compiling)
	default: // With no wekufe active the schema acts as the original, so it serves any control.
		return c.binaries.schema(ctx, s, compiling)
	}
}

// announce tells kalku when tests start and stop running, since only they count towards the deadline.
func (c *casting) announce(running bool) error {
	if running == c.running {
		return nil
	}
	if c.running = running; running {
		return c.conn.Send(protocol.TypeRunning, nil)
	}
	return c.conn.Send(protocol.TypeCompiling, nil)
}

// noteTests adds what the tests that finished did.
func (c *casting) noteTests(b batch, report *suite.Report) {
	finished := report.In(shm.Passed, shm.Skipped, shm.Failed)
	if report.Aborted() {
		// kalku believes no failure after an abort. It tries a test again only if that is not among those that ran.
		finished = report.In(shm.Passed, shm.Skipped)
	}
	for _, i := range finished {
		test, entry := b.tests[i], report.Entries[i]
		c.result.Ran = append(c.result.Ran, test.id)
		if entry.State == shm.Skipped || entry.Skips > test.Skips && !test.NeedsPlainBuild {
			c.result.Skipped = append(c.result.Skipped, test.id)
		}
		access := test.Access | report.Accesses[i]
		c.uses = append(c.uses, stateUse{
			infected: test.infectedBy(c.Site.Key), sees: sees(test.Effects, access), leaves: leaves(test.Effects, access, entry.Env != test.Env),
		})
	}
	c.result.Loaded = c.result.Loaded && report.Attached
	c.steps, c.took = c.steps+report.Steps(), c.took+report.Took
	c.runs[0] += report.Hits
	for i, other := range report.Others {
		c.runs[1+i] += other.Hits
	}
	_, entered := c.plan.split(keysWith(report.Shared(), shm.Reached))
	// A build on the slow path traces no unit, so then nothing is known.
	if c.result.Entered = append(c.result.Entered, entered...); c.result.SlowPath {
		c.result.Entered = nil
	}
}

// noteEnd turns the way a process ended into the cast's status.
func (c *casting) noteEnd(b batch, report *suite.Report) {
	fail := func(i int) {
		c.result.Status, c.result.Test, c.result.Message = protocol.Failed, b.tests[i].id, report.Message(i)
		c.result.Subtest = report.FailedSubtest(i)
		if !slices.Contains(c.result.Ran, c.result.Test) {
			c.result.Ran = append(c.result.Ran, c.result.Test)
		}
	}
	begun := report.Begun()
	running, wasRunning := report.DiedIn()
	cutShort := func(status protocol.Status, message string) {
		c.result.Status, c.result.Message, c.result.AtStart = status, message, len(begun) == 0
		if wasRunning {
			c.result.Test = b.tests[running].id
		}
	}

	switch failed := report.In(shm.Failed); {
	case report.Succeeded():
	case len(failed) > 0 && !report.Aborted():
		fail(failed[0])
	case report.Looped():
		cutShort(protocol.Looped, fmt.Sprintf("Loops had run %d times, far more than without the change.", c.steps))
	case report.Hung():
		cutShort(protocol.Aborted, "")
		c.result.Hits, c.result.UsualHits = report.Hits, c.coverage.runs[c.Site.Key]
	case report.FailedAfterTests() && (b.suite.HasMain || !report.Panicked()):
		if c.teardown == nil {
			c.teardown = &protocol.Result{Test: b.tests[begun[len(begun)-1]].id, Message: report.Cause()}
		}
	case report.Panicked():
		// With no test running, the package failed to load, and the first test answers for it.
		fail(running)
	default:
		cutShort(protocol.Crashed, report.Cause())
		c.result.OutOfMemory = report.OutOfMemory()
	}
}

// noteLeftState adds to a pass whether other tests could see the wekufe's effect.
func (c *casting) noteLeftState(tests []*coveredTest) {
	if slices.ContainsFunc(tests, func(test *coveredTest) bool { return has(test.suite.reached, c.Site.Key) || test.NeedsPlainBuild }) {
		return
	}
	c.result.Left = spread(c.uses).names()
	c.result.Settled = !slices.ContainsFunc(c.uses, func(use stateUse) bool { return use.infected && use.sees|use.leaves != 0 })
}
