package golang

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/workers/golang/effects"
	"github.com/kalku/action/workers/golang/inject/shm"
	"github.com/kalku/action/workers/golang/suite"
)

// pass is one run of all the tests of a suite.
type pass struct {
	overhead time.Duration
	shared   []int
	runs     []uint64
	tests    []*outcome
}

// outcome is how one test did in a pass.
type outcome struct {
	fact
	status  protocol.Status
	message string
}

func (p *pass) failures() []string {
	var names []string
	for _, test := range p.tests {
		if test.status == protocol.Failed {
			names = append(names, test.Name)
		}
	}
	return names
}

func (w *worker) baseline(ctx context.Context) error {
	previous := w.facts
	w.facts = &facts{Tests: map[string]*fact{}, Runs: make([]uint64, w.plan.keys()+1)}
	for number, b := range w.plan.Suites {
		binary, err := w.binary(ctx, b)
		if err != nil {
			return err
		}
		p, err := w.runAll(ctx, b, binary)
		if err != nil {
			return err
		}
		if err := w.excuseFragile(ctx, b, p, previous); err != nil {
			return err
		}
		if err := w.publish(number, p, binary); err != nil {
			return err
		}
	}
	return w.share(factsFile, w.facts)
}

// runAll runs a suite in one process. If a test brings that down, it runs the suite again
// without that test, so that the others still have what earlier tests leave for them.
func (w *worker) runAll(ctx context.Context, b *built, binary suite.Binary) (*pass, error) {
	tests := slices.Clone(b.Tests)
	var fatal []*outcome
	for {
		var names []string
		for _, test := range tests {
			names = append(names, test.Name)
		}
		report, err := w.runner.Run(ctx, b.Suite, binary, suite.Request{Tests: names, Keys: w.plan.keys(), Baseline: true})
		if err != nil {
			return nil, err
		}
		culprit, died := report.DiedIn()
		if !died {
			if !report.Succeeded() && len(report.In(shm.Failed)) == 0 {
				return nil, fmt.Errorf("the tests of %s fail outside any test, with no change made; fix that first:\n%s", b.ID, report.Cause())
			}
			p := readPass(report, tests)
			p.tests = append(p.tests, fatal...)
			return p, nil
		}
		fatal = append(fatal, &outcome{fact{Name: names[culprit]}, protocol.Failed, report.Cause()})
		tests = slices.Delete(tests, culprit, culprit+1)
	}
}

func readPass(report *suite.Report, tests []suite.Test) *pass {
	p := &pass{overhead: report.Took, runs: report.Counts}
	p.shared = slices.Concat(keysWith(report.Shared(), shm.Reached), keysWith(report.Unattributed(), shm.Reached))
	statuses := map[shm.State]protocol.Status{shm.Passed: protocol.Passed, shm.Failed: protocol.Failed, shm.Skipped: protocol.TestSkipped}
	for _, i := range report.Begun() {
		entry := report.Entries[i]
		test := &outcome{status: statuses[entry.State], fact: fact{
			Name: tests[i].Name, Entry: entry, Effects: tests[i].Effects, Access: report.Accesses[i],
			Reached: keysWith(report.Row(i), shm.Reached), Infected: keysWith(report.Row(i), shm.Infected),
		}}
		if entry.Outlived {
			test.Effects |= effects.Memory
		}
		if test.status == protocol.Failed {
			test.message = report.Message(i)
		}
		p.overhead = max(0, p.overhead-test.took())
		p.tests = append(p.tests, test)
	}
	return p
}

func keysWith(row []byte, mark byte) []int {
	var keys []int
	for key, marks := range row {
		if marks&mark != 0 {
			keys = append(keys, key)
		}
	}
	return keys
}

// excuseFragile finds the tests that only the schema makes fail: they pass in a plain build, and then fail again with it.
func (w *worker) excuseFragile(ctx context.Context, b *built, p *pass, previous *facts) error {
	failed := p.failures()
	if len(failed) == 0 {
		return nil
	}
	fragile := func(name string) bool { known := previous.Tests[b.ID+"."+name]; return known != nil && known.Fragile }
	if previous == nil {
		_, plain, err := w.compile(ctx, w.hello.Scratch, []*suite.Suite{b.Suite}, nil)
		if err != nil {
			return err
		}
		without, err := w.runAll(ctx, b, plain[b.Suite])
		if err != nil {
			return err
		}
		suspects := slices.DeleteFunc(failed, func(name string) bool { return slices.Contains(without.failures(), name) })
		if len(suspects) == 0 {
			return nil
		}
		again, err := w.runAll(ctx, b, w.binaries[b.Suite])
		if err != nil {
			return err
		}
		fragile = func(name string) bool {
			return slices.Contains(suspects, name) && slices.Contains(again.failures(), name)
		}
	}
	for _, test := range p.tests {
		if test.status == protocol.Failed && fragile(test.Name) {
			// It may have stopped short of sites that it reaches when it passes, so it is run for every survivor.
			test.status, test.message, test.Fragile, test.Effects = protocol.Passed, "", true, effects.All
		}
	}
	return nil
}

func (w *worker) publish(number int, p *pass, binary suite.Binary) error {
	b := w.plan.Suites[number]
	sockets, err := binary.UsesSockets()
	if err != nil {
		return err
	}
	for key, runs := range p.runs {
		w.facts.Runs[key] += runs
	}
	shared := slices.Concat(p.shared, b.Untraced)
	slices.Sort(shared)
	shared, entered := w.plan.split(slices.Compact(shared))
	w.facts.Shared = append(w.facts.Shared, shared)
	if err := w.conn.Send(protocol.TypeSuite, protocol.Suite{ID: b.ID, OverheadMS: milliseconds(p.overhead), Reached: shared, Entered: entered}); err != nil {
		return err
	}
	for _, test := range p.tests {
		if test.Suite = number; !sockets {
			test.Effects &^= effects.Network
		}
		id := b.ID + "." + test.Name
		test.Reached, entered = w.plan.split(test.Reached)
		w.facts.Tests[id] = &test.fact
		inert, changed := w.plan.infection(&test.fact)
		if err := w.conn.Send(protocol.TypeTest, protocol.Test{
			ID: id, Name: test.Name, Suite: b.ID, Status: test.status, Message: test.message, MS: milliseconds(test.took()),
			Reached: test.Reached, Inert: inert, Changed: changed, Entered: entered,
			// What TestMain does before the tests is not logged.
			Hermetic:  test.Effects&(effects.Network|effects.Native) == 0 && test.Access&suite.Outside == 0 && !b.HasMain,
			Stateless: test.Effects == 0 && test.Access == 0,
		}); err != nil {
			return err
		}
	}
	return nil
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
