package cli

import (
	"context"
	"os"
	"path/filepath"

	"github.com/kalku/action/internal/config"
	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/git"
	"github.com/kalku/action/internal/report"
)

// request is a run of everything under the working directory, as its .kalku.toml says.
func (a *app) request(ctx context.Context) (engine.Request, error) {
	root, dir, err := git.Root(ctx, a.dir)
	if err != nil {
		return engine.Request{}, err
	}
	read := func(name string) ([]byte, error) { return os.ReadFile(filepath.Join(root, name)) }
	settings, err := config.Load(read, dir, a.languages)
	return engine.Request{Root: root, Dir: dir, Config: settings, Scope: report.Scope{Kind: report.ScopeAll}}, err
}

// scopedRequest is request as the flags change it.
func (a *app) scopedRequest(ctx context.Context, scope scopeFlags, settings *settingFlags) (engine.Request, error) {
	request, err := a.request(ctx)
	if err == nil {
		err = settings.apply(&request.Config)
	}
	if err == nil {
		err = a.applyScope(ctx, scope, &request)
	}
	return request, err
}

// measure runs the engine under a progress bar.
func (a *app) measure(ctx context.Context, request engine.Request) *report.Report {
	bar := newProgressBar(a.Err)
	defer bar.clear()
	if a.session != nil {
		return a.session.Run(ctx, request, bar.show)
	}
	return engine.Run(ctx, request, a.languages, bar.show)
}
