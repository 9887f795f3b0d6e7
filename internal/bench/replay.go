package bench

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kalku/action/internal/cold"
	"github.com/kalku/action/internal/report"
)

// replayOptions say what is timed of each commit, and what is kept.
type replayOptions struct {
	// saved adds a run that starts from the parent's saved baseline.
	saved bool
	// build compiles the project and its tests.
	build string
	// caches are the folders outside the checkout in which one contender's builds would serve the next.
	caches  []string
	reports string
}

// replay times commits in one copy of the checkout.
type replay struct {
	*bench
	replayOptions
	dir string
}

func timeReplay(ctx context.Context, b *bench, commits []string, options replayOptions) error {
	dir, err := b.copyOfCheckout(ctx, "replay")
	if err != nil {
		return err
	}
	r, ratios := replay{b, options, dir}, map[string][]float64{}
	for _, commit := range commits {
		runs, own, err := r.timeCommit(ctx, commit)
		if err != nil {
			return fmt.Errorf("at %s: %w", commit, err)
		}
		for i, run := range runs {
			kind, ratio := []string{"cold", "saved"}[i], run.took.Seconds()/own.Seconds()
			ratios[kind] = append(ratios[kind], ratio)
			fmt.Fprintf(b.out, "%s %-5s %3d casts %3d survived  kalku %6.2f s  tests %6.2f s  %5.2f×  %+v ms %s\n", commit, kind, run.Casts(),
				run.Counts[report.Survived], run.took.Seconds(), own.Seconds(), ratio, run.Timing, strings.Join(run.Incomplete, "; "))
			if err := r.keep(commit+"-"+kind, run.Report); err != nil {
				return err
			}
		}
	}
	for _, kind := range []string{"cold", "saved"} {
		if all := ratios[kind]; len(all) > 0 {
			fmt.Fprintf(b.out, "%s, of %d: the median is %.2f× the test command, and the worst %.2f×\n", kind, len(all), median(all), slices.Max(all))
		}
	}
	return nil
}

// timeCommit gives each contender the same start: the parent has been built and tested, and nothing has seen the commit.
func (r replay) timeCommit(ctx context.Context, commit string) (runs []measured, own time.Duration, err error) {
	if err := r.checkOut(ctx, commit+"^"); err != nil {
		return nil, 0, err
	}
	// These only fill the caches, so the parent's tests need not pass.
	_ = cold.Run(ctx, r.dir, cmp.Or(r.build, r.test))
	_ = exec.CommandContext(ctx, r.kalku, "baseline", "-C", r.dir).Run()
	if err := r.checkOut(ctx, commit); err != nil {
		return nil, 0, err
	}
	if err := r.syncCaches(ctx, true); err != nil {
		return nil, 0, err
	}
	run := func(flags ...string) (measured, error) {
		m, err := r.runKalku(ctx, r.dir, append(flags, "--since", commit+"^")...)
		return m, cmp.Or(err, r.syncCaches(ctx, false))
	}
	if r.saved {
		saved, err := run()
		if err != nil {
			return nil, 0, err
		}
		runs = []measured{saved}
	}
	if r.saved && runs[0].SparedTests == 0 {
		// The saved baseline was of no use, so that run was a cold one.
		runs = append(runs, runs[0])
	} else {
		fresh, err := run("--no-cache")
		if err != nil {
			return nil, 0, err
		}
		runs = append([]measured{fresh}, runs...)
	}
	began := time.Now()
	if err := cold.Run(ctx, r.dir, r.test); err != nil {
		return nil, 0, fmt.Errorf("the test command fails: %w", err)
	}
	return runs, time.Since(began), nil
}

func (r replay) checkOut(ctx context.Context, revision string) error {
	if out, err := exec.CommandContext(ctx, "git", "-C", r.dir, "switch", "--quiet", "--discard-changes", "--detach", revision).CombinedOutput(); err != nil {
		return fmt.Errorf("cannot check out %s: %s", revision, out)
	}
	return nil
}

// syncCaches saves the caches, or puts them back as they were saved.
func (r replay) syncCaches(ctx context.Context, save bool) error {
	for i, cache := range r.caches {
		from, to := filepath.Join(r.scratch, "cache"+strconv.Itoa(i)), cache
		if save {
			from, to = to, from
		}
		if out, err := exec.CommandContext(ctx, "rsync", "--archive", "--hard-links", "--delete", "--modify-window=-1", from+"/", to).CombinedOutput(); err != nil {
			return fmt.Errorf("rsync cannot copy %s: %w\n%s", from, err, out)
		}
	}
	return nil
}

func (r replay) keep(name string, found *report.Report) error {
	if r.reports == "" {
		return nil
	}
	text, err := json.Marshal(found)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(r.reports, name+".json"), text, 0o644)
}
