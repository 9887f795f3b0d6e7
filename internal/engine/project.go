package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/kalku/action/internal/cache"
	"github.com/kalku/action/internal/confine"
	"github.com/kalku/action/internal/engine/coverage"
	"github.com/kalku/action/internal/engine/discover"
	"github.com/kalku/action/internal/engine/plan"
	"github.com/kalku/action/internal/engine/verdictcache"
	"github.com/kalku/action/internal/engine/workerpool"
	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/internal/reni"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/timeouts"
)

// workers is a project's pool, with what a session has to remember of it.
type workers struct {
	pool    *workerpool.Pool
	command []string
	// toolchain stands for the toolchain and dependencies that the lead started with.
	toolchain cache.Key
	// edits are those that a kept lead has yet to hear of.
	edits protocol.Update
	// baseline holds, by wekufe id, the sites of the last build and baseline, for as long as those hold.
	baseline map[string]builtSite
	covered  coverage.Coverage
}

// builtSite is a site's key in the workers' build, and the tests that reach it.
type builtSite struct {
	key   int
	reach coverage.Reach
}

// project is one project on its way through the stages.
type project struct {
	discover.Work
	run      run
	lease    *lease
	workers  *workers
	findings Findings
}

// planned is a plan, and the jobs in it that have no verdict yet.
type planned struct {
	plan.Plan
	version verdictcache.Version
	saved   *verdictcache.Verdicts
	open    []*plan.Job
}

func measureProject(ctx context.Context, r run, l *lease, work discover.Work, rules plan.Rules) Findings {
	p := &project{Work: work, run: r, lease: l, findings: Findings{Subject: work.String(), Files: work.Files, Warnings: slices.Clone(l.warnings)}}
	p.findings.Err = p.measure(ctx, rules)
	if !l.reusable && l.workers != nil {
		l.workers.pool.Stop()
		l.workers = nil
	}
	return p.findings
}

func (p *project) measure(ctx context.Context, rules plan.Rules) (err error) {
	began := time.Now()
	p.run.progress(Progress{Message: "preparing " + p.String()})
	if p.lease.workers == nil {
		if p.lease.workers, err = p.newWorkers(ctx); err != nil {
			return err
		}
	}
	p.workers = p.lease.workers
	p.workers.pool.OnProgress(func(message string) { p.run.progress(Progress{Message: message}) })

	if !p.run.request.Casts() {
		return p.stopShort(ctx, rules.Spells)
	}
	todo, err := p.plan(ctx, rules)
	p.findings.Timing.Prepare += time.Since(began).Milliseconds()
	if err != nil {
		return err
	}
	p.findings.Account = todo.Account
	if len(todo.open) < len(todo.Jobs) {
		notes := todo.saved.Notes()
		p.findings.Reaching, p.findings.KnownFailures = slices.Clone(notes.Reaching), notes.KnownFailures
	}
	if len(todo.open) > 0 {
		// When the run is cut short, finished verdicts are kept and the rest stay not_run.
		if err := p.judge(ctx, todo); err != nil && ctx.Err() == nil {
			return err
		}
	}
	for _, j := range todo.Jobs {
		if outOfSample := j.Wekufe.Outcome == report.NotRun && j.Wekufe.Cached; !outOfSample {
			p.findings.Wekufe = append(p.findings.Wekufe, j.Finished())
		}
	}
	joinByWitness(p.findings.Wekufe)
	return nil
}

// stopShort serves the requests that cast nothing.
func (p *project) stopShort(ctx context.Context, spells []string) error {
	req := p.run.request
	known, err := p.takeInventory(ctx, spells)
	if err != nil {
		return err
	}
	p.findings.Projects = []report.Project{{Language: p.Language.Name, Dir: p.Dir, Toolchain: known.Prepared.Toolchain}}
	version, err := p.version(known)
	switch {
	case err != nil || req.PrepareOnly:
		return err
	case req.SaveBaseline:
		return p.baseliner(version).saveAll(ctx, known.Prepared, &p.findings)
	}
	return p.baseliner(version).checkBuild(ctx, known.Found.Sites, &p.findings)
}

func (p *project) version(known verdictcache.Inventory) (verdictcache.Version, error) {
	return verdictcache.ReadVersion(p.lease.inputs, p.String(), known, p.Language.Tests.HoldsOnlyTests)
}

func (p *project) baseliner(version verdictcache.Version) baseliner {
	return baseliner{p.String(), p.workers.pool, version, p.run.request.Config.Run, p.run.filter.Tests, p.run.progress}
}

func (p *project) newWorkers(ctx context.Context) (*workers, error) {
	req, launch := p.run.request, p.run.request.launch(p.Project)
	if err := os.MkdirAll(launch.Cache, 0o755); err != nil {
		return nil, errors.Join(err, errors.New("set KALKU_CACHE_DIR to a folder you can write to"))
	}
	ctx, cancel := timeouts.Within(ctx, timeouts.ProjectCommand, "building the worker")
	defer cancel()
	command, err := p.Language.Command(ctx, launch)
	if err != nil {
		return nil, err
	}
	config := workerpool.Config{
		Command: command, Files: p.Files,
		Env: func(tree string, worker int) []string { return p.lease.WorkerEnv(tree, worker, p.Language.Name) },
		Hello: protocol.Hello{
			Cache: launch.Cache, Origin: req.Root, Project: p.Dir, Manifests: p.Manifests, Settings: launch.Settings,
			SetupRan: req.Config.Run.Setup != "", Install: req.Install, MemoryLimitMB: req.memoryLimitMB(),
		},
	}
	if config.Prefix, err = p.lease.Confine(ctx, nil, append(confine.Caches(p.Language.Toolchain), launch.Cache)); err != nil {
		return nil, err
	}
	if config.Hello.Shared, err = p.lease.Reni.Folder("shared"); err != nil {
		return nil, err
	}
	return &workers{pool: workerpool.New(config, p.lease.Reni, p.lease.Lead), command: command}, nil
}

