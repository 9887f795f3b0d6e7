// Package foreign takes the findings of another mutation tester, in the Stryker schema, through kalku's scope, waivers and gate.
package foreign

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kalku/action/internal/config"
	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/process"
	"github.com/kalku/action/internal/stryker"
)

// Drive is the analysis that runs each command under [foreign] that has a file in scope.
func Drive(ctx context.Context, pass engine.Pass) (all []engine.Findings) {
	req := pass.Request
	if !req.Casts() {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(req.Config.Foreign)) {
		d := driver{req.Config.Foreign[name], name}
		if !slices.ContainsFunc(pass.Layout.Origin.Files, d.Claims) {
			return append(all, engine.Findings{Err: fmt.Errorf("foreign.%s.files matches no file; its globs start at the folder of %s", name, config.FileName)})
		}
		found := claim(pass, d.Claims)
		if found.Subject = "foreign." + name; found.Err == nil && len(found.Files) > 0 {
			found.Err = d.drive(ctx, pass, &found)
		}
		all, pass.Rules.Dealt = append(all, found), pass.Rules.Dealt+len(found.InScope)
	}
	return all
}

// driver is one table under [foreign].
type driver struct {
	config.Driver
	name string
}

func (d driver) fromDir(file string) string { return strings.TrimPrefix(file, d.Dir+"/") }

// drive runs the command in the lead's tree, and adopts the report that it leaves there.
func (d driver) drive(ctx context.Context, pass engine.Pass, found *engine.Findings) error {
	space, err := pass.Workspace(ctx)
	if err != nil {
		return err
	}
	pass.Progress(engine.Progress{Message: "running " + d.name})
	tree, err := os.OpenRoot(space.Lead.Path)
	if err != nil {
		return err
	}
	defer tree.Close()
	// A report left by an earlier run was copied with the rest.
	written := path.Join(d.Dir, d.Report)
	if err := tree.Remove(written); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	temp, err := space.Reni.Folder("foreign")
	if err != nil {
		return err
	}
	variables, err := scopeVariables(d, found.Files, pass.Scope, temp)
	if err != nil {
		return err
	}
	dir := filepath.Join(space.Lead.Path, d.Dir)
	spec := process.Spec{Dir: dir, Env: slices.Concat(space.Env(dir), variables, []string{"TMPDIR=" + temp})}
	if spec.Command, err = space.Confine(ctx, []string{"/bin/sh", "-c", d.Command}, nil); err != nil {
		return err
	}

	began := time.Now()
	command, failure := process.Run(ctx, spec)
	found.Timing.Cast = time.Since(began).Milliseconds()
	if failure == nil {
		command.Close()
	}
	content, err := tree.ReadFile(written)
	switch {
	case failure != nil && (err != nil || ctx.Err() != nil):
		return fmt.Errorf("the command failed, and wrote no %s: %w", d.Report, failure)
	case err != nil:
		return fmt.Errorf("the command wrote no %s; turn on the framework's JSON report, or correct the key report", d.Report)
	case failure != nil:
		// A framework fails by its own threshold, which kalku's gate replaces.
		status, _, _ := strings.Cut(failure.Error(), "\n")
		found.Warnings = append(found.Warnings, fmt.Sprintf("foreign.%s wrote its report, and then failed: %s", d.name, status))
	}
	document, err := stryker.Read(content)
	if err != nil {
		return fmt.Errorf("%s: %w", d.Report, err)
	}
	return newSource(document, space.Lead.Path, d.Dir).adopt(pass, found)
}
