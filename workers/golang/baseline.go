package golang

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/workers/golang/effects"
	"github.com/kalku/action/workers/golang/inject/shm"
	"github.com/kalku/action/workers/golang/suite"
)

// baseline runs the suites with no wekufe.
type baseline struct {
	plan     *plan
	runner   suite.Runner
	binaries *binaries
	// needPlain holds the ids of the tests that fail only with the schema. A repeated baseline does not look for more.
	needPlain map[string]bool
	repeated  bool
	// skip holds the ids of the tests that kalku knows from a saved baseline.
	skip map[string]bool
	// untraced says that some test so far could have run the project's code without its probes.
	untraced bool
}

// suiteRun is one run of all the tests of a suite.
type suiteRun struct {
	report *suite.Report
	// tests are those that were asked for, by their places in the report.
	tests []suite.Test
	// fatal holds the tests that brought down an earlier try, and were left out of this one.
	fatal []protocol.Test
}

func (r *suiteRun) failures() (names []string) {
	for _, i := range r.report.In(shm.Failed) {
		names = append(names, r.tests[i].Name)
	}
	for _, test := range r.fatal {
		names = append(names, test.Name)
	}
	return names
}

// traced reports whether the probes saw all that the tests did with the project's code.
// The access log covers only the tests themselves, so a suite that could do more around them is in doubt.
func (r *suiteRun) traced(s *builtSuite) bool {
	if len(r.fatal) > 0 || s.ParsesGo || r.report.NamedSource || s.StartsProcesses && (s.HasMain || r.report.OutsideAtStart) {
		return false
	}
	return !slices.ContainsFunc(r.report.Begun(), func(i int) bool { return r.report.Accesses[i]&suite.Code != 0 })
}

func noAnnouncement() error { return nil }

// run runs the suites, and sends the messages of each.
func (b *baseline) run(ctx context.Context, send func(protocol.Suite, []protocol.Test) error) (err error) {
	suites := slices.DeleteFunc(slices.Clone(b.plan.Suites), func(s *builtSuite) bool {
		return len(b.skip) > 0 && !slices.ContainsFunc(b.testsOf(s), func(test suite.Test) bool { return test.Name != "TestMain" })
	})
	built, runs := map[*builtSuite]suite.Binary{}, map[*builtSuite]*suiteRun{}
	for _, s := range suites {
		if built[s], err = b.binaries.schema(ctx, s, noAnnouncement); err != nil {
			return err
		}
	}
	type ending struct {
		run *suiteRun
		err error
	}
	together(ctx, suites, func(s *builtSuite) bool { return !b.repeated && s.IsSelfContained() },
		func(ctx context.Context, s *builtSuite) (e ending) {
			e.run, e.err = b.runAll(ctx, s, built[s])
			return e
		},
		func(s *builtSuite, e ending) bool {
			runs[s], err = e.run, e.err
			return err == nil
		})
	for _, s := range suites {
		if err != nil {
			break
		}
		var tests []protocol.Test
		if tests, err = b.judge(ctx, s, built[s], runs[s]); err == nil {
			err = send(b.describeSuite(s, runs[s].report), tests)
		}
	}
	return err
}

func (b *baseline) testsOf(s *builtSuite) []suite.Test {
	return slices.DeleteFunc(slices.Clone(s.Tests), func(test suite.Test) bool { return b.skip[s.ID+"."+test.Name] })
}

// judge describes the tests of a run, after trying those that failed in a plain build.
func (b *baseline) judge(ctx context.Context, s *builtSuite, binary suite.Binary, run *suiteRun) ([]protocol.Test, error) {
	needPlain, err := b.failOnlyWithSchema(ctx, s, binary, run.failures())
	if err != nil {
		return nil, err
	}
	traced := run.traced(s)
	b.untraced = b.untraced || len(needPlain) > 0 || !traced
	tests := b.describeTests(s, run)
	for i := range tests {
		test := &tests[i]
		test.ID, test.Suite = s.ID+"."+test.Name, s.ID
		// The test files of a package share their names, and no other package can import them.
		if traced {
			test.Sources, test.Traced = []string{s.Dir + "/"}, len(needPlain) == 0
		}
		if slices.Contains(needPlain, test.Name) {
			// It may have stopped short of sites that it reaches when it passes, so it is taken to see everything.
			test.Status, test.Message, test.Inert, test.Changed = protocol.Passed, "", nil, nil
			test.Entered = b.plan.allUnits()
			test.Hermetic, b.needPlain[test.ID] = false, true
			describeState(test, testData{Effects: effects.All, NeedsPlainBuild: true})
		}
	}
	return tests, nil
}

// runAll runs a suite in one process. If a test brings that down, it runs the suite again
// without that test, so that the others still have what earlier tests leave for them.
func (b *baseline) runAll(ctx context.Context, s *builtSuite, binary suite.Binary) (_ *suiteRun, err error) {
	run := &suiteRun{tests: b.testsOf(s)}
	for {
		req := suite.Request{Keys: b.plan.maxKey(), Baseline: true}
		for _, test := range run.tests {
			req.Tests = append(req.Tests, test.Name)
		}
		if run.report, err = b.runner.Run(ctx, s.Suite, binary, req); err != nil {
			return nil, err
		}
		i, died := run.report.DiedIn()
		if died {
			run.fatal = append(run.fatal, protocol.Test{Name: req.Tests[i], Status: protocol.Failed, Message: run.report.Cause()})
			run.tests = slices.Delete(run.tests, i, i+1)
			continue
		}
		// A check in TestMain may well fail because a test did.
		if !run.report.Succeeded() && len(run.failures()) == 0 {
			return nil, fmt.Errorf("the tests of %s fail outside any test, with no change made; make `go test %[1]s` pass, or give it what it needs with go.test_args or run.setup in .kalku.toml:\n%s", s.ID, run.report.Cause())
		}
		return run, nil
	}
}

