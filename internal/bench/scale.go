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

// projectSize is how many copies a pattern gives of each file or line that holds PART, and of each line that holds NUMBER.
type projectSize struct{ parts, lines int }

// timeGrowth runs on a pull request that adds a whole project, and on one with ten times its sites, tests and lines.
func timeGrowth(ctx context.Context, b *bench, size projectSize, longer bool) error {
	pattern, err := txtar.ParseFile(b.checkout)
	if err != nil {
		return err
	}
	tenfold := projectSize{10 * size.parts, size.lines}
	if longer {
		tenfold = projectSize{size.parts, 10 * size.lines}
	}
	var runs []measured
	// The first run only builds the worker.
	for i, copies := range []projectSize{{1, 1}, size, tenfold} {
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

func multiply(pattern *txtar.Archive, size projectSize, dir string) error {
	grown := &txtar.Archive{}
	for _, file := range pattern.Files {
		for part, name := range copiesOf(file.Name, "PART", size.parts) {
			text := string(file.Data)
			if name != file.Name {
				text = strings.ReplaceAll(text, "PART", strconv.Itoa(part))
			}
			var lines []string
			for line := range strings.Lines(text) {
				for _, one := range copiesOf(line, "PART", size.parts) {
					lines = append(lines, copiesOf(one, "NUMBER", size.lines)...)
				}
			}
			grown.Files = append(grown.Files, txtar.File{Name: name, Data: []byte(strings.Join(lines, ""))})
		}
	}
	files, err := txtar.FS(grown)
	if err != nil {
		return err
	}
	return os.CopyFS(dir, files)
}

// copiesOf numbers the copies of a text that holds the placeholder. Any other has one.
func copiesOf(text, placeholder string, count int) (copies []string) {
	for n := 0; n == 0 || n < count && strings.Contains(text, placeholder); n++ {
		copies = append(copies, strings.ReplaceAll(text, placeholder, strconv.Itoa(n)))
	}
	return copies
}