// plan spares the lead when a saved inventory shows that all that is left to do needs no new build.
func (p *project) plan(ctx context.Context, rules plan.Rules) (todo planned, err error) {
	question := []any{p.String(), p.run.request.Root, p.workers.command, p.Files, rules.Spells}
	known, usable := verdictcache.LoadInventory(p.lease.inputs, question)
	// A lead that is kept has to hear of every edit.
	if usable = usable && len(p.workers.edits.Edited) == 0; usable {
		outside, err := p.outsideKey(ctx, known.Prepared)
		usable = err == nil && outside == known.Outside
	}
	if usable {
		todo, err = p.planFrom(known, rules)
		usable = err == nil && !slices.ContainsFunc(todo.open, func(j *plan.Job) bool {
			_, built := p.workers.baseline[j.Wekufe.ID]
			return !built || p.workers.toolchain != known.ToolchainKey()
		})
	}
	if !usable {
		if known, err = p.takeInventory(ctx, rules.Spells); err != nil {
			return planned{}, err
		}
		verdictcache.SaveInventory(p.lease.inputs, question, known)
	}

	p.findings.Projects = []report.Project{{Language: p.Language.Name, Dir: p.Dir, Toolchain: known.Prepared.Toolchain}}
	if known.Spells != nil {
		p.findings.LackingSpells = slices.DeleteFunc(slices.Clone(rules.Spells), func(name string) bool { return slices.Contains(known.Spells, name) })
	}
	p.standAside(known.Prepared.Uncacheable)
	if usable {
		return todo, nil
	}
	return p.planFrom(known, rules)
}

func (p *project) planFrom(known verdictcache.Inventory, rules plan.Rules) (todo planned, err error) {
	files := make([]plan.File, len(p.Files))
	for i, file := range p.Files {
		content, err := reni.ReadInside(p.lease.Lead.Path, file)
		if err != nil {
			return planned{}, err
		}
		files[i] = plan.File{Path: file, Language: p.Language.Name, Text: string(content), Lines: p.run.request.scope().Lines(file), Lexer: p.Language.Source.Lexer}
	}
	if todo.version, err = p.version(known); err != nil {
		return planned{}, err
	}
	todo.saved = verdictcache.Open(todo.version)
	if todo.Plan, err = plan.Make(files, known.Found, rules); err != nil {
		return planned{}, err
	}
	for i := range todo.Jobs {
		j, reused := &todo.Jobs[i], true
		if j.Wekufe.Outcome == report.NotRun {
			j.Wekufe, reused = todo.saved.IfSameTree(*j, neededDepth(p.run))
		}
		if !reused {
			todo.open = append(todo.open, j)
		}
	}
	return todo, nil
}

func (p *project) takeInventory(ctx context.Context, spells []string) (taken verdictcache.Inventory, err error) {
	w := p.workers
	resumed, edits := w.pool.Started(), w.edits
	w.baseline, w.edits = nil, protocol.Update{}
	if taken.Prepared, err = w.pool.Prepare(ctx, edits); err == nil {
		taken.Spells = w.pool.Spells()
		if taken.Outside, err = p.outsideKey(ctx, taken.Prepared); errors.Is(err, cache.ErrTooLarge) {
			taken.Prepared.Uncacheable, err = fmt.Sprintf("the tests may read too much outside the repository (%v)", err), nil
		}
	}
	if resumed && (err != nil || taken.ToolchainKey() != w.toolchain) {
		return taken, errNotWarm
	}
	if w.toolchain = taken.ToolchainKey(); err != nil || p.run.request.PrepareOnly {
		return taken, err
	}
	taken.Found, err = w.pool.Sites(ctx, spells)
	return taken, err
}

// remembers reports whether anything of this run can serve a later one.
func (p *project) remembers() bool {
	return p.lease.reusable || (!p.run.request.NoCache && !p.run.request.PrepareOnly)
}

// outsideKey stands for the content of the dependencies, and of whatever the checkout's links lead to.
func (p *project) outsideKey(ctx context.Context, prepared protocol.Prepared) (cache.Key, error) {
	if !p.remembers() {
		return cache.Key{}, nil
	}
	cacheRoot, err := p.run.request.CacheRoot()
	if err != nil {
		return cache.Key{}, err
	}
	skip := func(dir string) bool { return dir == cacheRoot || discover.Disposable(dir, p.run.session.languages) }
	content, err := cache.Folders(ctx, slices.Concat(prepared.OutsideTrees, p.lease.Lead.OutsideLinks), skip, verdictcache.Store(cacheRoot))
	return cache.KeyOf(cache.Paths(prepared.Outside), content), err
}

// standAside says why nothing of this run will serve a later one, if there is a reason.
func (p *project) standAside(reason string) {
	if reason != "" && p.remembers() {
		p.findings.Warnings = append(p.findings.Warnings, fmt.Sprintf("%s: nothing is kept for the next run, because %s", p, reason))
		p.lease.reusable = false
	}
}
