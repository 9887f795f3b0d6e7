package engine

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/kalku/action/internal/pool"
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
	worker *pool.Worker
	can    []string
	// seated closes when a follower has started, or failed to.
	seated chan struct{}
}

func (c *crew) seatFollowers(ctx context.Context, count int) {
	ctx, c.stopSeating = context.WithCancel(ctx)
	for i := range count {
		s := &seat{crew: c, number: i + 2, seated: make(chan struct{})}
		c.followers = append(c.followers, s)
		go func() {
			defer close(s.seated)
			var err error
			if s.tree, err = c.run.reni.Follower(ctx, s.number); err == nil {
				err = s.revive(ctx)
			}
			if err != nil && ctx.Err() == nil {
				c.run.warn("%s: worker %d did not start, so the others did its share: %v", c.project, s.number, err)
			}
		}()
	}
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
	if s.worker, err = pool.Start(pool.Spec{Command: c.command, Dir: s.tree.Path, Env: env}); err != nil {
		return prepared, err
	}
	if lead {
		s.worker.OnProgress = func(message string) { r.tell(Progress{Message: message}) }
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

func (s *seat) build(ctx context.Context) error {
	if err := s.worker.Call(ctx, protocol.TypeBuild, s.crew.build, protocol.TypeBuilt, nil, nil); err != nil {
		return err
	}
	s.worker.Weigh()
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
	ctx, cancel := context.WithTimeout(ctx, refreshPatience)
	defer cancel()
	_ = s.worker.Call(ctx, request, nil, request, nil, nil)
}
