package engine

import (
	"context"
	"errors"
	"path"
	"slices"
	"time"

	"github.com/kalku/action/internal/cache"
	"github.com/kalku/action/internal/language"
	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/internal/reni"
	"github.com/kalku/action/internal/report"
)

// errCold ends a run whose kept workers turn out to be of no use; it starts again without them.
var errCold = errors.New("the warm workers cannot take this edit")

// Session takes one run at a time, and keeps its workers for the next. They serve it when it asks
// for the same files of one project, and nothing has changed but the text of that language's files.
type Session struct {
	languages []language.Language
	once      bool
	kept      *workspace
}

// warmth is what a workspace needs to serve another run.
type warmth struct {
	// terms stands for all that must be the same.
	terms  cache.Key
	stamps reni.Stamps
	crew   *crew
}

// NewSession returns a session with nothing warm yet. Close it when done.
func NewSession(languages []language.Language) *Session { return &Session{languages: languages} }

// Run gives the report that the package's Run would.
func (s *Session) Run(ctx context.Context, req Request, progress func(Progress)) *report.Report {
	began := time.Now()
	budgeted := ctx
	if req.Budget > 0 {
		var cancel context.CancelFunc
		budgeted, cancel = context.WithTimeoutCause(ctx, req.Budget, errBudget)
		defer cancel()
	}
	var r *run
	err := errCold
	for errors.Is(err, errCold) {
		r = newRun(req, progress)
		r.session = s
		err = r.measure(budgeted)
	}
	if err != nil {
		r.fail(budgeted, err)
	}
	if ctx.Err() != nil {
		r.report.Errors = []string{errInterrupted.Error()}
	}
	r.report.Timing.Total = time.Since(began).Milliseconds()
	r.report.Conclude()
	return r.report
}

// Close ends the workers and removes the reni.
func (s *Session) Close() error {
	defer func() { s.kept = nil }()
	return s.kept.close()
}

// moveIn gives the run the workspace that the last one left, or else a new one.
func (r *run) moveIn(ctx context.Context, l *layout, projects []*project, drivers int) (err error) {
	var wanted *warmth
	if !r.session.once && len(projects) == 1 && drivers == 0 {
		p := projects[0]
		wanted = &warmth{terms: cache.KeyOf(r.Root, r.Scope.Head, r.Config, r.CacheDir, r.NoCache, p.language.Name, p.dir, p.files)}
		// Before any copy is made, so that a save in between is seen next time.
		if wanted.stamps, err = l.origin.Stamp(ctx); err != nil {
			return err
		}
		if edited, ok := r.session.kept.suits(wanted, p); ok {
			r.workspace, r.session.kept = r.session.kept, nil
			r.warm.stamps = wanted.stamps
			return r.takeEdits(ctx, edited)
		}
	}
	if err := errors.Join(r.session.Close(), r.open(ctx, l.origin)); err != nil {
		return err
	}
	r.warm = wanted
	return nil
}

func (w *workspace) suits(wanted *warmth, p *project) (edited []string, ok bool) {
	if w == nil || w.warm.terms != wanted.terms {
		return nil, false
	}
	edited, ok = wanted.stamps.EditedSince(w.warm.stamps)
	foreign := func(file string) bool { return !slices.Contains(p.language.Extensions, path.Ext(file)) }
	return edited, ok && !slices.ContainsFunc(edited, foreign)
}

func (r *run) takeEdits(ctx context.Context, edited []string) error {
	c := r.warm.crew
	for _, s := range c.followers {
		<-s.seated
	}
	c.run, r.report.Warm = r, true
	if len(edited) == 0 {
		return nil
	}
	c.baselined, c.update.Edited = nil, edited
	var err error
	c.update.Before, err = r.reni.TakeEdits(ctx, r.lead, r.Root, edited)
	if err = errors.Join(err, r.memory.reread(r.lead.Path, edited)); err != nil {
		c.lead.leave()
		return errCold
	}
	return nil
}

// leave hands the workspace to the session if its lead can take another run, and else removes it.
func (r *run) leave() {
	if r.workspace != nil && r.warm != nil && r.warm.crew != nil {
		if lead := r.warm.crew.lead; lead.alive() && lead.leads && slices.Contains(lead.can, protocol.TypeUpdate) {
			r.session.kept = r.workspace
			return
		}
	}
	if err := r.close(); err != nil {
		r.warn("the workspace could not be removed: %v", err)
	}
}
