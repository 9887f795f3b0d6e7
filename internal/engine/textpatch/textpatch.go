// Package textpatch judges wekufe the slow way, where a worker's build cannot be relied on: it writes
// them into the source and runs the project's own commands, which is called a plain run.
package textpatch

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/kalku/action/internal/process"
	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/timeouts"
)

// Runner makes one plain run at a time.
type Runner interface {
	Plain(ctx context.Context, ask protocol.AskPlain, sites []protocol.Site, limit time.Duration) (process.Result, error)
}

// Verdict is what plain runs showed of one wekufe. It is the zero value if the tests pass.
type Verdict struct {
	Outcome report.Outcome
	Why     string
}

// Judge tries wekufe against one choice of tests.
type Judge struct {
	runner Runner
	ask    protocol.AskPlain
	// usual is the tests' time in the baseline, and limit that of a run with a wekufe.
	usual, limit time.Duration
	// controlled says that the tests have passed with no wekufe, and unconfirmed that one has failed them since.
	controlled, unconfirmed bool
}

// NewJudge takes the time that the tests took in the baseline.
func NewJudge(runner Runner, ask protocol.AskPlain, usual time.Duration) *Judge {
	return &Judge{runner: runner, ask: ask, usual: usual, limit: timeouts.MinCompile + limitAfter(usual)}
}

func limitAfter(passing time.Duration) time.Duration { return timeouts.PlainRun + 3*passing }

func controlLimit(usual time.Duration) time.Duration { return timeouts.PlainControl + 10*usual }

// Each tries the wekufe one by one. After an error none of its verdicts holds.
func (j *Judge) Each(ctx context.Context, sites []protocol.Site) (verdicts []Verdict, err error) {
	verdicts = make([]Verdict, len(sites))
	for i, site := range sites {
		if verdicts[i], err = j.one(ctx, site); err != nil {
			return nil, err
		}
	}
	return verdicts, j.confirm(ctx)
}

// one believes only a result that comes twice, the second time after a control.
func (j *Judge) one(ctx context.Context, site protocol.Site) (Verdict, error) {
	first, err := j.run(ctx, site)
	if err != nil || first.Status == protocol.Passed {
		return Verdict{}, err
	}
	if first.Status == protocol.CompileError {
		return Verdict{report.CompileError, "The changed source does not compile."}, nil
	}
	second, err := j.run(ctx, site)
	switch {
	case err != nil || second.Status == protocol.Passed:
		return Verdict{}, err
	case first.Status == protocol.Failed && second.Status == protocol.Failed:
		j.unconfirmed = true
		return Verdict{report.Killed, "The tests fail with this change written into the source."}, nil
	case first.Status == protocol.Aborted || second.Status == protocol.Aborted:
		return Verdict{report.Timeout, "The tests do not end with this change written into the source."}, nil
	}
	return Verdict{report.Crashed, "The test command dies with this change written into the source."}, nil
}

// run follows the first run that does not pass with a control.
func (j *Judge) run(ctx context.Context, sites ...protocol.Site) (process.Result, error) {
	result, err := j.runner.Plain(ctx, j.ask, sites, j.limit)
	if err != nil || result.Status == protocol.Passed || j.controlled {
		return result, err
	}
	guessed := j.limit
	if err := j.control(ctx); err != nil || result.Status != protocol.Aborted || j.limit <= guessed {
		return result, err
	}
	return j.run(ctx, sites...)
}

func (j *Judge) control(ctx context.Context) error {
	result, err := j.runner.Plain(ctx, j.ask, nil, controlLimit(j.usual))
	if err == nil && result.Status != protocol.Passed {
		err = fmt.Errorf("the project's own test command does not pass in kalku's copy with no change made: %s", cmp.Or(result.Message, "it does not end"))
	}
	j.controlled, j.unconfirmed, j.limit = true, false, limitAfter(result.Took)
	return err
}

// confirm shows that the tests did not fail because an earlier wekufe had left something behind.
func (j *Judge) confirm(ctx context.Context) error {
	if !j.unconfirmed {
		return nil
	}
	return j.control(ctx)
}
