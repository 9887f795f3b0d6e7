package golang

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/workers/golang/project"
	"github.com/kalku/action/workers/golang/suite"
	"github.com/kalku/action/workers/golang/witness"
)

// runsPerSearch is how often a search may run its tests, with as much time again for varying arguments.
const runsPerSearch = 4

// witness looks for a call that a surviving wekufe changes. One on the slow path has no switch, and gets no search.
func (w *worker) witness(ctx context.Context, req protocol.FindWitness) (protocol.Witnessed, error) {
	if w.coverage == nil {
		return protocol.Witnessed{}, errors.New("the Go worker was asked for a witness before it adopted a baseline")
	}
	s, names := lenders(w.coverage, req)
	if s == nil || w.plan.SlowPath[req.Site.Key] {
		return protocol.Witnessed{}, nil
	}
	binary, err := w.binaries.recording(ctx, s.builtSuite, func() error { return w.conn.Send(protocol.TypeCompiling, nil) })
	if _, refused := errors.AsType[*project.Failure](err); refused || ctx.Err() != nil {
		fmt.Fprintln(os.Stderr, err)
		s.unrecordable = refused
		return protocol.Witnessed{}, nil //nolint:nilerr // A package that cannot record its calls is reported as not searched.
	}
	if err == nil {
		err = w.conn.Send(protocol.TypeRunning, nil)
	}
	if err != nil {
		return protocol.Witnessed{}, err
	}
	search := witness.Search{
		Site: req.Site, Functions: w.plan.Functions, Runner: w.runner, Suite: s.Suite, Binary: binary,
		Request: suite.Request{Tests: names, Keys: w.plan.maxKey()}, AtStart: has(s.reached, req.Site.Key), Dir: w.hello.Scratch,
		VaryFor: time.Duration(req.MS / 2 * float64(time.Millisecond)),
	}
	if req.Sealed != nil {
		search.Sealed = req.Sealed.Command
	}
	return search.Run(ctx)
}

// lenders returns the most promising tests that fit the time of a search. They are of one suite, since each needs a build.
func lenders(c *coverage, req protocol.FindWitness) (s *coveredSuite, names []string) {
	left := req.MS / (2 * runsPerSearch)
	for _, id := range req.Tests {
		test := c.tests[id]
		if test == nil || test.NeedsPlainBuild || test.suite.unrecordable {
			continue
		}
		if s == nil && test.ms < req.MS/runsPerSearch || test.suite == s && test.ms < left {
			s, names, left = test.suite, append(names, test.name), left-test.ms
		}
	}
	return s, names
}