// failOnlyWithSchema returns those of the failed tests that pass in a plain build, and then fail again with the schema.
func (b *baseline) failOnlyWithSchema(ctx context.Context, s *builtSuite, withSchema suite.Binary, failed []string) ([]string, error) {
	if b.repeated {
		return slices.DeleteFunc(failed, func(name string) bool { return !b.needPlain[s.ID+"."+name] }), nil
	}
	if len(failed) == 0 {
		return nil, nil
	}
	plain, err := b.binaries.original(ctx, s, noAnnouncement)
	if err != nil {
		return nil, err
	}
	without, err := b.runAll(ctx, s, plain)
	if err != nil {
		return nil, err
	}
	if failed = slices.DeleteFunc(failed, func(name string) bool { return slices.Contains(without.failures(), name) }); len(failed) == 0 {
		return nil, nil
	}
	again, err := b.runAll(ctx, s, withSchema)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(failed, func(name string) bool { return !slices.Contains(again.failures(), name) }), nil
}

func (b *baseline) describeSuite(s *builtSuite, report *suite.Report) protocol.Suite {
	keys := slices.Concat(keysWith(report.Shared(), shm.Reached), keysWith(report.Unattributed(), shm.Reached), s.Untraced)
	data := suiteData{Runs: map[int]uint64{}}
	for key, count := range report.Counts[:b.plan.Sites+1] {
		if count.Runs > 0 {
			data.Runs[key] = count.Runs
		}
		// An operand panicked that the wekufe would not evaluate. Any test could have expected that.
		if count.Unfinished != 0 {
			keys = append(keys, key)
		}
	}
	overhead, steps := report.Took, report.Steps()
	for _, entry := range report.Entries {
		overhead, steps = max(0, overhead-time.Duration(entry.Nanos)), steps-min(steps, entry.Steps)
	}
	described := protocol.Suite{ID: s.ID, OverheadMS: milliseconds(overhead), Steps: steps / loopsPerStep, Data: encode(data)}
	slices.Sort(keys)
	described.Reached, described.Entered = b.plan.split(slices.Compact(keys))
	return described
}

var statuses = map[shm.State]protocol.Status{shm.Passed: protocol.Passed, shm.Failed: protocol.Failed, shm.Skipped: protocol.TestSkipped}

func (b *baseline) describeTests(s *builtSuite, run *suiteRun) (tests []protocol.Test) {
	report := run.report
	// A file that one test opens can be kept in a variable, and used by another with no line in the access log.
	keepsOutsideFile := slices.ContainsFunc(report.Begun(), func(i int) bool {
		return report.Accesses[i]&suite.WritesOutside != 0
	})
	for _, i := range report.Begun() {
		entry, row := report.Entries[i], report.Row(i)
		test := protocol.Test{Name: run.tests[i].Name, Status: statuses[entry.State], MS: milliseconds(time.Duration(entry.Nanos)), Steps: entry.Steps / loopsPerStep}
		if test.Status == protocol.Failed {
			test.Message = report.Message(i)
		}
		test.Reached, test.Entered = b.plan.split(keysWith(row, shm.Reached))
		for _, key := range test.Reached {
			switch {
			case b.plan.SlowPath[key]: // It has no probe that could tell.
			case row[key]&shm.Infected != 0:
				test.Changed = append(test.Changed, key)
			default:
				test.Inert = append(test.Inert, key)
			}
		}

		data := testData{Effects: run.tests[i].Effects, Access: report.Accesses[i], Env: entry.Env, Skips: entry.Skips}
		if entry.Outlived {
			data.Effects |= effects.Memory
		}
		if !s.OpensSockets {
			data.Effects &^= effects.Network
		}
		// What TestMain has a library do before the tests is not logged.
		test.Hermetic = !s.HasMain && !report.OutsideAtStart && data.Access&suite.Outside == 0 &&
			data.Effects&(effects.Network|effects.Native) == 0 && (!keepsOutsideFile || data.Effects&effects.Memory == 0)
		describeState(&test, data)
		tests = append(tests, test)
	}
	for _, test := range run.fatal {
		describeState(&test, testData{Effects: effects.All})
		tests = append(tests, test)
	}
	return tests
}

func describeState(test *protocol.Test, data testData) {
	seen, left := sees(data.Effects, data.Access), leaves(data.Effects, data.Access, data.Env != 0)
	test.Sees, test.Leaves, test.Data = seen.names(), left.names(), encode(data)
	test.Stateless, test.Stateful = seen == 0, left&memory != 0
}

func encode(data any) json.RawMessage {
	text, _ := json.Marshal(data) // Numbers and booleans always encode.
	return text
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

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
