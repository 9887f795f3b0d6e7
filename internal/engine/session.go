package engine

import (
	"context"
	"errors"
	"fmt"
	"math/bits"
	"path"
	"slices"

	"github.com/kalku/action/internal/cache"
	"github.com/kalku/action/internal/engine/discover"
	"github.com/kalku/action/internal/engine/verdictcache"
	"github.com/kalku/action/internal/engine/workspace"
	"github.com/kalku/action/internal/language"
	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/internal/reni"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/waiver"
)

// errNotWarm says that the kept workers turned out to be of no use. The project is measured again without them.
var errNotWarm = errors.New("the warm workers cannot take this edit")

// Session takes one run at a time, and keeps its workers for the next. They serve it when it asks
// for the same files of one project, and nothing has changed but the text of that language's files.
type Session struct {
	languages []language.Language
	analyses  []Analysis
	once      bool
	kept      *lease
}

// lease is a workspace that a run holds, with what the next run needs to take it over.
type lease struct {
	*workspace.Workspace
	inputs verdictcache.Inputs
	// reusable says that the session may keep it, and resumed that it did.
	reusable, resumed bool
	// key stands for all that the next run must share with this one, and stamps tell which files it has edited.
	key    cache.Key
	stamps reni.Stamps
	// workers are those of the last project, kept only if it is reusable.
	workers *workers
	// warnings are for the project that is measured in it.
	warnings []string
}

// NewSession returns a session with nothing warm yet. Close it when done.
func NewSession(languages []language.Language, analyses ...Analysis) *Session {
	return &Session{languages: languages, analyses: analyses}
}

// Run gives the report that the package's Run would.
func (s *Session) Run(ctx context.Context, req Request, progress func(Progress)) *report.Report {
	r := run{session: s, request: req, progress: serialized(progress), casts: new(0)}.report(ctx)
	if ctx.Err() != nil {
		r.Errors = []string{"the run was interrupted"}
		r.Conclude()
	}
	return r
}

// Close ends the workers and removes the reni.
func (s *Session) Close() error {
	kept := s.kept
	s.kept = nil
	return kept.close()
}

// acquire returns the workspace that the last run left if it suits this work, and else a new one.
func (s *Session) acquire(ctx context.Context, r run, layout discover.Layout, work []discover.Work) (l *lease, err error) {
	req := r.request
	l = &lease{reusable: !s.once && len(work) == 1 && req.Casts()}
	if l.reusable && req.Config.Run.Setup != "" {
		l.reusable, l.warnings = false, []string{"no worker is kept warm, because run.setup has to run again for each run"}
	}
	if l.reusable {
		l.key = cache.KeyOf(req.Root, req.Scope.Head, req.Config, req.CacheDir, req.NoCache, work[0].String(), work[0].Files)
		// Before any copy is made, so that a save in between is seen next time.
		if l.stamps, err = layout.Origin.Stamp(ctx); err != nil {
			return nil, err
		}
		if kept := s.kept; kept != nil && kept.key == l.key && kept.takeEdits(ctx, l.stamps, req.Root, work[0].Language) {
			s.kept = nil
			return kept, nil
		}
	}
	if err := s.Close(); err != nil {
		return nil, err
	}
	if l.Workspace, err = workspace.Open(ctx, layout.Origin, layout.Languages, req.Config.Run, func() { r.progress(Progress{Message: "running setup"}) }); err != nil {
		return nil, err
	}
	if len(work) > 0 && !req.NoCache && !req.PrepareOnly {
		if l.inputs, err = readInputs(ctx, r, layout, l.Lead.Path); err != nil {
			return nil, errors.Join(err, l.close())
		}
	}
	return l, nil
}

// release keeps a workspace whose lead can take another run, and removes any other. l may be nil.
func (s *Session) release(l *lease) error {
	if l != nil && l.reusable && l.workers != nil && l.workers.pool.CanUpdate() {
		s.kept = l
		return nil
	}
	return l.close()
}

// takeEdits brings the lead's tree up to the checkout, and reports whether the workers can go on from there.
func (l *lease) takeEdits(ctx context.Context, now reni.Stamps, root string, known *language.Language) bool {
	edited, only := now.EditedSince(l.stamps)
	if !only || slices.ContainsFunc(edited, func(file string) bool { return !isSource(file, *known) }) {
		return false
	}
	l.workers.pool.AwaitFollowers(ctx)
	l.stamps, l.resumed = now, true
	if len(edited) == 0 {
		return true
	}
	before, err := l.Reni.TakeEdits(ctx, l.Lead, root, edited)
	l.workers.edits, l.workers.baseline = protocol.Update{Edited: edited, Before: before}, nil
	return err == nil && l.inputs.Reread(edited) == nil
}

func (l *lease) close() error {
	if l == nil {
		return nil
	}
	if l.workers != nil {
		l.workers.pool.Stop()
	}
	return l.Close()
}

func isSource(file string, known language.Language) bool {
	return slices.Contains(known.Extensions, path.Ext(file))
}

// readInputs reads the tree as the setup command left it, since that may have brought in anything.
func readInputs(ctx context.Context, r run, layout discover.Layout, tree string) (verdictcache.Inputs, error) {
	req, c := r.request, r.request.Config
	cacheRoot, err := req.CacheRoot()
	if err != nil {
		return verdictcache.Inputs{}, err
	}
	// Machines of one kind differ by a few megabytes, so a default memory limit counts by its magnitude.
	settings := []any{
		req.Install, fmt.Sprint(c.Languages), c.Workers, c.Run.Setup, c.Run.SetupDir, c.Run.Confine, c.Run.KnownFailures,
		c.Run.TimeoutFloorMS, c.Run.MemoryLimitMB, bits.Len(uint(req.memoryLimitMB())), r.filter.CacheKey, r.filter.Sample,
	}
	skip := func(dir string) bool {
		// What setup installs or builds differs in its paths and times from one run to the next.
		return path.Base(dir) == ".git" || dir == path.Dir(waiver.ScoreFile) || layout.Origin.LeavesOut(dir)
	}
	return verdictcache.ReadInputs(ctx, verdictcache.Store(cacheRoot), tree, settings, skip, func(file string) bool {
		return slices.ContainsFunc(layout.Languages, func(known language.Language) bool {
			return isSource(file, known) || known.Tests.IsTestFile(file)
		})
	})
}
