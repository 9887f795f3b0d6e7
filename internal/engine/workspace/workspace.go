// Package workspace sets up the copy of the repository that a run works in, and says how commands run there.
package workspace

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/kalku/action/internal/config"
	"github.com/kalku/action/internal/confine"
	"github.com/kalku/action/internal/environment"
	"github.com/kalku/action/internal/language"
	"github.com/kalku/action/internal/process"
	"github.com/kalku/action/internal/reni"
)

// Workspace is a reni with the lead's tree in it.
type Workspace struct {
	Reni *reni.Reni
	Lead *reni.Tree

	origin    reni.Origin
	languages []language.Language
	confined  bool
	// services is what the setup command left running.
	services *process.Process
}

// Open copies the checkout and runs the setup command in the copy, calling beforeSetup first. Close it when done.
func Open(ctx context.Context, origin reni.Origin, languages []language.Language, settings config.Run, beforeSetup func()) (_ *Workspace, err error) {
	w := &Workspace{origin: origin, languages: languages, confined: settings.Confine}
	if w.Reni, err = reni.Open(origin.Root); err != nil {
		return nil, err
	}
	if w.Lead, err = w.Reni.Lead(ctx, origin); err != nil {
		return nil, errors.Join(err, w.Close())
	}
	if settings.Setup == "" {
		return w, nil
	}
	beforeSetup()
	dir := filepath.Join(w.Lead.Path, settings.SetupDir)
	if w.services, err = process.Run(ctx, process.Spec{Command: []string{"/bin/sh", "-c", settings.Setup}, Dir: dir, Env: w.Env(dir)}); err != nil {
		return nil, errors.Join(fmt.Errorf("the setup command failed; fix it in run.setup or the setup input: %w", err), w.Close())
	}
	return w, nil
}

// Env returns the variables of a user's command that starts in dir, a folder of the lead's tree.
func (w *Workspace) Env(dir string) []string { return w.env(w.Lead.Path, dir, 1, "") }

// WorkerEnv returns those of a language's worker.
func (w *Workspace) WorkerEnv(tree string, worker int, language string) []string {
	return w.env(tree, tree, worker, language)
}

func (w *Workspace) env(tree, dir string, worker int, language string) []string {
	env := environment.WithoutBuildFolders(environment.ForTests(dir, worker), w.languages, language)
	return environment.Redirect(env, w.languages, func(path string) string { return w.origin.InCopy(tree, path) })
}

// Confine returns the command as it is, or under run.confine so that it can write only in the reni and in caches.
func (w *Workspace) Confine(ctx context.Context, command, caches []string) ([]string, error) {
	if !w.confined {
		return command, nil
	}
	all, sealed := w.Reni.Dirs()
	prefix, err := confine.Prefix(ctx, append(slices.Clip(caches), all), []string{sealed, w.origin.Root})
	return slices.Concat(prefix, command), err
}

// Close ends what the setup command started, and removes the reni.
func (w *Workspace) Close() error {
	if w.services != nil {
		w.services.Close()
	}
	w.Lead.Close()
	return w.Reni.Close()
}
