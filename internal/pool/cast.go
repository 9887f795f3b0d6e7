package pool

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/kalku/action/internal/protocol"
)

const (
	// pollEvery bounds how far memory overshoots where no kernel limit stops it first.
	pollEvery = 10 * time.Millisecond
	// recountEvery is how old the list of descendants may get; making it costs far more than weighing them.
	recountEvery = 50 * time.Millisecond
	// grace is how long a worker has to answer abort, and then reset.
	grace = 2 * time.Second
)

// Limits bound a cast from the moment its tests start. Memory is in bytes, and 0 for no ceiling.
type Limits struct {
	Time   time.Duration
	Memory int64
}

// Result is a worker's reply to a cast, or what the pool made of its silence.
type Result struct {
	protocol.Result
	// Took is the time the tests ran.
	Took time.Duration
}

// Cast runs a cast within limits. A hang is escalated from abort to reset to killing the
// worker, and too much memory kills it at once, so check Alive afterwards.
func (w *Worker) Cast(ctx context.Context, cast protocol.Cast, limits Limits) (result Result, err error) {
	defer w.closeOn(&err)
	if err := w.send(ctx, protocol.TypeCast, cast); err != nil {
		return Result{}, err
	}
	run := watch{worker: w, limits: limits}
	poll := time.NewTicker(pollEvery)
	defer poll.Stop()
	for {
		select {
		case <-ctx.Done():
			return Result{}, context.Cause(ctx)
		case <-poll.C:
			if verdict := run.poll(); verdict != nil {
				w.Close()
				return Result{Result: *verdict}, nil
			}
		case message, ok := <-w.inbox:
			if err := w.vet(message, ok); err != nil {
				return run.lost(err)
			}
			switch message.Type {
			case protocol.TypeRunning:
				if running := new(protocol.Running); message.Decode(running) == nil && running.Grown {
					w.Weigh()
				}
				run.begin()
			case protocol.TypeCompiling:
				run.pause()
			case protocol.TypeCast:
				if run.resetting {
					continue
				}
				return run.answered(message)
			case protocol.TypeReset:
				return Result{Result: aborted}, nil
			}
		}
	}
}

var aborted = protocol.Result{Status: protocol.Aborted}

// watch is the state of one cast.
type watch struct {
	worker *Worker
	limits Limits
	// clock is nil while no test runs, and earlier is what the clocks before it counted.
	clock   *clock
	earlier time.Duration
	members map[int]int
	counted time.Time
	// escalated is when abort, or after it reset, was sent.
	escalated time.Time
	resetting bool
}

func (r *watch) begin() {
	if r.clock == nil {
		r.clock = &clock{began: time.Now()}
	}
}

// pause comes too late once the cast has been aborted.
func (r *watch) pause() {
	if r.clock != nil && r.escalated.IsZero() {
		r.earlier += time.Since(r.clock.began)
		r.clock = nil
	}
}

// poll returns a verdict when the worker has to be killed.
func (r *watch) poll() *protocol.Result {
	if r.clock == nil {
		return nil
	}
	if age := time.Since(r.counted); age > min(time.Since(r.clock.began)/2, recountEvery) {
		r.members, r.counted = r.worker.family.members(), time.Now()
	}
	if r.limits.Memory > 0 && resident(r.members)-r.worker.idle > r.limits.Memory {
		return &protocol.Result{Status: protocol.Crashed, Message: fmt.Sprintf("it passed the memory ceiling of %d MB", r.limits.Memory>>20)}
	}
	switch {
	case r.escalated.IsZero():
		if r.clock.past(r.limits.Time, r.members) {
			r.escalate(protocol.TypeAbort)
		}
	case time.Since(r.escalated) < grace:
	case r.resetting:
		return &aborted
	default:
		r.resetting = true
		r.escalate(protocol.TypeReset)
	}
	return nil
}

func (r *watch) escalate(kind string) {
	r.escalated = time.Now()
	// A worker that cannot be written to is found dead by the reading side.
	_ = r.worker.conn.Send(kind, nil)
}

func (r *watch) answered(message protocol.Message) (Result, error) {
	var result Result
	if err := message.Decode(&result.Result); err != nil {
		return Result{}, err
	}
	r.pause()
	result.Took = r.earlier
	// The abort itself may be what made a test fail, or the rest not run.
	if !r.escalated.IsZero() && result.Status != protocol.Looped {
		result.Status = protocol.Aborted
	}
	return result, nil
}

// lost blames the wekufe only for a worker that went while the tests ran.
func (r *watch) lost(err error) (Result, error) {
	switch {
	case !r.escalated.IsZero():
		r.worker.Close()
		return Result{Result: aborted}, nil
	case r.clock != nil && errors.Is(err, errDied):
		return Result{Result: protocol.Result{Status: protocol.Crashed, Message: err.Error()}}, nil
	}
	return Result{}, err
}
