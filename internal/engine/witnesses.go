package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/kalku/action/internal/engine/plan"
	"github.com/kalku/action/internal/engine/verdictcache"
	"github.com/kalku/action/internal/engine/witness"
	"github.com/kalku/action/internal/engine/workerpool"
	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/sealed"
	"github.com/kalku/action/internal/timeouts"
)

// neededDepth is how far the search must go for every survivor.
func neededDepth(r run) witness.Depth {
	switch req := r.request; {
	case r.nested:
	case req.Suggest:
		return witness.Finished
	case slices.Contains(req.Config.Score.FailOn, report.Proven):
		return witness.Searched
	}
	return witness.Untried
}

// searcher looks for the witnesses of one project's survivors.
type searcher struct {
	subject string
	pool    *workerpool.Pool
	built   map[string]builtSite
	saved   *verdictcache.Verdicts
	needed  witness.Depth
	// partial lets the end of the run's budget leave survivors unsearched.
	partial  bool
	progress func(Progress)
}

// search takes a third of the time that the project has taken so far, and so a quarter of the whole.
func (s searcher) search(ctx context.Context, jobs []*plan.Job, findings *Findings) {
	began, lead := time.Now(), s.pool.Lead()
	survivors := withOutcome(jobs, report.Survived)
	if len(survivors) > 0 && s.needed > witness.Untried && !lead.Can(protocol.TypeWitness) {
		findings.Warnings = append(findings.Warnings, s.subject+": its worker finds no witnesses, so none of its survivors can be proven")
		return
	}
	survivors = s.worthSearching(survivors)
	if len(survivors) == 0 || !lead.Can(protocol.TypeWitness) {
		return
	}
	s.progress(Progress{Message: "looking for calls that go wrong with " + report.Count(len(survivors), "change", "changes")})
	budget := leastSearch + max(0, time.Duration(findings.Timing.Stages())*time.Millisecond/3-timeouts.LeastWitnessSearch)
	options := witness.Options{Needed: s.needed, Deadline: began.Add(budget), Env: os.Environ()}
	var failure error
	if options.Sealed, failure = sealed.Means(); lead.Can(protocol.TypePlain) {
		options.Plain = lead
	}
	var asked []witness.Job
	for _, j := range survivors {
		asked = append(asked, witness.Job{Site: j.Site, Reach: s.built[j.Wekufe.ID].reach})
	}
	var workers []witness.Worker
	for _, slot := range s.pool.Slots() {
		workers = append(workers, slot)
	}

	untried := 0
	for i, result := range witness.Search(ctx, asked, workers, options) {
		w := &survivors[i].Wekufe
		w.Searched, w.Witness, w.OfferedTest = result.Compared, (*report.Witness)(result.Witness), (*report.OfferedTest)(result.Offered)
		s.saved.AddSearch(*survivors[i], result.Depth)
		if failure = cmp.Or(failure, result.Err); result.Depth == witness.Untried {
			untried++
		}
	}
	findings.Timing.Witnesses = time.Since(began).Milliseconds()
	if failure = cmp.Or(context.Cause(ctx), failure); untried > 0 && s.needed > witness.Untried && (!s.partial || !errors.Is(failure, errBudget)) {
		// Otherwise the gate would pass for lack of a search.
		findings.Errors = append(findings.Errors, fmt.Sprintf("%s: the search for a witness failed for %s: %v", s.subject, report.Count(untried, "change", "changes"), failure))
	} else if failure != nil && ctx.Err() == nil {
		findings.Warnings = append(findings.Warnings, fmt.Sprintf("%s: the search for a witness failed: %v", s.subject, failure))
	}
}

// worthSearching leaves out what is the same program as another survivor, and what only a plain run reaches.
func (s searcher) worthSearching(survivors []*plan.Job) []*plan.Job {
	survived := map[string]bool{}
	for _, j := range survivors {
		survived[j.Wekufe.ID] = true
	}
	survivors = slices.DeleteFunc(survivors, func(j *plan.Job) bool {
		needless := survived[j.Wekufe.SameAs] || len(s.built[j.Wekufe.ID].reach.Ran.All()) == 0
		if needless {
			s.saved.AddSearch(*j, witness.Searched)
		}
		return needless
	})
	plan.MostTellingFirst(survivors)
	return survivors
}

// joinByWitness makes one finding of the survivors that one test would kill together.
func joinByWitness(wekufe []report.Wekufe) {
	type check struct{ call, original, test string }
	first, byID := map[check]*report.Wekufe{}, map[string]*report.Wekufe{}
	var proven []*report.Wekufe
	for i := range wekufe {
		if byID[wekufe[i].ID] = &wekufe[i]; wekufe[i].Witness != nil && wekufe[i].SameAs == "" {
			proven = append(proven, &wekufe[i])
		}
	}
	slices.SortFunc(proven, func(a, b *report.Wekufe) int { return report.ByPriority(*a, *b) })
	for _, w := range proven {
		same := check{call: w.Witness.Call, original: w.Witness.Original}
		if strings.ContainsAny(same.call+same.original, "<…") {
			// A value that is cut, or named by its type, could be any.
			same.test = w.Witness.Test + " " + w.File + " " + w.Enclosing
		}
		if first[same] == nil {
			first[same] = w
		} else {
			w.SameAs, w.Accepted = first[same].ID, cmp.Or(w.Accepted, first[same].Accepted)
		}
	}
	for i := range wekufe {
		if w, repeated := &wekufe[i], byID[wekufe[i].SameAs]; repeated != nil && repeated.SameAs != "" && w.Outcome == report.Survived {
			// It is the same program as one that has just been joined to a third, and so has the same witness.
			w.SameAs, w.Accepted, w.Searched, w.Witness = repeated.SameAs, cmp.Or(w.Accepted, repeated.Accepted), true, repeated.Witness
		}
	}
}
