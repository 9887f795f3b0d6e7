package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/kalku/action/internal/engine/coverage"
	"github.com/kalku/action/internal/engine/plan"
	"github.com/kalku/action/internal/engine/textpatch"
	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/internal/report"
)

// ownCommand is named as the killer when a plain run fails, since only its exit code is known.
const ownCommand = "the project's own test command"

// plainFindings is what plain runs add to a project's findings.
type plainFindings struct {
	// revised are the jobs whose outcome rests on a plain run, and unconfirmed those that should have had one.
	revised, unconfirmed []*plan.Job
	warning              string
	err                  error
}

// checkByPatching gives a second opinion on what the worker's build cannot show: that no test runs
// a site, and that the tests which do without that build let a survivor pass.
func checkByPatching(ctx context.Context, runner textpatch.Runner, covered coverage.Coverage, jobs []*plan.Job, progress func(Progress)) (found plainFindings) {
	unreached, survivors := withOutcome(jobs, report.NoCoverage), withOutcome(jobs, report.Survived)
	ask, killer := protocol.AskPlain{Skip: covered.Unsound()}, ownCommand
	if len(unreached) > 0 && (len(covered.PlainOnly) > 0 || !covered.Baseline.Traced) {
		progress(Progress{Message: "checking with the project's own test command that no test runs " + report.Count(len(unreached), "change", "changes")})
		verdicts, err := checkUnreached(ctx, runner, covered, sitesOf(unreached))
		if err != nil {
			found.unconfirmed, found.warning = unreached, fmt.Sprintf("the code that no test seems to run could not be checked by patching it, since %v", err)
		}
		for i, verdict := range verdicts {
			if verdict.Outcome != "" {
				found.revised = append(found.revised, revise(unreached[i], verdict, killer))
			}
		}
	}

	switch {
	case len(survivors) == 0:
		return found
	case len(withOutcome(found.revised, report.Killed)) > 0 && !covered.Baseline.Traced:
		// Some test runs the code where the worker cannot see, and may run theirs there too.
	case len(covered.PlainOnly) > 0:
		ask = protocol.AskPlain{}
		for _, t := range covered.PlainOnly {
			ask.Only = append(ask.Only, t.ID)
		}
		if len(ask.Only) == 1 {
			killer = covered.PlainOnly[0].Name
		}
	default:
		return found
	}
	progress(Progress{Message: "trying " + report.Count(len(survivors), "change", "changes") + " with the project's own test command"})
	verdicts, err := textpatch.NewJudge(runner, ask, covered.Time()).Each(ctx, sitesOf(survivors))
	if err != nil {
		// They have not faced every test.
		for _, j := range survivors {
			found.unconfirmed, found.err = append(found.unconfirmed, revise(j, textpatch.Verdict{Outcome: report.NotRun}, "")), err
		}
	}
	for i, verdict := range verdicts {
		found.revised = append(found.revised, revise(survivors[i], verdict, killer))
	}
	return found
}

// checkUnreached needs only the tests that could have run the code unseen. If those show anything, or do not pass by themselves, all tests decide.
func checkUnreached(ctx context.Context, runner textpatch.Runner, covered coverage.Coverage, sites []protocol.Site) ([]textpatch.Verdict, error) {
	if only := covered.Untraced(); len(only) > 0 && textpatch.NewJudge(runner, protocol.AskPlain{Only: only}, covered.Time()).PassesTogether(ctx, sites) {
		return nil, nil
	}
	return textpatch.NewJudge(runner, protocol.AskPlain{Skip: covered.Unsound()}, covered.Time()).Unreached(ctx, sites)
}

func revise(j *plan.Job, verdict textpatch.Verdict, killer string) *plan.Job {
	if j.Wekufe.Cached = false; verdict.Outcome != "" {
		j.Wekufe.Outcome, j.Wekufe.Why = verdict.Outcome, verdict.Why
	}
	if verdict.Outcome == report.Killed {
		j.Wekufe.KilledBy = &killer
	}
	return j
}

func withOutcome(jobs []*plan.Job, outcome report.Outcome) []*plan.Job {
	return slices.DeleteFunc(slices.Clone(jobs), func(j *plan.Job) bool { return j.Wekufe.Outcome != outcome })
}

func sitesOf(jobs []*plan.Job) (sites []protocol.Site) {
	for _, j := range jobs {
		sites = append(sites, j.Site)
	}
	return sites
}
