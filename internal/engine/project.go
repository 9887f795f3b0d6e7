package engine

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/spell"
)

// measureProject takes one project through the four stages.
func (r *run) measureProject(ctx context.Context, p *project) error {
	timing := &r.report.Timing
	lap := stopwatch()
	r.tell(Progress{Message: "preparing " + p.String()})
	crew, err := r.hire(ctx, p)
	if err != nil {
		return err
	}
	defer crew.dismiss()

	jobs, err := r.findJobs(ctx, crew)
	timing.Prepare += lap()
	if err != nil {
		return err
	}
	var open []*job
	for _, j := range jobs {
		if j.wekufe.Outcome == report.NotRun && !crew.recall.unchanged(j) {
			j.site.Key = len(open) + 1
			open = append(open, j)
		}
	}
	if len(open) > 0 {
		// When the run is cut short, finished verdicts are kept and the rest stay not_run.
		if err := r.settle(ctx, crew, open, lap); err != nil && ctx.Err() == nil {
			return err
		}
	}
	for _, j := range jobs {
		r.report.Wekufe = append(r.report.Wekufe, j.finished())
	}
	return nil
}

func (r *run) hire(ctx context.Context, p *project) (*crew, error) {
	if err := os.MkdirAll(p.launch.Cache, 0o755); err != nil {
		return nil, errors.Join(err, errors.New("set KALKU_CACHE_DIR to a folder you can write to"))
	}
	command, err := p.language.Command(ctx, p.launch)
	if err != nil {
		return nil, err
	}
	shared, err := r.reni.Folder("shared")
	if err != nil {
		return nil, err
	}
	c := &crew{run: r, project: p, command: command, shared: shared, memoryLimit: int64(r.memoryLimitMB()) << 20}
	c.lead = &seat{crew: c, number: 1, tree: r.lead}
	return c, nil
}

func (r *run) findJobs(ctx context.Context, c *crew) ([]*job, error) {
	p := c.project
	prepared, err := c.lead.prepare(ctx, true)
	if err != nil {
		return nil, err
	}
	r.report.Projects = append(r.report.Projects, report.Project{Language: p.language.Name, Dir: p.dir, Toolchain: prepared.Toolchain})
	if r.PrepareOnly {
		return nil, nil
	}
	var found protocol.Sites
	ask := protocol.FindSites{Files: p.files, Spells: r.Config.Run.Spells}
	if err := c.lead.worker.Call(ctx, protocol.TypeSites, ask, protocol.TypeSites, &found, nil); err != nil {
		return nil, err
	}
	if r.memory != nil && prepared.Fingerprint != "" {
		c.build.Units = found.Units
		if c.recall, err = r.memory.recall(p, prepared.Fingerprint, r.lead.Path, found.Units); err != nil {
			return nil, err
		}
	}
	return r.plan(p, found)
}

// settle gives each open job its outcome.
func (r *run) settle(ctx context.Context, c *crew, jobs []*job, lap func() int64) error {
	timing := &r.report.Timing
	unsound := len(r.report.FailingTests) + len(r.report.FlakyTests)
	for _, j := range jobs {
		c.build.Sites = append(c.build.Sites, j.site)
	}
	r.tell(Progress{Message: "building " + c.project.String()})
	if err := r.reni.Seal(ctx, r.lead); err != nil {
		return err
	}
	if err := c.lead.build(ctx); err != nil {
		return err
	}
	timing.Prepare += lap()

	c.seatFollowers(ctx, min(r.workers(), len(jobs))-1)
	r.tell(Progress{Message: "running the tests of " + c.project.String()})
	err := r.baseline(ctx, c.lead, jobs)
	timing.Baseline += lap()
	if err != nil {
		return err
	}

	var covered []*job
	for _, j := range jobs {
		if j.cover() && !c.recall.unaffected(j) {
			covered = append(covered, j)
		}
	}
	mostTellingFirst(covered)
	if r.Limit > 0 {
		covered = covered[:min(len(covered), r.Limit-r.cast)]
	}
	r.cast += len(covered)
	r.castAll(ctx, c, covered)
	timing.Cast += lap()

	// A later run that reused these would have no baseline to name the failing test.
	if len(r.report.FailingTests)+len(r.report.FlakyTests) == unsound {
		if err := c.recall.save(jobs); err != nil {
			r.warn("the verdicts could not be cached: %v", err)
		}
	}
	return nil
}

// stopwatch returns a function that gives the milliseconds since it was last called.
func stopwatch() func() int64 {
	last := time.Now()
	return func() int64 {
		began := last
		last = time.Now()
		return last.Sub(began).Milliseconds()
	}
}

// finished words the wekufe for its outcome.
func (j *job) finished() report.Wekufe {
	w := j.wekufe
	switch w.Outcome {
	case report.Survived:
		from, to := w.Original, w.Replacement
		if len(j.site.Operator) == 2 {
			from, to = j.site.Operator[0], j.site.Operator[1]
		}
		w.Hint = spell.Hint(w.Spell, from, to)
	case report.NoCoverage:
		w.Hint = "No test runs this code; add one that does, and assert what it gives."
	case report.Killed, report.Equivalent:
		w.Accepted = ""
	default:
	}
	return w
}
