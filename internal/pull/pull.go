// Package pull sets up the run for a pull request, or any change that is judged against a base,
// so that the change cannot loosen its own gate unseen. It knows git, and nothing of where the repository is hosted.
package pull

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/kalku/action/internal/diffscope"
	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/git"
	"github.com/kalku/action/internal/language"
	"github.com/kalku/action/internal/report"
)

// Source says where a change is, and what it is judged against.
type Source struct {
	// Root is a checkout, however shallow, and Dir the folder in it that the run keeps to.
	Root, Dir string
	// Remote supplies the commits that the checkout lacks.
	Remote git.Remote
	// Head is the commit that reviewers see. The checkout is of it, or of its test merge.
	// When it is empty, whatever is checked out is taken.
	Head string
	// Base is the base's commit, or the remote's name for it.
	// A test merge names its own base, which is fresher and wins unless ForceBase is set.
	Base      string
	ForceBase bool
	// Fallback, if set, stands in for a Base that cannot be had.
	Fallback string
	// All mutates every line, not just the changed ones.
	All bool
	// Watched names more files that can change the gate. A change to one is listed among the settings.
	Watched []string
	Advice  Advice
}

// Advice ends the errors about a checkout with what to do, in the terms of whatever made the checkout. Each may be empty.
type Advice struct {
	// NoCheckout is for a repository with no commit checked out, and WrongCheckout for one at a commit that is not the change's.
	NoCheckout, WrongCheckout string
	// MissingBase is for a base that could not be fetched.
	MissingBase string
}

// Pull is a change that is ready to be measured.
type Pull struct {
	// Request has the scope and the guarded settings. The caller adds its own limits.
	Request engine.Request

	repo      *git.Repo
	files     *os.Root
	languages []language.Language
	// checkedOut is on disk and head is what reviewers see; start is where the change
	// begins, and base the commit whose settings gate it.
	checkedOut, head, start, base string
	// baseRef is the name by which the base was asked for.
	baseRef string
	// before gives the earlier path of each file that the change touches.
	before   map[string]string
	loosened report.Loosened
	warnings []string
}

// Open fetches what the checkout lacks and reads the change. The caller closes the result.
func Open(ctx context.Context, source Source, languages []language.Language) (*Pull, error) {
	files, err := os.OpenRoot(source.Root)
	if err != nil {
		return nil, err
	}
	repo, err := diffscope.Open(ctx, source.Root, languages)
	if err != nil {
		return nil, errors.Join(err, files.Close())
	}
	p := &Pull{repo: repo, files: files, languages: languages}
	if err := p.read(ctx, source); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// Close removes what was fetched.
func (p *Pull) Close() {
	p.repo.Close()
	_ = p.files.Close()
}

// Finish adds to the run's report where its findings are in the head, and what the change loosens.
// It needs no network. If it fails, the report says so and is incomplete.
func (p *Pull) Finish(ctx context.Context, r *report.Report) {
	r.Loosened.Waivers = slices.Concat(p.loosened.Waivers, r.Loosened.Waivers)
	r.Loosened.Settings = slices.Concat(p.loosened.Settings, r.Loosened.Settings)
	r.Warnings = append(r.Warnings, p.warnings...)
	if len(r.Wekufe) == 0 && r.Complete && r.Scope.Kind == report.ScopeDiff && p.start == p.checkedOut {
		r.Empty = "the base already holds this commit, so there is nothing to compare"
	}
	if err := errors.Join(p.listGenerated(ctx, r), placeInHead(ctx, p.repo, r, p.head, p.head != p.checkedOut)); err != nil && ctx.Err() == nil {
		r.Errors = append(r.Errors, err.Error())
	}
	r.Conclude()
}

func (p *Pull) read(ctx context.Context, source Source) error {
	if err := p.findCommits(ctx, source); err != nil {
		return err
	}
	diff, err := diffscope.Between(ctx, p.repo, p.start, p.checkedOut, p.languages)
	if err != nil {
		return err
	}
	p.before = diff.Before
	p.Request = engine.Request{
		Root: source.Root, Dir: source.Dir, Changed: diff.Scope, Past: diff.Past,
		Scope: report.Scope{Kind: report.ScopeDiff, Base: p.start, BaseRef: p.baseRef, Head: p.head},
	}
	if source.All {
		p.Request.Scope.Kind, p.Request.Changed, p.Request.Past = report.ScopeAll, nil, diffscope.Past{}
	}
	if p.Request.Config, err = p.guardedConfig(ctx, source.Dir); err != nil {
		return err
	}
	isSource := func(file string) bool { return p.Request.Config.IsSource(file, p.languages) }
	if err := diff.Hidden.Check(source.Dir, isSource); err != nil {
		return err
	}
	p.listWatched(source.Watched)
	return errors.Join(p.listWaivers(ctx), p.listScore(ctx))
}
