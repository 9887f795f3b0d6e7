package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kalku/action/internal/engine/discover"
	"github.com/kalku/action/internal/engine/plan"
	"github.com/kalku/action/internal/engine/workspace"
	"github.com/kalku/action/internal/language"
	"github.com/kalku/action/internal/reni"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/waiver"
)

var errBudget = errors.New("the time budget ran out before all sites were found; raise --budget")

// Run measures what req asks for. Whatever goes wrong is in the report, which then exits 2.
// When it returns, no process it started and no reni is left. progress may be nil.
func Run(ctx context.Context, req Request, languages []language.Language, progress func(Progress), analyses ...Analysis) *report.Report {
	return (&Session{languages: languages, analyses: analyses, once: true}).Run(ctx, req, progress)
}

// run is one request on its way through the stages.
type run struct {
	session  *Session
	request  Request
	filter   Filter
	progress func(Progress)
	// casts counts the wekufe that were cast, towards the request's limit.
	casts *int
	// nested marks a run that an analysis makes, which looks for no witnesses.
	nested bool
}

// outcome is all that a run found, before it is written as a report.
type outcome struct {
	layout     discover.Layout
	assignment discover.Assignment
	waivers    plan.Waivers
	ratchet    *float64
	findings   []Findings
	warm       bool
}

func (r run) report(ctx context.Context) *report.Report {
	began := time.Now()
	budgeted := ctx
	if r.request.Budget > 0 {
		var cancel context.CancelFunc
		budgeted, cancel = context.WithTimeoutCause(ctx, r.request.Budget, errBudget)
		defer cancel()
	}
	var found outcome
	if err := r.measure(budgeted, &found); err != nil {
		found.findings = append(found.findings, Findings{Err: causeOf(budgeted, err)})
	}
	result := writeReport(r.request, found)
	result.Timing.Total = time.Since(began).Milliseconds()
	return result
}

func (r run) measure(ctx context.Context, found *outcome) (err error) {
	req := r.request
	if found.layout, err = req.layOut(ctx, r.session.languages, r.filter.Revise); err != nil {
		return err
	}
	if found.waivers, err = readWaivers(req.Root); err != nil {
		return err
	}
	if found.ratchet, err = readRatchet(req); errors.Is(err, fs.ErrNotExist) {
		warning := fmt.Sprintf("score.ratchet is on, but %s does not exist; record a score with kalku ratchet", waiver.ScoreFile)
		found.findings = append(found.findings, Findings{Warnings: []string{warning}})
	} else if err != nil {
		return err
	}
	if found.assignment, err = discover.Assign(found.layout, req.scope(), r.filter.Files); err != nil {
		return err
	}

	// The workspace is opened when first needed, and given up before an analysis makes a run of its own.
	var held *lease
	acquire := func(ctx context.Context, work []discover.Work) (err error) {
		if held == nil {
			began := time.Now()
			held, err = r.session.acquire(ctx, r, found.layout, work)
			found.findings = append(found.findings, Findings{Timing: report.Timing{Prepare: time.Since(began).Milliseconds()}})
		}
		return err
	}
	release := func() {
		if err := r.session.release(held); err != nil {
			found.findings = append(found.findings, Findings{Warnings: []string{fmt.Sprintf("the workspace could not be removed: %v", err)}})
		}
		held = nil
	}
	defer release()
	add := func(findings ...Findings) {
		for _, f := range findings {
			f.Err = causeOf(ctx, f.Err)
			found.findings = append(found.findings, f)
		}
	}

	for _, work := range found.assignment.Work {
		for {
			if err := acquire(ctx, found.assignment.Work); err != nil {
				return err
			}
			findings := measureProject(ctx, r, held, work, r.rules(found))
			if !errors.Is(findings.Err, errNotWarm) {
				found.warm = held.resumed
				add(excuse(ctx, findings, work, found.layout, req))
				break
			}
			held.reusable = false
			release()
		}
	}

	for _, analysis := range r.session.analyses {
		add(analysis(ctx, Pass{
			Request: req, Layout: found.layout, Scope: req.scope(), Rules: r.rules(found), Before: slices.Clip(found.findings), Progress: r.progress,
			Workspace: func(ctx context.Context) (*workspace.Workspace, error) {
				if err := acquire(ctx, nil); err != nil {
					return nil, err
				}
				held.reusable = false
				return held.Workspace, nil
			},
			Measure: func(ctx context.Context, req Request, filter Filter) *report.Report {
				release()
				// The context has what is left of the budget.
				req.Budget = 0
				return run{&Session{languages: r.session.languages, once: true}, req, filter, withoutAlerts(r.progress), r.casts, true}.report(ctx)
			},
		})...)
	}
	return nil
}

// excuse turns the error of an optional language's project into unmeasured lines, if the checkout has another to measure.
func excuse(ctx context.Context, f Findings, work discover.Work, layout discover.Layout, req Request) Findings {
	if f.Err == nil || ctx.Err() != nil || !layout.Excuses(work.Project) {
		return f
	}
	reason, _, _ := strings.Cut(f.Err.Error(), "\n")
	excused := Findings{excused: f.Err, Subject: f.Subject, Files: f.Files, Timing: f.Timing, Warnings: []string{fmt.Sprintf("%s: %v", f.Subject, f.Err)}}
	source := slices.DeleteFunc(slices.Clone(f.Files), language.IsOtherNonSource)
	excused.Unmeasured = unmeasured(req, source, reason, "mend that, or list these files under run.exclude")
	return excused
}

// rules are those of the next plan.
func (r run) rules(found *outcome) plan.Rules {
	settings := r.request.Config.Run
	rules := plan.Rules{
		Spells: settings.Spells, ExcludeCalls: settings.ExcludeCalls, SkipNoise: settings.SkipNoise, Waivers: found.waivers,
		IDPrefix: r.request.Only, Wanted: r.filter.Wekufe, Shard: r.request.Scope.Shard,
	}
	for _, f := range found.findings {
		rules.Dealt += len(f.InScope)
	}
	return rules
}

// causeOf puts the end of the run in place of an error that it probably caused.
func causeOf(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// withoutAlerts is for a run within a run, whose red tests do not decide the exit code.
func withoutAlerts(progress func(Progress)) func(Progress) {
	return func(p Progress) {
		if !p.Alert {
			progress(p)
		}
	}
}

// serialized lets several goroutines call progress, which may be nil.
func serialized(progress func(Progress)) func(Progress) {
	var mu sync.Mutex
	return func(p Progress) {
		mu.Lock()
		defer mu.Unlock()
		if progress != nil {
			progress(p)
		}
	}
}

func readWaivers(root string) (plan.Waivers, error) {
	contents := map[string][]byte{}
	for _, name := range []string{waiver.EquivalentFile, waiver.AcceptedFile} {
		content, err := reni.ReadInside(root, name)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return plan.Waivers{}, fmt.Errorf("%w; make it a readable file inside the repository", err)
		}
		contents[name] = content
	}
	return plan.ParseWaivers(contents)
}

// readRatchet returns the recorded score, if the run is held to it.
func readRatchet(req Request) (*float64, error) {
	if !req.Casts() || !req.Config.Score.Ratchet || req.Scope.Kind != report.ScopeAll {
		return nil, nil
	}
	content, err := reni.ReadInside(req.Root, waiver.ScoreFile)
	if err != nil {
		return nil, err
	}
	score, err := waiver.ParseScore(content)
	return &score, err
}
