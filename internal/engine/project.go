package engine

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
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
	if r.warm == nil {
		defer crew.dismiss()
	} else {
		r.warm.crew = crew
	}

	jobs, err := r.findJobs(ctx, crew)
	timing.Prepare += lap()
	if err != nil {
		return err
	}
	var open []*job
	for _, j := range jobs {
		if j.wekufe.Outcome == report.NotRun && !crew.recall.unchanged(j) {
			open = append(open, j)
		}
	}
	if len(open) < len(jobs) && crew.recall != nil {
		r.reaching = append(r.reaching, crew.recall.ledger.Reaching...)
	}
	if len(open) > 0 {
		// When the run is cut short, finished verdicts are kept and the rest stay not_run.
		if err := r.settle(ctx, crew, open, lap); err != nil && ctx.Err() == nil {
			return err
		}
	}
	for _, j := range jobs {
		r.blame(&j.wekufe)
		r.report.Wekufe = append(r.report.Wekufe, j.finished())
	}
	return nil
}

func (r *run) hire(ctx context.Context, p *project) (*crew, error) {
	if r.warm != nil && r.warm.crew != nil {
		return r.warm.crew, nil
	}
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
	c.update.Files = p.files
	c.lead = &seat{crew: c, number: 1, tree: r.lead}
	return c, nil
}

// survey builds the jobs' wekufe, and learns which tests reach each.
func (r *run) survey(ctx context.Context, c *crew, jobs []*job, lap func() int64) error {
	timing := &r.report.Timing
	c.build = protocol.Build{}
	if c.recall != nil {
		c.build.Units = c.recall.units
	}
	for i, j := range jobs {
		j.site.Key = i + 1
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
	defer func() { timing.Baseline += lap() }()
	return r.baseline(ctx, c.lead, jobs)
}

// settle gives each open job its outcome.
func (r *run) settle(ctx context.Context, c *crew, jobs []*job, lap func() int64) error {
	unsound := func() int { return len(r.report.FailingTests) + len(r.report.FlakyTests) }
	before := unsound()
	if c.baselined == nil {
		if err := r.survey(ctx, c, jobs, lap); err != nil {
			return err
		}
		c.baselined = map[string]*job{}
		for _, j := range jobs {
			c.baselined[j.wekufe.ID] = j
		}
	}

	var covered []*job
	reaching := map[string]bool{}
	for _, j := range jobs {
		known := c.baselined[j.wekufe.ID]
		j.site.Key, j.reach = known.site.Key, known.reach
		for _, t := range j.ran.tests {
			reaching[t.Name] = true
		}
		if j.cover() && !c.recall.unaffected(j) {
			covered = append(covered, j)
		}
	}
	r.reaching = slices.AppendSeq(r.reaching, maps.Keys(reaching))
	mostTellingFirst(covered)
	covered = r.sample(covered)
	if r.Limit > 0 {
		covered = covered[:min(len(covered), r.Limit-r.cast)]
	}
	r.cast += len(covered)
	r.castAll(ctx, c, covered)
	r.report.Timing.Cast += lap()

	if unsound() > before {
		// A later run that reused the verdicts, or this baseline, would not name the failing test.
		c.baselined = nil
	} else if err := c.recall.save(jobs, slices.Collect(maps.Keys(reaching))); err != nil {
		r.warn("the verdicts could not be cached: %v", err)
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
