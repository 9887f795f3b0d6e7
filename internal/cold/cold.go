// Package cold tries a wekufe the slow, obvious way: patch the file and run the suite.
// Tests hold the warm path to it, and the benchmark measures the warm path against it.
package cold

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/kalku/action/internal/process"
	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/internal/report"
)

// Run runs a shell command in dir, and fails as it does.
func Run(ctx context.Context, dir, command string) error {
	process, err := process.Run(ctx, process.Spec{Command: []string{"/bin/sh", "-c", command}, Dir: dir})
	if err == nil {
		process.Close()
	}
	return err
}

// Try writes the wekufe into the tree at root, runs the command and puts the file back.
// suite is the command's failure, and err a failure to patch.
func Try(ctx context.Context, root, command string, w report.Wekufe) (suite, err error) {
	file := filepath.Join(root, w.File)
	original, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	if err := write(file, Patch(original, w)); err != nil {
		return nil, err
	}
	return Run(ctx, root, command), write(file, original)
}

// Patch returns the source with the wekufe in it.
func Patch(source []byte, w report.Wekufe) []byte {
	site := protocol.Site{Start: w.Span.Start.Byte, End: w.Span.End.Byte, Replacement: w.Replacement}
	for _, edit := range w.Edits {
		site.Edits = append(site.Edits, protocol.Edit(edit))
	}
	return protocol.Apply(source, site.Patch())
}

// write moves the file's time on by two seconds or more: some build tools compare whole seconds.
func write(file string, content []byte) error {
	info, err := os.Stat(file)
	if err != nil {
		return err
	}
	later := slices.MaxFunc([]time.Time{info.ModTime(), time.Now()}, time.Time.Compare).Add(2 * time.Second)
	return errors.Join(os.WriteFile(file, content, 0o644), os.Chtimes(file, later, later))
}
