package workerpool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/kalku/action/internal/process"
	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/internal/reni"
)

// plainRuns is what the earlier plain runs in a tree mean for the next.
type plainRuns struct {
	// patched are the files that one has changed. A build tool may have kept what it made of them.
	patched []string
	ended   time.Time
}

// Plain writes the wekufe of these sites into the tree as text, runs the project's own commands, and puts the tree back.
// A build that fails gives CompileError. The build and the tests may each take limit.
func (s *Slot) Plain(ctx context.Context, ask protocol.AskPlain, sites []protocol.Site, limit time.Duration) (result process.Result, err error) {
	if err := s.ensureRunning(ctx); err != nil {
		return result, err
	}
	defer func() {
		s.plain.ended = time.Now()
		err = errors.Join(err, s.cleanUp(context.WithoutCancel(ctx), false))
	}()
	if ask.Offered != nil {
		if err := reni.CreateInside(s.tree.Path, ask.Offered.File, ask.Offered.Text); err != nil {
			return result, err
		}
	}
	var commands protocol.Plain
	if err := s.worker.Call(ctx, protocol.TypePlain, ask, protocol.TypePlain, &commands, nil); err != nil {
		return result, err
	}
	if len(commands.Test) == 0 {
		return result, errors.New("the worker gave no test command")
	}
	if commands.CoarseClock {
		time.Sleep(time.Until(s.plain.ended.Add(time.Second)))
	}
	if err := s.plain.patch(s.tree.Path, sites); err != nil {
		return result, err
	}

	limits := process.Limits{Time: limit}
	if s.Hello.MemoryLimitMB > 0 {
		// No other worker is busy, and these commands start a compiler too.
		limits.Memory = max(int64(s.Hello.MemoryLimitMB)<<20, process.MachineMemory()/4)
	}
	run := func(command []string) (process.Result, error) {
		dir := filepath.Join(s.tree.Path, commands.Dir)
		env := slices.Concat(s.variables(), []string{"PWD=" + dir}, commands.Env)
		return process.RunWithin(ctx, process.Spec{Command: slices.Concat(s.Prefix, command), Dir: dir, Env: env}, limits)
	}
	var built process.Result
	if len(commands.Build) > 0 {
		if built, err = run(commands.Build); built.Status == protocol.Failed {
			built.Status = protocol.CompileError
		}
		if err != nil || built.Status != protocol.Passed {
			return built, err
		}
	}
	result, err = run(commands.Test)
	result.Took += built.Took
	return result, err
}

// patch also writes the files of earlier patches again. Put back with their old times, they would look older than their builds.
func (p *plainRuns) patch(tree string, sites []protocol.Site) error {
	root, err := os.OpenRoot(tree)
	if err != nil {
		return err
	}
	defer root.Close()
	edits := map[string][]protocol.Edit{}
	for _, site := range sites {
		if edits[site.File] = append(edits[site.File], site.Patch()...); !slices.Contains(p.patched, site.File) {
			p.patched = append(p.patched, site.File)
		}
	}
	for _, file := range p.patched {
		info, statErr := root.Stat(file)
		source, err := root.ReadFile(file)
		if err := cmp.Or(statErr, err); err != nil {
			return err
		}
		if slices.ContainsFunc(edits[file], func(e protocol.Edit) bool { return e.Start < 0 || e.End < e.Start || e.End > len(source) }) {
			return fmt.Errorf("the worker gave an edit that lies outside %s", file)
		}
		// Removed first, since it may be read-only.
		if err := errors.Join(root.Remove(file), root.WriteFile(file, protocol.Apply(source, edits[file]), info.Mode())); err != nil {
			return err
		}
	}
	return nil
}
