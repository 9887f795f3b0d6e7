package golang

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/workers/golang/inject/shm"
	"github.com/kalku/action/workers/golang/project"
	"github.com/kalku/action/workers/golang/suite"
)

// A cast that runs out of time has looped if its site ran this much more often than in the whole baseline.
const (
	loopFactor = 100
	loopFloor  = 10_000
)

// batch is the tests that one process runs.
type batch struct {
	suite *built
	tests []*fact
	// rebuild says that the schema cannot serve them.
	rebuild bool
}

// casting is one cast under way.
type casting struct {
	*worker
	protocol.Cast
	result  protocol.Result
	running bool
	// leftState says that a test that met the wekufe could have left something for others to see.
	// The meddlers could have left it outside the process's memory.
	leftState bool
	meddlers  []*fact
}

func (w *worker) cast(ctx context.Context, req protocol.Cast) (protocol.Result, error) {
	if w.facts == nil {
		w.facts = &facts{}
		if err := w.load(factsFile, w.facts); err != nil {
			return protocol.Result{}, err
		}
	}
	var tests []*fact
	for _, id := range req.Tests {
		if w.facts.Tests[id] == nil {
			return protocol.Result{}, fmt.Errorf("the baseline has no test %q", id)
		}
		tests = append(tests, w.facts.Tests[id])
	}
	c := &casting{worker: w, Cast: req}
	// Slow tests that could see the wekufe only through a file or the like wait until there may be one.
	chosen := slices.DeleteFunc(slices.Clone(tests), c.isSlowBystander)
	if len(chosen) == 0 {
		chosen = tests
	}
	err := c.run(ctx, chosen)
	if err == nil && c.result.Status == protocol.Passed && slices.ContainsFunc(tests, c.couldNotice) {
		chosen = tests
		err = c.run(ctx, chosen)
	}
	if ctx.Err() != nil && c.result.Status != protocol.Looped {
		return protocol.Result{Status: protocol.Aborted, SlowPath: c.result.SlowPath}, nil
	}
	return c.conclude(chosen), err
}

func (c *casting) run(ctx context.Context, tests []*fact) error {
	c.result = protocol.Result{Status: protocol.Passed, Loaded: true}
	for _, b := range c.batches(tests) {
		c.result.SlowPath = c.result.SlowPath || b.rebuild
		binary, err := c.binaryFor(ctx, b)
		if refusal, refused := errors.AsType[*project.Failure](err); refused && b.rebuild && !c.Control {
			c.result.Status, c.result.Message = protocol.CompileError, refusal.Output
			return nil
		}
		if err != nil {
			return err
		}
		request := suite.Request{Keys: c.plan.keys()}
		for _, test := range b.tests {
			request.Tests = append(request.Tests, test.Name)
		}
		if !c.Control {
			request.Active = c.Site.Key
		}
		if err := c.announce(true); err != nil {
			return err
		}
		report, err := c.runner.Run(ctx, b.suite.Suite, binary, request)
		if err != nil {
			return err
		}
		if c.read(b, report, ctx.Err() != nil); c.result.Status != protocol.Passed {
			break
		}
	}
	return nil
}

// batches groups tests by suite, in the order of their first tests.
func (c *casting) batches(tests []*fact) []batch {
	var all, fragile []batch
	add := func(to []batch, test *fact, rebuild bool) []batch {
		i := slices.IndexFunc(to, func(b batch) bool { return b.suite == c.plan.Suites[test.Suite] })
		if i < 0 {
			i, to = len(to), append(to, batch{suite: c.plan.Suites[test.Suite], rebuild: rebuild})
		}
		to[i].tests = append(to[i].tests, test)
		return to
	}
	rebuild := c.plan.Rebuilds[c.Site.Key]
	for _, test := range tests {
		if test.Fragile && !rebuild {
			fragile = add(fragile, test, true)
		} else {
			all = add(all, test, rebuild)
		}
	}
	return append(all, fragile...)
}

func (c *casting) binaryFor(ctx context.Context, b batch) (suite.Binary, error) {
	// With no wekufe active the schema is the original, to all but a fragile test.
	if b.rebuild && (!c.Control || slices.ContainsFunc(b.tests, func(test *fact) bool { return test.Fragile })) {
		return c.rebuild(ctx, b.suite)
	}
	if _, ready := c.binaries[b.suite.Suite]; !ready && b.suite.UsesSourcePath {
		if err := c.announce(false); err != nil {
			return suite.Binary{}, err
		}
	}
	return c.binary(ctx, b.suite)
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

func (c *casting) read(b batch, report *suite.Report, aborted bool) {
	id := func(test int) string { return b.suite.ID + "." + b.tests[test].Name }
	for _, test := range report.Begun() {
		c.result.Ran = append(c.result.Ran, id(test))
		c.observe(b.tests[test], report.Entries[test], report.Accesses[test])
	}
	c.result.Loaded = c.result.Loaded && report.Attached
	_, entered := c.plan.split(keysWith(report.Shared(), shm.Reached))
	// A build of the wekufe's own has no probes, so then nothing is known.
	if c.result.Entered = append(c.result.Entered, entered...); c.result.SlowPath {
		c.result.Entered = nil
	}
	fail := func(test int) {
		c.result.Status, c.result.Test, c.result.Message = protocol.Failed, id(test), report.Message(test)
	}

	switch failed := report.In(shm.Failed); {
	case aborted:
		c.result.Status = protocol.Aborted
		if usual := c.facts.Runs[c.Site.Key]; report.Hits > loopFloor+loopFactor*usual {
			c.result.Status = protocol.Looped
			c.result.Message = fmt.Sprintf("This code had run %d times when time ran out; the whole suite runs it %d times without the change.", report.Hits, usual)
		}
	case report.Succeeded():
	case report.OutOfMemory():
		c.result.Status, c.result.Message, c.result.OutOfMemory = protocol.Crashed, report.Cause(), true
	case len(failed) > 0:
		fail(failed[0])
	case report.Panicked():
		// With no test running, the package failed to load, and the first test answers for it.
		culprit, _ := report.DiedIn()
		fail(culprit)
	default:
		c.result.Status, c.result.Message = protocol.Crashed, report.Cause()
	}
}
