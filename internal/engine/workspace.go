package engine

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/kalku/action/internal/process"
	"github.com/kalku/action/internal/reni"
)

// workspace is a copy of the repository, and what runs in it.
type workspace struct {
	reni *reni.Reni
	lead *reni.Tree
	// memory is nil when no verdict is reused or saved.
	memory *memory
	// services is what the setup command left running.
	services *process.Process
	// warm is nil unless it may serve another run.
	warm *warmth
}

// open makes the run a workspace of its own.
func (r *run) open(ctx context.Context, origin reni.Origin) (err error) {
	copies, err := reni.Open(r.Root)
	if err != nil {
		return err
	}
	r.workspace = &workspace{reni: copies}
	if r.lead, err = copies.Lead(ctx, origin); err != nil {
		return err
	}
	if !r.NoCache && !r.PrepareOnly {
		if r.memory, err = r.openMemory(ctx); err != nil {
			return err
		}
	}
	if r.Config.Run.Setup == "" {
		return nil
	}
	r.tell(Progress{Message: "running setup"})
	dir := filepath.Join(r.lead.Path, r.Config.Run.SetupDir)
	r.services, err = process.Run(ctx, process.Spec{Command: []string{"/bin/sh", "-c", r.Config.Run.Setup}, Dir: dir, Env: environment(dir, 1)})
	if err != nil {
		r.services = nil
		return fmt.Errorf("the setup command failed; fix it in run.setup or the setup input: %w", err)
	}
	return nil
}

func (w *workspace) close() error {
	if w == nil {
		return nil
	}
	if w.warm != nil && w.warm.crew != nil {
		w.warm.crew.dismiss()
	}
	if w.services != nil {
		w.services.Close()
	}
	w.lead.Close()
	return w.reni.Close()
}
