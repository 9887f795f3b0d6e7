package engine

import (
	"context"
	"slices"

	"github.com/kalku/action/internal/cache"
	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/internal/report"
)

// inventory is what the lead says of a project before anything is built.
type inventory struct {
	Prepared protocol.Prepared
	Found    protocol.Sites
	// Outside is the content of Prepared.Outside.
	Outside cache.Key
}

// findJobs plans a project's run. It spares the lead when all that is left to do needs no new build.
func (r *run) findJobs(ctx context.Context, c *crew) (jobs []*job, err error) {
	p := c.project
	known, ok := r.savedInventory(c)
	if !ok || !r.needsNoBuild(c, known) {
		if known, err = r.takeInventory(ctx, c); err != nil {
			return nil, err
		}
	}
	r.report.Projects = append(r.report.Projects, report.Project{Language: p.language.Name, Dir: p.dir, Toolchain: known.Prepared.Toolchain})
	if r.PrepareOnly {
		return nil, nil
	}
	if c.recall, err = r.memory.recall(p, known, r.lead.Path); err != nil {
		return nil, err
	}
	return r.plan(p, known.Found)
}

func (r *run) takeInventory(ctx context.Context, c *crew) (taken inventory, err error) {
	c.baselined = nil
	resumed := c.lead.alive()
	if resumed {
		taken.Prepared, err = c.lead.update(ctx, c.update)
		c.update.Edited = nil
	} else {
		taken.Prepared, err = c.lead.prepare(ctx, true)
	}
	taken.Outside = cache.Paths(taken.Prepared.Outside)
	surroundings := cache.KeyOf(taken.Prepared, taken.Outside)
	if resumed && (err != nil || surroundings != c.surroundings) {
		c.lead.leave()
		return taken, errCold
	}
	if c.surroundings = surroundings; err != nil || r.PrepareOnly {
		return taken, err
	}
	ask := protocol.FindSites{Files: c.project.files, Spells: r.Config.Run.Spells}
	if err := c.lead.worker.Call(ctx, protocol.TypeSites, ask, protocol.TypeSites, &taken.Found, nil); err != nil {
		return taken, err
	}
	if r.memory != nil && taken.Prepared.Fingerprint != "" && len(taken.Prepared.Outside) > 0 {
		// A cache that cannot be written is named when the verdicts are saved.
		_ = r.memory.store.Save(r.inventoryKey(c), taken)
	}
	return taken, nil
}

func (r *run) inventoryKey(c *crew) cache.Key {
	return cache.KeyOf(r.memory.key(c.project, cache.Key{}, r.memory.files), r.Root, c.command, c.project.files, r.Config.Run.Spells)
}

func (r *run) savedInventory(c *crew) (inventory, bool) {
	// A lead that is kept has to hear of every edit.
	if r.memory == nil || len(c.update.Edited) > 0 {
		return inventory{}, false
	}
	saved, ok := cache.Load[inventory](r.memory.store, r.inventoryKey(c))
	return saved, ok && saved.Outside == cache.Paths(saved.Prepared.Outside)
}

// needsNoBuild plans on the side, to see whether each job has its verdict or its baseline already.
func (r *run) needsNoBuild(c *crew, known inventory) bool {
	side := newRun(r.Request, nil)
	side.workspace, side.inScope, side.hindsight = r.workspace, r.inScope, r.hindsight
	recalled, err := r.memory.recall(c.project, known, r.lead.Path)
	if err != nil || side.readDeclarations() != nil {
		return false
	}
	jobs, err := side.plan(c.project, known.Found)
	return err == nil && !slices.ContainsFunc(jobs, func(j *job) bool {
		inBaseline := c.baselined[j.wekufe.ID] != nil && c.surroundings == cache.KeyOf(known.Prepared, known.Outside)
		return j.wekufe.Outcome == report.NotRun && !recalled.unchanged(j) && !inBaseline
	})
}
