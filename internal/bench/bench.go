// Package bench times kalku against other ways of doing its job, in one run on one machine.
// Each contender gets a fresh copy of the checkout, so none finds its mutants in a build cache.
package bench

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/kalku/action/internal/cold"
	"github.com/kalku/action/internal/report"
)

// bench is what all benchmarks are told.
type bench struct {
	checkout, kalku, test string
	workers               int
	scratch               string
	out                   io.Writer
}

// Command is the benchmark's command line.
func Command() *cobra.Command {
	b := &bench{}
	root := &cobra.Command{Use: "bench", Short: "Time kalku on a checkout", SilenceUsage: true}
	root.PersistentFlags().StringVar(&b.kalku, "kalku", "kalku", "the kalku to measure")
	root.PersistentFlags().StringVar(&b.test, "test", "go test ./...", "the project's own test command")
	root.PersistentFlags().IntVar(&b.workers, "workers", 2, "workers for kalku, and copies for patching")

	var rivals rivals
	whole := &cobra.Command{
		Use: "whole CHECKOUT", Short: "Wekufe per second of a whole run, against patching and against a peer", Args: cobra.ExactArgs(1),
		RunE: b.with(func(ctx context.Context, _ []string) error { return timeWholeRun(ctx, b, rivals) }),
	}
	whole.Flags().IntVar(&rivals.sample, "sample", 40, "how many of the wekufe to patch in and test with --test")
	whole.Flags().StringArrayVar(&rivals.peers, "peer", nil, "a peer's shell command")
	whole.Flags().StringArrayVar(&rivals.counts, "peer-count", nil, "for each peer, a regular expression whose groups, in its last match in that peer's output, add up to the mutants it ran")
	whole.Flags().DurationVar(&rivals.budget, "budget", 0, "end kalku's run after this long, and count what it has tried")
	whole.MarkFlagsRequiredTogether("peer", "peer-count")

	var options replayOptions
	replay := &cobra.Command{
		Use: "replay CHECKOUT COMMIT...", Short: "Time commits as pull requests, against the test command", Args: cobra.MinimumNArgs(2),
		RunE: b.with(func(ctx context.Context, commits []string) error { return timeReplay(ctx, b, commits, options) }),
	}
	replay.Flags().BoolVar(&options.saved, "saved", false, "also time a run that starts from the parent's saved baseline")
	replay.Flags().StringVar(&options.build, "build", "", "the command that compiles each parent and its tests, in place of --test")
	replay.Flags().StringArrayVar(&options.caches, "cache", nil, "a build cache, such as kalku's or Go's, to put back after each run; what is written there meanwhile is lost")
	replay.Flags().StringVar(&options.reports, "reports", "", "a folder for the JSON reports")

	var edit edit
	again := &cobra.Command{
		Use: "again CHECKOUT", Short: "What the cache and a warm session save after an edit to one function", Args: cobra.ExactArgs(1),
		RunE: b.with(func(ctx context.Context, _ []string) error { return timeRerun(ctx, b, edit) }),
	}
	again.Flags().StringVar(&edit.file, "file", "", "the file to edit")
	again.Flags().StringVar(&edit.old, "old", "", "the text to replace")
	again.Flags().StringVar(&edit.changed, "new", "", "text that means the same, in which NUMBER stands for a new number each time")
	again.Flags().StringVar(&edit.tests, "own-tests", "", "the command that compiles and runs that function's tests")
	again.Flags().BoolVar(&edit.warmOnly, "warm-only", false, "leave the whole runs out")
	again.MarkFlagsOneRequired("file")
	again.MarkFlagsRequiredTogether("file", "old", "new", "own-tests")

	shards := &cobra.Command{
		Use: "shards CHECKOUT", Short: "Compare four shards with each other, and merged with a whole run", Args: cobra.ExactArgs(1),
		RunE: b.with(func(ctx context.Context, _ []string) error { return compareShards(ctx, b) }),
	}

	var size projectSize
	var longer bool
	scale := &cobra.Command{
		Use: "scale TXTAR", Short: "How time and memory grow at ten times the sites, tests and changed lines", Args: cobra.ExactArgs(1),
		RunE: b.with(func(ctx context.Context, _ []string) error { return timeGrowth(ctx, b, size, longer) }),
	}
	scale.Flags().IntVar(&size.parts, "parts", 10, "the smaller project's copies of each file or line that holds PART")
	scale.Flags().IntVar(&size.lines, "lines", 10, "its copies of each line that holds NUMBER")
	scale.Flags().BoolVar(&longer, "longer", false, "make the larger project's files ten times as long, not ten times as many")

	root.AddCommand(whole, replay, again, shards, scale)
	return root
}

func (b *bench) with(run func(context.Context, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) (err error) {
		b.out = cmd.OutOrStdout()
		if b.checkout, err = filepath.Abs(args[0]); err != nil {
			return err
		}
		if b.scratch, err = os.MkdirTemp("", "bench-"); err != nil {
			return err
		}
		defer os.RemoveAll(b.scratch)
		return run(cmd.Context(), args[1:])
	}
}

func (b *bench) copyOfCheckout(ctx context.Context, name string) (string, error) {
	dir := filepath.Join(b.scratch, name, filepath.Base(b.checkout))
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return "", err
	}
	if out, err := exec.CommandContext(ctx, "cp", "-a", b.checkout+"/.", dir).CombinedOutput(); err != nil {
		return "", fmt.Errorf("cannot copy the checkout: %s", out)
	}
	return dir, nil
}

// warmCopy copies the checkout and runs its tests once, which builds its dependencies.
func (b *bench) warmCopy(ctx context.Context, name string) (string, error) {
	dir, err := b.copyOfCheckout(ctx, name)
	if err != nil {
		return "", err
	}
	if err := cold.Run(ctx, dir, b.test); err != nil {
		return "", fmt.Errorf("the test command fails on the untouched checkout: %w", err)
	}
	return dir, nil
}

// measured is one run of kalku, from outside.
type measured struct {
	*report.Report
	took   time.Duration
	peakMB int
}

func (b *bench) runKalku(ctx context.Context, dir string, args ...string) (measured, error) {
	cmd := exec.CommandContext(ctx, b.kalku, append([]string{"run", "-C", dir, "--format=json", "--workers", strconv.Itoa(b.workers)}, args...)...)
	var out, log bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &log
	began := time.Now()
	if err := cmd.Start(); err != nil {
		return measured{}, err
	}
	peak := make(chan int)
	go func() { peak <- peakMB(cmd.Process.Pid) }()
	// Its exit code is in the report.
	_ = cmd.Wait()
	m := measured{took: time.Since(began), peakMB: <-peak}
	var err error
	if m.Report, err = report.Read(&out); err != nil {
		return m, fmt.Errorf("%w\n%s", err, &log)
	}
	return m, nil
}

// complete is runKalku for a run that must measure all.
func (b *bench) complete(ctx context.Context, dir string, args ...string) (measured, error) {
	run, err := b.runKalku(ctx, dir, args...)
	if err == nil && !run.Complete {
		err = fmt.Errorf("kalku's run was incomplete: %q", run.Incomplete)
	}
	return run, err
}

func median(values []float64) float64 {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// peakMB follows one process to its end. The kernel's figure at exit would take in its compilers.
func peakMB(pid int) (peak int) {
	for {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		_, after, _ := bytes.Cut(status, []byte("VmHWM:"))
		var kilobytes int
		if _, err := fmt.Sscan(string(after), &kilobytes); err != nil {
			return peak
		}
		peak = kilobytes >> 10
		time.Sleep(10 * time.Millisecond)
	}
}
