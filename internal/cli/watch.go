package cli

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/kalku/action/internal/analysis"
	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/report"
)

// watch runs again after each save, until it is interrupted. The exit code is that of the last run that ended.
func watch(ctx context.Context, a *app, given *runFlags) (err error) {
	if given.scope.diff != "" {
		return errors.New("--watch cannot follow a --diff, whose line numbers a save would outdate; use --since")
	}
	request, err := requestFromFlags(ctx, a, given)
	if err != nil {
		return err
	}
	a.runner.Session, a.exit = engine.NewSession(a.runner.Languages, analysis.All...), report.ExitUnmeasured
	defer func() { err = errors.Join(err, a.runner.Session.Close()) }()
	// A report inside the checkout must not set off the next run.
	output, _ := filepath.Abs(a.path(a.output.file))
	output, _ = filepath.Rel(request.Root, output)
	for {
		awaitSave, err := engine.Watch(ctx, request, a.runner.Languages, filepath.ToSlash(output))
		if err == nil {
			runAndTell(ctx, a, given)
			err = awaitSave()
		}
		if ctx.Err() != nil {
			a.output.delivered = true
			return nil
		} else if err != nil {
			return err
		}
	}
}

// runAndTell makes one run and writes its report. An error is only printed, as the next save may mend it.
func runAndTell(ctx context.Context, a *app, given *runFlags) {
	r, err := runOnce(ctx, a, given)
	if ctx.Err() != nil {
		return
	}
	if err == nil {
		err = a.deliver(r)
	}
	if err != nil {
		a.exit = report.ExitUnmeasured
		a.complain(err.Error())
	}
	a.complain("watching for saves; Ctrl-C ends it")
}
