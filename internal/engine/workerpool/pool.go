// Package workerpool starts, replaces and stops the workers of one project. One of them, the lead, does what is done only once.
package workerpool

import (
	"context"
	"sync"
	"time"

	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/internal/reni"
	"github.com/kalku/action/internal/timeouts"
)

// Config is what all the workers of a project are started with.
type Config struct {
	// Prefix goes before Command, and before any other command that runs the project's code.
	Prefix, Command []string
	// Hello lacks what is a worker's own: its number, tree and scratch folder.
	Hello protocol.Hello
	// Files are those in scope.
	Files []string
	// Env returns the variables of the worker with this number and tree.
	Env func(tree string, worker int) []string
}

// Pool is the workers of one project. It takes one call at a time.
type Pool struct {
	shared    *shared
	lead      *Slot
	followers []*Slot
	// stopStarting ends the start-up of followers that were not ready before the work ran out.
	stopStarting context.CancelFunc
}

// shared is what a slot needs to start a worker and bring it as far as the others.
type shared struct {
	Config
	reni  *reni.Reni
	build protocol.Build
	// baseline is replaced, never changed, so a slot can tell whether its worker has the latest.
	baseline     *protocol.Baseline
	compileLimit time.Duration
}

// New returns a pool in which nothing runs yet.
func New(config Config, workspace *reni.Reni, leadTree *reni.Tree) *Pool {
	s := &shared{Config: config, reni: workspace}
	return &Pool{shared: s, lead: &Slot{shared: s, number: 1, tree: leadTree}, stopStarting: func() {}}
}

// OnProgress sets who gets the lead's progress messages.
func (p *Pool) OnProgress(tell func(message string)) { p.lead.onProgress = tell }

// Started reports whether the lead is running.
func (p *Pool) Started() bool { return p.lead.alive() }

// CanUpdate reports whether the lead can serve another run.
func (p *Pool) CanUpdate() bool {
	return p.lead.alive() && p.lead.leads && p.lead.Can(protocol.TypeUpdate)
}

// Spells are those that the lead offers, or nil if it did not say.
func (p *Pool) Spells() []string { return p.lead.ready.Spells }

// Prepare starts the lead, or tells one that is running of the edits to its tree.
func (p *Pool) Prepare(ctx context.Context, edits protocol.Update) (protocol.Prepared, error) {
	if p.lead.alive() {
		return p.lead.update(ctx, edits)
	}
	return p.lead.start(ctx, true)
}

// Sites asks the lead for the sites of these spells.
func (p *Pool) Sites(ctx context.Context, spells []string) (found protocol.Sites, err error) {
	err = p.lead.worker.Call(ctx, protocol.TypeSites, protocol.FindSites{Files: p.shared.Files, Spells: spells}, protocol.TypeSites, &found, nil)
	return found, err
}

// Build has the lead build these sites. The other workers, up to count in all, then start in the background.
func (p *Pool) Build(ctx context.Context, build protocol.Build, count int) error {
	p.shared.build = build
	if err := p.shared.reni.Seal(ctx, p.lead.tree); err != nil {
		return err
	}
	began := time.Now()
	if err := p.lead.build(ctx); err != nil {
		return err
	}
	p.shared.compileLimit = max(p.shared.compileLimit, timeouts.MinCompile, timeouts.CompileFactor*time.Since(began))

	// They may still be starting when the run ends, and serve the next.
	ctx, p.stopStarting = context.WithCancel(context.WithoutCancel(ctx))
	for len(p.followers)+1 < count {
		p.followers = append(p.followers, &Slot{shared: p.shared, number: len(p.followers) + 2})
	}
	for _, s := range p.followers {
		s.started = make(chan struct{})
		go func() {
			defer close(s.started)
			s.startErr = s.follow(ctx)
		}()
	}
	return nil
}

// Baseline has the lead run the tests with no wekufe, but for those to skip.
func (p *Pool) Baseline(ctx context.Context, skip []string) (run protocol.Baseline, err error) {
	if err := p.lead.ensureRunning(ctx); err != nil {
		return run, err
	}
	err = p.lead.worker.Call(ctx, protocol.TypeBaseline, protocol.RunBaseline{Skip: skip}, protocol.TypeBaseline, &run, func(message protocol.Message) error {
		switch message.Type {
		case protocol.TypeSuite:
			run.Suites = append(run.Suites, protocol.Suite{})
			return message.Decode(&run.Suites[len(run.Suites)-1])
		case protocol.TypeTest:
			run.Tests = append(run.Tests, protocol.Test{})
			return message.Decode(&run.Tests[len(run.Tests)-1])
		}
		return nil
	})
	if err != nil {
		return run, err
	}
	p.lead.worker.RecordIdleMemory()
	return run, p.lead.cleanUp(ctx, false)
}

// HandOver gives each worker that asks for it this baseline, before its next cast.
func (p *Pool) HandOver(baseline protocol.Baseline) { p.shared.baseline = &baseline }

// Lead returns the first slot.
func (p *Pool) Lead() *Slot { return p.lead }

// Slots returns the lead, and then the followers.
func (p *Pool) Slots() []*Slot { return append([]*Slot{p.lead}, p.followers...) }

// AwaitFollowers gives those that an earlier run left starting a while to finish, and then stops them.
func (p *Pool) AwaitFollowers(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, timeouts.Follower)
	defer cancel()
	defer context.AfterFunc(ctx, p.stopStarting)()
	for _, s := range p.followers {
		<-s.started
	}
}

// Stop ends every worker.
func (p *Pool) Stop() {
	p.stopStarting()
	var stopping sync.WaitGroup
	for _, s := range p.followers {
		stopping.Go(func() {
			<-s.started
			s.stop()
			s.tree.Close()
		})
	}
	p.lead.stop()
	stopping.Wait()
}
