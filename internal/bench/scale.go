package bench

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/tools/txtar"

	"github.com/kalku/action/internal/cold"
)

const commitAll = "git init -q && git config user.name bench && git config user.email bench@example.com && " +
	"git commit -qm empty --allow-empty && git add . && git commit -qm all"

// scale runs on a pull request that adds a whole project, and on one with ten times its sites, tests and lines.
func (b *bench) scale(ctx context.Context, size int) error {
	pattern, err := txtar.ParseFile(b.checkout)
	if err != nil {
		return err
	}
	var runs []measured
	// The first run only builds the worker.
	for i, copies := range []int{1, size, 10 * size} {
		dir := filepath.Join(b.scratch, strconv.Itoa(i))
		if err := multiply(pattern, copies, dir); err != nil {
			return err
		}
		if err := cold.Run(ctx, dir, commitAll); err != nil {
			return err
		}
		run, err := b.complete(ctx, dir, "--since=HEAD^", "--no-cache")
		if err != nil {
			return err
		}
		runs = append(runs, run)
	}
	small, large := runs[1], runs[2]
	for _, run := range runs[1:] {
		fmt.Fprintf(b.out, "%d wekufe: %s, %d MB; %+v\n", len(run.Wekufe), run.took.Round(time.Millisecond), run.peakMB, run.Timing)
	}
	fmt.Fprintf(b.out, "time grew %.1f×, and the core's memory %.1f×\n", large.took.Seconds()/small.took.Seconds(), float64(large.peakMB)/float64(small.peakMB))
	return nil
}

// multiply writes the archive's files, with so many copies of each line that holds NUMBER.
func multiply(pattern *txtar.Archive, copies int, dir string) error {
	grown := &txtar.Archive{}
	for _, file := range pattern.Files {
		var text []byte
		for line := range strings.Lines(string(file.Data)) {
			for n := 0; n == 0 || n < copies && strings.Contains(line, "NUMBER"); n++ {
				text = append(text, strings.ReplaceAll(line, "NUMBER", strconv.Itoa(copies+n))...)
			}
		}
		grown.Files = append(grown.Files, txtar.File{Name: file.Name, Data: text})
	}
	files, err := txtar.FS(grown)
	if err != nil {
		return err
	}
	return os.CopyFS(dir, files)
}
