package process

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/internal/timeouts"
)

const (
	// pollEvery bounds how far memory overshoots where no kernel limit stops it first.
	pollEvery = 10 * time.Millisecond
	// recountEvery is how old the list of descendants may get; making it costs far more than reading their memory.
	recountEvery = 50 * time.Millisecond
)

// Limits bound a cast.
type Limits struct {
	// Time and Memory count while tests run. Memory is in bytes, and 0 for no ceiling.
	Time   time.Duration
	Memory int64
	// Compile bounds each stretch in which no test runs, unless it is 0.
	Compile time.Duration
}

// Result is a worker's reply to a cast, or what kalku made of its silence.
type Result struct {
	protocol.Result
	// Took is the time the tests ran.
	Took time.Duration
	// CompileTimedOut, with the status Aborted, says that the worker was killed while it compiled.
	CompileTimedOut bool
}

// Cast runs a cast within limits. A hang is escalated from abort to reset to killing the
// worker, and too much memory kills it at once, so check Alive afterwards.
func (w *Worker) Cast(ctx context.Context, cast protocol.Cast, limits Limits) (Result, error) {
	return w.watch(ctx, protocol.TypeCast, cast, limits, nil)
}

// Witness runs a search within limits, as Cast would.
func (w *Worker) Witness(ctx context.Context, ask protocol.FindWitness, limits Limits) (reply protocol.Witnessed, err error) {
	result, err := w.watch(ctx, protocol.TypeWitness, ask, limits, &reply)
	switch {
	case err != nil:
	case result.Status == protocol.Aborted && reply.Found == nil:
		err = errors.New("it did not end in time")
	case result.Status == protocol.Crashed:
		err = errors.New(result.Message)
	}
	return reply, err
}

// watch sends a request that runs tests, and decodes its reply into body too, unless that is nil.
func (w *Worker) watch(ctx context.Context, kind string, request any, limits Limits, body any) (result Result, err error) {
	defer w.closeOn(&err)
	if err := w.Notify(ctx, kind, request); err != nil {
		return Result{}, err
	}
	run := monitor{worker: w, limits: limits, compiling: &clock{began: time.Now()}}
	poll := time.NewTicker(pollEvery)
	defer poll.Stop()
	for {
		select {
		case <-ctx.Done():
			return Result{}, context.Cause(ctx)
		case <-poll.C:
			if verdict := run.poll(); verdict != nil {
				w.Close()
				return Result{Result: *verdict, CompileTimedOut: run.clock == nil}, nil
			}
		case message, ok := <-w.inbox:
			if err := w.intercept(message, ok); err != nil {
				return run.lost(err)
			}
			switch message.Type {
			case protocol.TypeRunning:
				if running := new(protocol.Running); message.Decode(running) == nil && running.Grown {
					w.RecordIdleMemory()
				}
				run.begin()
			case protocol.TypeCompiling:
				run.pause()
			case kind:
				if run.resetting {
					continue
				}
				if body != nil {
					if err := message.Decode(body); err != nil {
						return Result{}, err
					}
				}
				return run.answered(message)
			case protocol.TypeReset:
				return Result{Result: aborted}, nil
			}
		}
	}
}

var aborted = protocol.Result{Status: protocol.Aborted}

func overCeiling(bytes int64) protocol.Result {
	return protocol.Result{Status: protocol.Crashed, Message: fmt.Sprintf("it passed the memory ceiling of %d MB", bytes>>20)}
}

// monitor is the state of one cast.
type monitor struct {
	worker *Worker
	limits Limits
	// clock is nil while no test runs, and earlier is what the clocks before it counted.
	clock   *clock
	earlier time.Duration
	// compiling times the present stretch in which no test runs.
	compiling *clock
	members   map[int]int
	counted   time.Time
	// escalated is when abort, or after it reset, was sent.
	escalated time.Time
	resetting bool
}

func (r *monitor) begin() {
	if r.clock == nil {
		r.clock = &clock{began: time.Now()}
	}
}

// pause comes too late once the cast has been aborted.
func (r *monitor) pause() {
	if r.clock != nil && r.escalated.IsZero() {
		r.earlier += time.Since(r.clock.began)
		r.clock, r.compiling = nil, &clock{began: time.Now()}
	}
}

// poll returns a verdict when the worker has to be killed.
func (r *monitor) poll() *protocol.Result {
	if r.clock == nil {
		return r.pollCompiler()
	}
	if age := time.Since(r.counted); age > min(time.Since(r.clock.began)/2, recountEvery) {
		r.members, r.counted = r.worker.processTree.members(), time.Now()
	}
	if r.limits.Memory > 0 && resident(r.members)-r.worker.idle > r.limits.Memory {
		return new(overCeiling(r.limits.Memory))
	}
	switch {
	case r.escalated.IsZero():
		if r.clock.past(r.limits.Time, r.members) {
			r.escalate(protocol.TypeAbort)
		}
	case time.Since(r.escalated) < timeouts.Abort:
	case r.resetting:
		return &aborted
	default:
		r.resetting = true
		r.escalate(protocol.TypeReset)
	}
	return nil
}

// pollCompiler kills rather than aborts, since no worker can stop a compiler in the middle.
func (r *monitor) pollCompiler() *protocol.Result {
	// Starvation matters only to a compile that comes near its limit, and reading it is costly.
	if r.limits.Compile == 0 || time.Since(r.compiling.began) < r.limits.Compile/4 {
		return nil
	}
	if time.Since(r.counted) > recountEvery {
		r.members, r.counted = r.worker.processTree.members(), time.Now()
	}
	if r.compiling.past(r.limits.Compile, r.members) {
		return &aborted
	}
	return nil
}

func (r *monitor) escalate(kind string) {
	r.escalated = time.Now()
	// A worker that cannot be written to is found dead by the reading side.
	_ = r.worker.conn.Send(kind, nil)
}

func (r *monitor) answered(message protocol.Message) (Result, error) {
	var result Result
	if err := message.Decode(&result.Result); err != nil {
		return Result{}, err
	}
	r.pause()
	result.Took = r.earlier
	// The abort itself may be what made a test fail, or the rest not run.
	if !r.escalated.IsZero() && result.Status != protocol.Looped {
		result.Status, result.Teardown = protocol.Aborted, false
	}
	return result, nil
}

// lost blames the wekufe only for a worker that went while the tests ran.
func (r *monitor) lost(err error) (Result, error) {
	switch {
	case !r.escalated.IsZero():
		r.worker.Close()
		return Result{Result: aborted}, nil
	case r.clock != nil && errors.Is(err, errDied):
		return Result{Result: protocol.Result{Status: protocol.Crashed, Message: err.Error()}}, nil
	}
	return Result{}, err
}
