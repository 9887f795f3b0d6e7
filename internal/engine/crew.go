package engine

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/kalku/action/internal/cache"
	"github.com/kalku/action/internal/process"
	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/internal/reni"
)

// crew is the workers of one project.
type crew struct {
	run     *run
	project *project
	command []string
	shared  string
	build   protocol.Build
	recall  *recall
	// surroundings stands for the toolchain and dependencies that the lead started with.
	surroundings cache.Key
	// update is what a kept lead has yet to hear, and baselined the jobs of the baseline that still holds, by id.
	update    protocol.Update
	baselined map[string]*job
	// memoryLimit is in bytes.
	memoryLimit int64

	lead      *seat
	followers []*seat
	// stopSeating ends the start-up of followers that were not ready before the work ran out.
	stopSeating context.CancelFunc
}

// seat is a worker's number and tree. The process in it is replaced when it has to be killed.
type seat struct {
	crew   *crew
	number int
	tree   *reni.Tree
	worker *process.Worker
	can    []string
	// leads is false for a process that took the lead's seat later.
	leads bool
	// seated closes when a follower has started, or failed to for the reason in absent.
	seated chan struct{}
	absent error
}

// seatFollowers brings at least count followers, and all from an earlier run, up to the lead's build.
func (c *crew) seatFollowers(ctx context.Context, count int) {
	// They may still be starting when the run ends, and serve the next.
	ctx, c.stopSeating = context.WithCancel(context.WithoutCancel(ctx))
	for len(c.followers) < count {
		c.followers = append(c.followers, &seat{crew: c, number: len(c.followers) + 2})
	}
	for _, s := range c.followers {
		s.seated = make(chan struct{})
		go func() {
			defer close(s.seated)
			s.absent = s.follow(ctx)
		}()
	}
}

func (s *seat) follow(ctx context.Context) (err error) {
	remade := false
	if s.tree == nil {
		s.tree, err = s.crew.run.reni.Follower(ctx, s.number)
	} else {
		remade, err = s.tree.Renew(ctx)
	}
	if err != nil || remade {
		s.leave()
	}
	if err != nil {
		return err
	}
	if s.alive() {
		// One that fails at this is closed, and replaced.
		if _, err := s.update(ctx, protocol.Update{Prepare: s.crew.update.Prepare}); err == nil {
			_ = s.build(ctx)
		}
	}
	return s.revive(ctx)
}

func (c *crew) dismiss() {
	if c.stopSeating != nil {
		c.stopSeating()
	}
	var leaving sync.WaitGroup
	for _, s := range c.followers {
		leaving.Go(func() {
			<-s.seated
			s.leave()
			s.tree.Close()
		})
	}
	c.lead.leave()
	leaving.Wait()
}

func (s *seat) leave() {
	if s.worker != nil {
		s.worker.Shutdown()
	}
}

func (s *seat) alive() bool { return s.worker != nil && s.worker.Alive() }

// prepare starts a process in the seat and takes it through hello and prepare.
func (s *seat) prepare(ctx context.Context, lead bool) (prepared protocol.Prepared, err error) {
	c, r := s.crew, s.crew.run
	hello := protocol.Hello{
		Version: protocol.Version, Worker: s.number, Lead: lead,
		Tree: s.tree.Path, Shared: c.shared, Cache: c.project.launch.Cache, Origin: r.Root,
		Project: c.project.dir, Manifests: c.project.manifests, Settings: c.project.launch.Settings,
		SetupRan: r.Config.Run.Setup != "", Install: r.Install, MemoryLimitMB: int(c.memoryLimit >> 20),
	}
	if hello.Scratch, err = r.reni.Folder(fmt.Sprint("scratch", s.number)); err != nil {
		return prepared, err
	}
	temp, err := r.reni.Folder(fmt.Sprint("tmp", s.number))
	if err != nil {
		return prepared, err
	}
	env := append(environment(s.tree.Path, s.number), "TMPDIR="+temp)
	if s.worker, err = process.Start(process.Spec{Command: c.command, Dir: s.tree.Path, Env: env}); err != nil {
		return prepared, err
	}
	if s.leads = lead; lead {
		s.worker.OnProgress = func(message string) { c.run.tell(Progress{Message: message}) }
	}

	var ready protocol.Ready
	if err := s.worker.Call(ctx, protocol.TypeHello, hello, protocol.TypeReady, &ready, nil); err != nil {
		return prepared, err
	}
	if ready.Version != protocol.Version {
		s.worker.Close()
		return prepared, fmt.Errorf("the worker speaks protocol version %d and kalku version %d; update the older one", ready.Version, protocol.Version)
	}
	s.can = ready.Capabilities
	err = s.worker.Call(ctx, protocol.TypePrepare, protocol.Prepare{Files: c.project.files}, protocol.TypePrepared, &prepared, nil)
	return prepared, err
}

func (s *seat) update(ctx context.Context, update protocol.Update) (prepared protocol.Prepared, err error) {
	err = s.worker.Call(ctx, protocol.TypeUpdate, update, protocol.TypePrepared, &prepared, nil)
	return prepared, err
}

func (s *seat) build(ctx context.Context) error {
	if err := s.worker.Call(ctx, protocol.TypeBuild, s.crew.build, protocol.TypeBuilt, nil, nil); err != nil {
		return err
	}
	s.worker.RecordIdleMemory()
	return nil
}

// revive makes sure that a built worker is in the seat.
func (s *seat) revive(ctx context.Context) error {
	if s.alive() {
		return nil
	}
	if _, err := s.prepare(ctx, false); err != nil {
		return err
	}
	return s.build(ctx)
}

// tidy removes all that the last tests left: processes, files, and state in a tainted worker.
func (s *seat) tidy(ctx context.Context, tainted bool) error {
	if s.alive() {
		s.worker.KillOrphans()
	}
	remade, err := s.tree.Restore(ctx)
	if err != nil {
		return fmt.Errorf("cannot put the worker's copy back: %w", err)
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
func (s *seat) refresh(ctx context.Context, request string) {
	if !s.alive() {
		return
	}
	if !slices.Contains(s.can, request) {
		s.worker.Close()
		return
	}
	ctx, cancel := context.WithTimeout(ctx, patience.refresh)
	defer cancel()
	_ = s.worker.Call(ctx, request, nil, request, nil, nil)
}
