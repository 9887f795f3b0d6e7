// Package local does the work that the command line and the MCP server share: it runs kalku in a folder on this
// machine, and finds, tries again or proposes to waive one wekufe.
package local

import (
	"context"
	"os"
	"path/filepath"

	"github.com/kalku/action/internal/analysis"
	"github.com/kalku/action/internal/cli/lastrun"
	"github.com/kalku/action/internal/config"
	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/git"
	"github.com/kalku/action/internal/language"
	"github.com/kalku/action/internal/report"
)

// Runner runs kalku in one folder.
type Runner struct {
	Dir       string
	Languages []language.Language
	// Session, if set, keeps workers warm between runs.
	Session  *engine.Session
	Progress ProgressDisplay
	// Warn is told of a failure that does not change the result.
	Warn func(message string)
}

// ProgressDisplay shows the steps of a run, and is cleared when the run ends.
type ProgressDisplay interface {
	Show(engine.Progress)
	Clear()
}

// Request returns a request for everything under the folder, with the settings of its .kalku.toml.
func (r *Runner) Request(ctx context.Context) (engine.Request, error) {
	root, dir, err := git.Root(ctx, r.Dir)
	if err != nil {
		return engine.Request{}, err
	}
	read := func(name string) ([]byte, error) { return os.ReadFile(filepath.Join(root, name)) }
	settings, err := config.Load(read, dir, r.Languages)
	return engine.Request{Root: root, Dir: dir, Config: settings, Scope: report.Scope{Kind: report.ScopeAll}}, err
}

// Measure runs the engine.
func (r *Runner) Measure(ctx context.Context, request engine.Request) *report.Report {
	defer r.Progress.Clear()
	if r.Session != nil {
		return r.Session.Run(ctx, request, r.Progress.Show)
	}
	return engine.Run(ctx, request, r.Languages, r.Progress.Show, analysis.All...)
}

// Remember keeps a run for Find and Cast.
func (r *Runner) Remember(request engine.Request, run *report.Report) {
	if len(run.Wekufe) == 0 {
		return
	}
	if err := lastrun.Save(request, run); err != nil {
		r.Warn("this run could not be kept for show and cast: " + err.Error())
	}
}
