package bench

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/kalku/action/internal/cold"
	"github.com/kalku/action/internal/report"
)

// warmEdits is how many edits a warm session is timed on, after the one that starts its workers.
const warmEdits = 5

// edit is a change to one function that keeps its meaning.
type edit struct {
	file, old, changed, tests string
	warmOnly                  bool
}

func timeRerun(ctx context.Context, b *bench, e edit) error {
	dir, err := b.warmCopy(ctx, "again")
	if err != nil {
		return err
	}
	original, err := os.ReadFile(filepath.Join(dir, e.file))
	if err != nil || strings.Count(string(original), e.old) != 1 {
		return errors.Join(err, errors.New("--old must occur just once in --file"))
	}
	// Each edit, and with this file the tree itself, is one that no cache has seen.
	if err := os.WriteFile(filepath.Join(dir, ".bench"), []byte(dir), 0o644); err != nil {
		return err
	}
	apply := func() error {
		changed := strings.ReplaceAll(e.changed, "NUMBER", fmt.Sprint(time.Now().UnixMilli()%1e8))
		return os.WriteFile(filepath.Join(dir, e.file), []byte(strings.Replace(string(original), e.old, changed, 1)), 0o644)
	}
	if !e.warmOnly {
		if err := measureReuse(ctx, b, dir, apply); err != nil {
			return err
		}
	}
	return timeWarmEdit(ctx, b, dir, apply, e.tests)
}

func measureReuse(ctx context.Context, b *bench, dir string, apply func() error) error {
	// The first run is not charged for building the worker or the dependencies.
	if _, err := b.runKalku(ctx, dir, "--all", "--no-cache", "--limit=1"); err != nil {
		return err
	}
	var first time.Duration
	for _, name := range []string{"first", "unchanged", "edited"} {
		if name == "edited" {
			if err := apply(); err != nil {
				return err
			}
		}
		run, err := b.complete(ctx, dir, "--all")
		if err != nil {
			return err
		}
		if name == "first" {
			first = run.took
		}
		var verdicts, reused int
		for _, w := range run.Wekufe {
			if w.Outcome != report.NoCoverage {
				if verdicts++; w.Cached {
					reused++
				}
			}
		}
		fmt.Fprintf(b.out, "%-9s %7.2f s, %5.1f%% of the first; %d of %d verdicts reused, %.1f%%\n",
			name, run.took.Seconds(), 100*run.took.Seconds()/first.Seconds(), reused, verdicts, 100*float64(reused)/float64(verdicts))
	}
	return nil
}

func timeWarmEdit(ctx context.Context, b *bench, dir string, apply func() error, tests string) (err error) {
	server := exec.CommandContext(ctx, b.kalku, "serve", "-C", dir)
	address, err := server.StdoutPipe()
	if err := errors.Join(err, server.Start()); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Process.Signal(os.Interrupt), server.Wait()) }()
	if _, err := bufio.NewReader(address).ReadString('\n'); err != nil {
		return fmt.Errorf("kalku serve did not start: %w", err)
	}
	// The project's own tests run in another copy: what they write would be a change to kalku.
	own, err := b.warmCopy(ctx, "own")
	if err != nil {
		return err
	}
	var ratios []float64
	for turn := range warmEdits + 1 {
		if err := apply(); err != nil {
			return err
		}
		run, err := b.complete(ctx, dir, "--since=HEAD")
		if err != nil {
			return err
		}
		took, err := timeWithEdits(ctx, own, run.Sources, tests)
		if err != nil {
			return err
		}
		fmt.Fprintf(b.out, "warm %-5t %3d casts  kalku %5.2f s  own tests %5.2f s  %+v ms\n", run.Warm, run.Casts(), run.took.Seconds(), took.Seconds(), run.Timing)
		if run.Casts() == 0 {
			return errors.New("the edit gives nothing to cast")
		}
		if turn > 0 {
			ratios = append(ratios, run.took.Seconds()/took.Seconds())
		}
	}
	fmt.Fprintf(b.out, "median of %d: %.2f× the function's own tests\n", len(ratios), median(ratios))
	return nil
}

func timeWithEdits(ctx context.Context, dir string, sources map[string]string, tests string) (time.Duration, error) {
	// Workers that were still starting get to finish, and build tools that count in seconds see the edit.
	time.Sleep(1500 * time.Millisecond)
	for file, text := range sources {
		if err := os.WriteFile(filepath.Join(dir, file), []byte(text), 0o644); err != nil {
			return 0, err
		}
	}
	began := time.Now()
	err := cold.Run(ctx, dir, tests)
	return time.Since(began), err
}
