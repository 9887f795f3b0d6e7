package bench

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/kalku/action/internal/cold"
)

// fewestCasts is what makes a commit worth timing.
const fewestCasts = 10

func timeReplay(ctx context.Context, b *bench, commits []string, wanted int, inPlace bool) error {
	dir, err := b.warmCopy(ctx, "replay")
	if err != nil {
		return err
	}
	if len(commits) == 0 {
		history, err := exec.CommandContext(ctx, "git", "-C", dir, "rev-list", "--no-merges", "--min-parents=1", "HEAD").Output()
		if err != nil {
			return fmt.Errorf("cannot read the checkout's history: %w", err)
		}
		commits = strings.Fields(string(history))
	}
	var ratios []float64
	for i, commit := range commits {
		if !inPlace {
			// This commit may have been built already, as the last one's parent.
			moved := filepath.Join(b.scratch, fmt.Sprint("replay", i))
			if err := os.Rename(filepath.Dir(dir), moved); err != nil {
				return err
			}
			dir = filepath.Join(moved, filepath.Base(dir))
		}
		ratio, err := timeCommit(ctx, b, dir, commit, inPlace)
		if err != nil {
			return err
		}
		if ratio > 0 {
			ratios = append(ratios, ratio)
		}
		if len(ratios) == wanted {
			break
		}
	}
	if len(ratios) == 0 {
		return fmt.Errorf("no commit gave %d casts", fewestCasts)
	}
	fmt.Fprintf(b.out, "median of %d: %.2f× the test command\n", len(ratios), median(ratios))
	return nil
}

// timeCommit returns kalku's time over the test command's, both with the parent commit built, or 0 for a commit left out.
func timeCommit(ctx context.Context, b *bench, dir, commit string, inPlace bool) (float64, error) {
	checkOut := func(revision string) error {
		if out, err := exec.CommandContext(ctx, "git", "-C", dir, "switch", "--quiet", "--discard-changes", "--detach", revision).CombinedOutput(); err != nil {
			return fmt.Errorf("cannot check out %s: %s", revision, out)
		}
		return nil
	}
	// build is only for the caches: the parent's tests need not pass.
	afterParent := func(build func()) error {
		if err := checkOut(commit + "^"); err != nil {
			return err
		}
		build()
		return checkOut(commit)
	}
	err := afterParent(func() {
		if inPlace {
			_, _ = b.runKalku(ctx, dir, "--no-cache", "--all", "--limit=1")
		}
	})
	if err != nil {
		return 0, err
	}
	run, err := b.runKalku(ctx, dir, "--no-cache", "--since", commit+"^")
	if err != nil {
		return 0, err
	}
	if !run.Complete {
		fmt.Fprintf(b.out, "%.10s  left out: %.200q\n", commit, run.Incomplete[0])
	}
	if !run.Complete || run.Casts() < fewestCasts {
		return 0, nil
	}
	if err := afterParent(func() { _ = cold.Run(ctx, dir, b.test) }); err != nil {
		return 0, err
	}
	began := time.Now()
	if err := cold.Run(ctx, dir, b.test); err != nil {
		return 0, fmt.Errorf("at %s kalku measured, but the test command fails: %w", commit, err)
	}
	own := time.Since(began)
	ratio := run.took.Seconds() / own.Seconds()
	fmt.Fprintf(b.out, "%.10s %4d casts  kalku %6.2f s  tests %6.2f s  %5.2f×  %+v ms\n", commit, run.Casts(), run.took.Seconds(), own.Seconds(), ratio, run.Timing)
	return ratio, nil
}
