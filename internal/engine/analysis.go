package engine

import (
	"context"

	"github.com/kalku/action/internal/engine/discover"
	"github.com/kalku/action/internal/engine/plan"
	"github.com/kalku/action/internal/engine/workspace"
	"github.com/kalku/action/internal/reni"
	"github.com/kalku/action/internal/report"
)

// Analysis adds findings of its own to a run, after the projects have been measured.
type Analysis func(context.Context, Pass) []Findings

// Pass is a run as an analysis sees it.
type Pass struct {
	Request Request
	Layout  discover.Layout
	Scope   discover.Scope
	// Rules are those that the next plan of this run must follow.
	Rules plan.Rules
	// Before is what the projects and the earlier analyses found.
	Before   []Findings
	Progress func(Progress)
	// Workspace returns the run's copy of the repository, set up.
	Workspace func(context.Context) (*workspace.Workspace, error)
	// Measure makes another run with a workspace and a report of its own, and no analysis.
	// Its casts count towards this run's limit.
	Measure func(context.Context, Request, Filter) *report.Report
}

// Filter narrows a run that an analysis makes. Any field may be left out.
type Filter struct {
	// Revise makes the copy that of another version of the checkout.
	Revise func(*reni.Origin)
	// Files, Tests and Wekufe pick what counts. Wekufe gets the line that a site is on.
	Files  func(p *discover.Project, file string) bool
	Tests  func(name string) bool
	Wekufe func(w *report.Wekufe, line int) bool
	// Sample keeps each project to its most telling wekufe. The report lacks the rest.
	Sample Sample
	// CacheKey is any value that JSON can encode, and that differs whenever Tests does.
	CacheKey any
}

// Sample is how many wekufe are cast, and how many of those may run while the project loads. The zero value is all.
type Sample struct{ Casts, AtStartUp int }

// Findings is what one project or one analysis adds to the report.
type Findings struct {
	// Subject is what was measured, as errors name it. Files are those in scope that it answers for.
	Subject string
	Files   []string
	// Err is why it ended early, and excused is the same where that is no error.
	Err, excused error

	Wekufe []report.Wekufe
	plan.Account
	Projects []report.Project
	// LackingSpells were asked for, and the worker of the first of Projects does not offer them.
	LackingSpells                           []string
	FailingTests, FlakyTests, KnownFailures []string
	Warnings, Errors                        []string
	SlowPath, SparedTests                   int
	Timing                                  report.Timing
	// Reaching names the tests that reach a site in scope.
	Reaching []string
}
