package workerpool

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kalku/action/internal/process"
	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/internal/reni"
	"github.com/kalku/action/internal/timeouts"
)

// Slot is a worker's number and tree. The process in it is replaced when it has to be killed.
type Slot struct {
	*shared
	number int
	tree   *reni.Tree
	temp   string
	worker *process.Worker
	ready  protocol.Ready
	// leads is false for a follower, and for a process that replaced the lead.
	leads bool
	// adopted is the baseline that the process was last given.
	adopted    *protocol.Baseline
	onProgress func(message string)
	// started closes when a follower is running, or has failed with startErr.
	started  chan struct{}
	startErr error
	plain    plainRuns
}

// AwaitStart returns once the slot can take a cast, or with the reason why it cannot.
func (s *Slot) AwaitStart(ctx context.Context) error {
	if s.started == nil {
		return nil
	}
	select {
	case <-s.started:
		if s.startErr != nil {
			return fmt.Errorf("worker %d did not start, so the others did its share: %w", s.number, s.startErr)
		}
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Cast runs tests within a time limit, and then removes all that they left in the copy.
func (s *Slot) Cast(ctx context.Context, cast protocol.Cast, limit time.Duration) (process.Result, error) {
	if err := s.adopt(ctx); err != nil {
		return process.Result{}, err
	}
	limits := process.Limits{Time: limit, Memory: int64(s.Hello.MemoryLimitMB) << 20, Compile: s.compileLimit}
	result, err := s.worker.Cast(ctx, cast, limits)
	return result, errors.Join(err, s.cleanUp(ctx, result.Tainted))
}

// Witness searches within the limits of time, and then cleans up as Cast does.
func (s *Slot) Witness(ctx context.Context, ask protocol.FindWitness, limits process.Limits) (protocol.Witnessed, error) {
	if err := s.adopt(ctx); err != nil {
		return protocol.Witnessed{}, err
	}
	limits.Memory = int64(s.Hello.MemoryLimitMB) << 20
	reply, err := s.worker.Witness(ctx, ask, limits)
	return reply, errors.Join(err, s.cleanUp(ctx, reply.Tainted || err != nil))
}

// Started reports whether AwaitStart would succeed at once.
func (s *Slot) Started() bool {
	select {
	case <-s.started:
		return s.startErr == nil
	default:
		return s.started == nil
	}
}

func (s *Slot) alive() bool { return s.worker != nil && s.worker.Alive() }

// Can reports whether the worker has a capability.
func (s *Slot) Can(request string) bool { return slices.Contains(s.ready.Capabilities, request) }

func (s *Slot) variables() []string { return append(s.Env(s.tree.Path, s.number), "TMPDIR="+s.temp) }

func (s *Slot) stop() {
	if s.worker != nil {
		limit := timeouts.Shutdown
		if s.Can(protocol.TypeShutdown) {
			limit = timeouts.Cleanup
		}
		s.worker.Shutdown(limit)
	}
}

// follow brings a follower's tree and worker up to the lead's build.
func (s *Slot) follow(ctx context.Context) (err error) {
	remade := false
	if s.tree == nil {
		s.tree, err = s.reni.Follower(ctx, s.number)
	} else {
		remade, err = s.tree.Renew(ctx)
	}
	if err != nil || remade {
		s.stop()
	}
	if err != nil {
		return err
	}
	if s.alive() {
		// One that fails at this is closed, and replaced.
		if _, err := s.update(ctx, protocol.Update{}); err == nil {
			_ = s.build(ctx)
		}
	}
	return s.ensureRunning(ctx)
}

// start starts a process in the slot, and takes it through hello and prepare.
func (s *Slot) start(ctx context.Context, lead bool) (prepared protocol.Prepared, err error) {
	hello := s.Hello
	hello.Version, hello.Worker, hello.Lead, hello.Tree = protocol.Version, s.number, lead, s.tree.Path
	if hello.Scratch, err = s.reni.Folder(fmt.Sprint("scratch", s.number)); err != nil {
		return prepared, err
	}
	if s.temp, err = s.reni.Folder(fmt.Sprint("tmp", s.number)); err != nil {
		return prepared, err
	}
	if s.worker, err = process.Start(process.Spec{Command: slices.Concat(s.Prefix, s.Command), Dir: s.tree.Path, Env: s.variables()}); err != nil {
		return prepared, err
	}
	s.ready, s.adopted = protocol.Ready{}, nil
	if s.leads = lead; lead {
		s.worker.OnProgress = func(message string) { s.onProgress(message) }
	}

	if err := s.worker.Call(ctx, protocol.TypeHello, hello, protocol.TypeReady, &s.ready, nil); err != nil {
		return prepared, err
	}
	if s.ready.Version != protocol.Version {
		s.worker.Close()
		return prepared, fmt.Errorf("the worker speaks protocol version %d and kalku version %d; update the older one", s.ready.Version, protocol.Version)
	}
	err = s.worker.Call(ctx, protocol.TypePrepare, protocol.Prepare{Files: s.Files}, protocol.TypePrepared, &prepared, nil)
	return prepared, err
}

func (s *Slot) update(ctx context.Context, edits protocol.Update) (prepared protocol.Prepared, err error) {
	edits.Files = s.Files
	err = s.worker.Call(ctx, protocol.TypeUpdate, edits, protocol.TypePrepared, &prepared, nil)
	return prepared, err
}

func (s *Slot) build(ctx context.Context) error {
	if err := s.worker.Call(ctx, protocol.TypeBuild, s.shared.build, protocol.TypeBuilt, nil, nil); err != nil {
		return err
	}
	s.worker.RecordIdleMemory()
	return nil
}

// ensureRunning makes sure that a built worker is in the slot.
func (s *Slot) ensureRunning(ctx context.Context) error {
	if s.alive() {
		return nil
	}
	if _, err := s.start(ctx, false); err != nil {
		return err
	}
	return s.build(ctx)
}

// adopt makes sure that a built worker is in the slot, and that it has the baseline if it wants it.
func (s *Slot) adopt(ctx context.Context) (err error) {
	if err := s.ensureRunning(ctx); err != nil || s.adopted == s.baseline || !s.Can(protocol.TypeAdopt) {
		return err
	}
	for _, suite := range s.baseline.Suites {
		err = errors.Join(err, s.worker.Notify(ctx, protocol.TypeSuite, suite))
	}
	for _, test := range s.baseline.Tests {
		err = errors.Join(err, s.worker.Notify(ctx, protocol.TypeTest, test))
	}
	if err = errors.Join(err, s.worker.Call(ctx, protocol.TypeAdopt, nil, protocol.TypeAdopt, nil, nil)); err != nil {
		s.worker.Close()
		return err
	}
	s.adopted = s.baseline
	s.worker.RecordIdleMemory()
	return nil
}

// cleanUp removes all that the last tests left: processes, files, and state in a tainted worker.
func (s *Slot) cleanUp(ctx context.Context, tainted bool) error {
	if s.alive() {
		s.worker.KillOrphans()
	}
	remade, err := s.tree.Restore(ctx)
	if err = errors.Join(err, reni.Empty(s.temp)); err != nil {
		return fmt.Errorf("cannot put the worker's copy back: %w; check that TMPDIR has room", err)
	}
	if remade {
		s.refresh(ctx, protocol.TypeReload)
	}
	if tainted {
		s.refresh(ctx, protocol.TypeReset)
	}
	return nil
}

// refresh sends reset or reload. A worker that cannot do it is closed, and replaced when next needed.
func (s *Slot) refresh(ctx context.Context, request string) {
	switch {
	case !s.alive():
	case s.Can(request):
		_ = s.worker.Call(ctx, request, nil, request, nil, nil)
		// A reset returns it to the state after build.
		s.adopted = nil
	default:
		s.worker.Close()
	}
}
