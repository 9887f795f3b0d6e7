package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/kalku/action/internal/config"
	"github.com/kalku/action/internal/diffscope"
	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/report"
)

// locate finds the root around the working directory, and the way from the root to it.
func (a *app) locate(ctx context.Context) (root, dir string, err error) {
	if info, err := os.Stat(a.dir); err != nil || !info.IsDir() {
		return "", "", fmt.Errorf("-C %s: no such folder", a.dir)
	}
	return diffscope.Root(ctx, a.dir)
}

// request is a run of everything under the working directory, as its .kalku.toml says.
func (a *app) request(ctx context.Context) (engine.Request, error) {
	root, dir, err := a.locate(ctx)
	if err != nil {
		return engine.Request{}, err
	}
	read := func(name string) ([]byte, error) { return os.ReadFile(filepath.Join(root, name)) }
	settings, err := config.Load(read, dir, a.languages)
	return engine.Request{Root: root, Dir: dir, Config: settings, Scope: report.Scope{Kind: report.ScopeAll}}, err
}

// measure runs the engine under a progress bar.
func (a *app) measure(ctx context.Context, request engine.Request) *report.Report {
	bar := newProgressBar(a.Err)
	defer bar.clear()
	return engine.Run(ctx, request, a.languages, bar.show)
}
