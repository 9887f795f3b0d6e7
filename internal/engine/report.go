package engine

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/kalku/action/internal/engine/plan"
	"github.com/kalku/action/internal/language"
	"github.com/kalku/action/internal/reni"
	"github.com/kalku/action/internal/report"
)

// RootWarning is given when tests run as root and nothing confines them.
const RootWarning = "the tests ran as root, and a changed condition can undo what keeps a test harmless; " +
	"run kalku as an ordinary user, or set run.confine = true"

// writeReport is the only place where a run's report is written.
func writeReport(req Request, found outcome) *report.Report {
	score := req.Config.Score
	r := &report.Report{
		Scope: req.Scope, Skipped: found.assignment.Skipped, Warm: found.warm,
		Noise: map[string]int{}, Sources: map[string]string{}, Timing: report.Timing{Workers: map[string]int64{}},
		Gate: report.Gate{FailOn: score.FailOn, Threshold: score.Threshold, AllowPartial: score.AllowPartial, Ratchet: found.ratchet},
	}
	var inScope []string
	var uses []plan.WaiverUse
	claimed, wholePlan := map[string]bool{}, true
	for _, f := range found.findings {
		for _, file := range f.Files {
			claimed[file] = true
		}
		if addFindings(r, f); req.Scope.Kind == report.ScopeDiff {
			r.Loosened.Waivers = append(r.Loosened.Waivers, f.Comments...)
		}
		inScope, uses, wholePlan = append(inScope, f.InScope...), append(uses, f.Waivers), wholePlan && f.Err == nil
		switch {
		case f.Err == nil:
		case errors.Is(f.Err, errBudget) && score.AllowPartial && len(r.Wekufe) > 0:
			r.Unmeasured = append(r.Unmeasured, unmeasured(req, f.Files, "the time budget ran out first", "raise --budget")...)
		case f.Subject == "" || errors.Is(f.Err, errBudget):
			r.Errors = append(r.Errors, f.Err.Error())
		default:
			r.Errors = append(r.Errors, f.Subject+": "+f.Err.Error())
		}
	}
	r.Errors = slices.Compact(r.Errors)

	isClaimed := func(file string) bool { return claimed[file] }
	unclaimed := slices.DeleteFunc(slices.Clone(found.assignment.Unclaimed), isClaimed)
	r.Unmeasured = append(r.Unmeasured, unmeasured(req, unclaimed, report.SkipUnclaimed, "")...)
	for _, file := range found.assignment.Unsupported {
		if !claimed[file] {
			reason := "kalku has no worker for " + language.Other(file)
			r.Unmeasured = append(r.Unmeasured, unmeasured(req, []string{file}, reason, "set up another mutation tester under [foreign] in .kalku.toml")...)
		}
	}
	if len(claimed) > 0 || len(r.Projects) > 0 {
		r.Warnings = append(r.Warnings, found.waivers.Stale(uses, found.layout.Origin.Files)...)
	}
	if len(r.Wekufe) > 0 && len(found.assignment.Work)+len(req.Config.Foreign) > 0 && RunsAsRoot(req) {
		r.Warnings = append(r.Warnings, RootWarning)
	}
	if req.Scope.Shard.Count > 0 && wholePlan {
		r.Scope.Plan = plan.Digest(inScope)
	}
	if !req.Casts() {
		r.Unmeasured = nil
	} else if len(r.Errors) == 0 && !slices.ContainsFunc(r.Wekufe, func(w report.Wekufe) bool { return !w.Weakened }) {
		r.Empty = whyEmpty(req, r, len(inScope), len(claimed) > 0)
	}
	r.Conclude()
	return r
}

// RunsAsRoot reports whether the tests of a request could write anywhere on the machine.
func RunsAsRoot(req Request) bool { return os.Geteuid() == 0 && !req.Config.Run.Confine }

func addFindings(r *report.Report, f Findings) {
	r.Wekufe, r.Projects = append(r.Wekufe, f.Wekufe...), append(r.Projects, f.Projects...)
	r.Skipped, r.Unmeasured = append(r.Skipped, f.Skipped...), append(r.Unmeasured, f.Unmeasured...)
	r.FailingTests, r.FlakyTests = append(r.FailingTests, f.FailingTests...), append(r.FlakyTests, f.FlakyTests...)
	r.Warnings, r.Errors = append(r.Warnings, f.Warnings...), append(r.Errors, f.Errors...)
	r.KnownFailures = append(r.KnownFailures, f.KnownFailures...)
	slices.Sort(r.FailingTests)
	r.SlowPath, r.SparedTests = r.SlowPath+f.SlowPath, r.SparedTests+f.SparedTests
	maps.Copy(r.Sources, f.Sources)
	for rule, count := range f.Noise {
		r.Noise[rule] += count
	}
	if len(f.LackingSpells) > 0 {
		if r.LackingSpells == nil {
			r.LackingSpells = map[string][]string{}
		}
		r.LackingSpells[f.Projects[0].Language] = f.LackingSpells
	}
	t := &r.Timing
	t.Prepare, t.Baseline, t.Cast, t.Weakened = t.Prepare+f.Timing.Prepare, t.Baseline+f.Timing.Baseline, t.Cast+f.Timing.Cast, t.Weakened+f.Timing.Weakened
	t.Plain, t.Witnesses = t.Plain+f.Timing.Plain, t.Witnesses+f.Timing.Witnesses
	for kind, ms := range f.Timing.Workers {
		t.Workers[kind] += ms
	}
}

// unmeasured lists the lines in scope of files that nothing tried.
func unmeasured(req Request, files []string, reason, fix string) (list []report.Unmeasured) {
	for _, file := range files {
		content, err := reni.ReadInside(req.Root, file)
		if err != nil {
			list = append(list, report.Unmeasured{File: file, Reason: fmt.Sprintf("%s (%v)", reason, err), Fix: fix})
			continue
		}
		list = append(list, plan.Unmeasured(plan.File{Path: file, Text: string(content), Lines: req.scope().Lines(file)}, reason, fix)...)
	}
	return list
}

func whyEmpty(req Request, r *report.Report, inScope int, hadSource bool) string {
	switch {
	case inScope > 0:
		return "other shards hold all that is in scope"
	case len(r.Unmeasured) > 0:
		return "the source in scope could not be measured"
	case len(r.Noise) > 0:
		return "the lines in scope hold only code that the noise rules leave out"
	case hadSource:
		return "the lines in scope hold only tests, comments, skipped files or code with nothing to change"
	case len(r.Skipped) > 0:
		return "every source file in scope was skipped"
	case req.Scope.Kind == report.ScopeDiff && len(req.Changed) == 0:
		return "no line was added or changed"
	default:
		return "no file in scope is source code in a language that kalku knows"
	}
}
