package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kalku/action/internal/cold"
	"github.com/kalku/action/internal/report"
)

// rivals says what a whole run is compared with.
type rivals struct {
	sample        int
	peers, counts []string
	budget        time.Duration
}

// pace is how many mutants a contender ran, in how long.
type pace struct {
	mutants int
	took    time.Duration
}

func (p pace) perSecond() float64 { return float64(p.mutants) / p.took.Seconds() }

func timeWholeRun(ctx context.Context, b *bench, rivals rivals) error {
	if len(rivals.peers) != len(rivals.counts) {
		return errors.New("give one --peer-count for each --peer")
	}
	dir, err := b.warmCopy(ctx, "kalku")
	if err != nil {
		return err
	}
	flags := []string{"--no-cache", "--all"}
	if rivals.budget > 0 {
		flags = append(flags, "--allow-partial", "--budget", rivals.budget.String())
	}
	run, err := b.complete(ctx, dir, flags...)
	if err != nil {
		return err
	}
	ours := pace{run.Casts(), run.took}
	row := func(name string, p pace) {
		fmt.Fprintf(b.out, "%-9s %6d mutants %8.1f s %8.2f a second   kalku is %.1f×\n", name, p.mutants, p.took.Seconds(), p.perSecond(), ours.perSecond()/p.perSecond())
	}
	fmt.Fprintf(b.out, "%v, %d on the slow path, %+v ms, core peak %d MB\n", run.Counts, run.SlowPath, run.Timing, run.peakMB)
	row("kalku", ours)

	if rivals.sample > 0 {
		patching, err := timePatching(ctx, b, run.Report, rivals.sample)
		if err != nil {
			return err
		}
		row("patching", patching)
	}
	var failures error
	for i, command := range rivals.peers {
		name := fmt.Sprint("peer", i+1)
		peer, err := timePeer(ctx, b, name, command, rivals.counts[i])
		if failures = errors.Join(failures, err); err == nil {
			row(name, peer)
		}
	}
	return failures
}

// timePatching times a sample of the killed and survived wekufe. Those that hang are left out, which favours patching.
func timePatching(ctx context.Context, b *bench, r *report.Report, size int) (pace, error) {
	sample := slices.DeleteFunc(slices.Clone(r.Wekufe), func(w report.Wekufe) bool {
		return w.Outcome != report.Killed && w.Outcome != report.Survived
	})
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(sample), func(i, j int) { sample[i], sample[j] = sample[j], sample[i] })
	sample = sample[:min(size, len(sample))]

	copies := make(chan string, b.workers)
	for i := range b.workers {
		dir, err := b.warmCopy(ctx, fmt.Sprint("patching", i))
		if err != nil {
			return pace{}, err
		}
		copies <- dir
	}
	began := time.Now()
	var patching errgroup.Group
	for _, w := range sample {
		dir := <-copies
		patching.Go(func() error {
			defer func() { copies <- dir }()
			ctx, cancel := context.WithTimeoutCause(ctx, 2*time.Minute, errors.New("it hangs"))
			defer cancel()
			failure, err := cold.Try(ctx, dir, b.test, w)
			if err == nil && (ctx.Err() != nil || (failure != nil) != (w.Outcome == report.Killed)) {
				err = fmt.Errorf("%s at %s is reported as %s, but patched in, the suite gives: %w", w.ID, w.Location(), w.Outcome, cmp.Or(failure, errors.New("a pass")))
			}
			return err
		})
	}
	err := patching.Wait()
	return pace{len(sample), time.Since(began)}, err
}

func timePeer(ctx context.Context, b *bench, name, command, pattern string) (pace, error) {
	count, err := regexp.Compile(pattern)
	if err != nil {
		return pace{}, err
	}
	dir, err := b.warmCopy(ctx, name)
	if err != nil {
		return pace{}, err
	}
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", command)
	cmd.Dir = dir
	began := time.Now()
	// Most peers exit with a failure when a mutant survives, so the count is what tells.
	out, _ := cmd.CombinedOutput()
	p := pace{took: time.Since(began)}
	if matches := count.FindAllSubmatch(out, -1); len(matches) > 0 {
		last := matches[len(matches)-1]
		fmt.Fprintf(b.out, "the peer says %q\n", last[0])
		for _, group := range last[1:] {
			n, _ := strconv.Atoi(string(group))
			p.mutants += n
		}
	}
	if p.mutants == 0 {
		return p, fmt.Errorf("--peer-count finds no mutants in the peer's output, which ends:\n%s", out[max(0, len(out)-2000):])
	}
	return p, nil
}
