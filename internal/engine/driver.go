package engine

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

	"github.com/bmatcuk/doublestar/v4"

	"github.com/kalku/action/internal/config"
	"github.com/kalku/action/internal/process"
	"github.com/kalku/action/internal/stryker"
)

// driver is another framework's command, with the files in scope that are its to mutate.
type driver struct {
	config.Driver
	name    string
	inScope []string
}

// drivers returns those of [foreign] that have a file in scope.
func (r *run) drivers(l *layout) ([]driver, error) {
	if len(r.Config.Foreign) == 0 || r.PrepareOnly {
		return nil, nil
	}
	inScope, err := r.filesInScope(l)
	var busy []driver
	for _, name := range slices.Sorted(maps.Keys(r.Config.Foreign)) {
		d := driver{Driver: r.Config.Foreign[name], name: name}
		if !slices.ContainsFunc(l.origin.Files, d.claims) {
			return nil, fmt.Errorf("foreign.%s.files matches no file; its globs start at the folder of %s", name, config.FileName)
		}
		if d.inScope = r.foreignFiles(inScope, d.claims); len(d.inScope) > 0 {
			busy = append(busy, d)
		}
	}
	return busy, err
}

func (d driver) claims(file string) bool {
	return within(file, d.Dir) && slices.ContainsFunc(d.Files, func(glob string) bool {
		return doublestar.MatchUnvalidated(path.Clean(glob), d.fromDir(file))
	})
}

func (d driver) fromDir(file string) string { return strings.TrimPrefix(file, d.Dir+"/") }

// drive runs the command in the lead's tree, and adopts the findings that it leaves there.
func (r *run) drive(ctx context.Context, d driver) error {
	r.tell(Progress{Message: "running " + d.name})
	tree, err := os.OpenRoot(r.lead.Path)
	if err != nil {
		return err
	}
	defer tree.Close()
	// A report left by an earlier run was copied with the rest.
	written := path.Join(d.Dir, d.Report)
	if err := tree.Remove(written); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}

	lap := stopwatch()
	dir := filepath.Join(r.lead.Path, d.Dir)
	command, failure := process.Run(ctx, process.Spec{
		Command: []string{"/bin/sh", "-c", d.Command}, Dir: dir, Env: append(environment(dir, 1), r.scopeVariables(d)...),
	})
	r.report.Timing.Cast += lap()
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
		r.warn("foreign.%s wrote its report, and then failed: %s", d.name, status)
	}
	document, err := stryker.Read(content)
	if err != nil {
		return fmt.Errorf("%s: %w", d.Report, err)
	}
	return r.adopt(foreignRun{document, r.lead.Path, d.Dir, document.TestNames()}, d.inScope)
}

// scopeVariables let the command keep to the files in scope, or to their changed lines.
func (r *run) scopeVariables(d driver) []string {
	var files, ranges []string
	for _, file := range d.inScope {
		lines, name := r.lines(file), d.fromDir(file)
		files = append(files, name)
		if lines.Whole {
			ranges = append(ranges, name)
			continue
		}
		for _, changed := range lines.Ranges {
			ranges = append(ranges, fmt.Sprintf("%s:%d-%d", name, changed.First, changed.Last))
		}
	}
	return []string{"KALKU_FILES=" + strings.Join(files, ","), "KALKU_RANGES=" + strings.Join(ranges, ",")}
}
