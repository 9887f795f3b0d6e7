package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kalku/action/internal/config"
	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/report"
)

// settingFlags are the flags that override a key of .kalku.toml.
type settingFlags struct {
	flags          *pflag.FlagSet
	spells, failOn string
	threshold      float64
	workers        int
	allowPartial   bool
}

func (s *settingFlags) addGate(flags *pflag.FlagSet) {
	s.flags = flags
	flags.StringVar(&s.failOn, "fail-on", "", "the outcomes that fail the gate, as `a,b`; empty or none only advises")
	flags.Float64Var(&s.threshold, "threshold", 0, "gate survivors by a least `SCORE` from 0 to 1")
	flags.BoolVar(&s.allowPartial, "allow-partial", false, "let a run pass that did not try every change")
}

func (s *settingFlags) apply(c *config.Config) error {
	var given []string
	set := func(name string) bool {
		if s.flags.Changed(name) {
			given = append(given, "--"+name)
		}
		return s.flags.Changed(name)
	}
	if set("spells") {
		c.Run.Spells = config.CommaList(s.spells)
	}
	if set("workers") {
		c.Run.Workers = s.workers
	}
	if set("fail-on") {
		c.Score.FailOn = config.CommaList(s.failOn)
	}
	if set("threshold") {
		c.Score.Threshold = &s.threshold
	}
	if set("allow-partial") {
		c.Score.AllowPartial = s.allowPartial
	}
	if err := c.Check(); err != nil {
		return fmt.Errorf("with %s: %w", strings.Join(given, " and "), err)
	}
	return nil
}

// limitFlags are the flags that make a run try only some changes, or do without the cache.
type limitFlags struct {
	limit   int
	budget  time.Duration
	shard   string
	noCache bool
}

func (p limitFlags) apply(request *engine.Request) error {
	if p.limit < 0 || p.budget < 0 {
		return errors.New("--limit and --budget cannot be negative")
	}
	request.Limit, request.Budget, request.NoCache = p.limit, p.budget, p.noCache
	shard, err := report.ParseShard(p.shard)
	if err != nil {
		return fmt.Errorf("--shard %w", err)
	}
	request.Scope.Shard = shard
	return nil
}

// runFlags are the flags that say what a run measures.
type runFlags struct {
	scope    scopeFlags
	settings settingFlags
	limits   limitFlags
}

func (f *runFlags) add(flags *pflag.FlagSet) {
	f.scope.add(flags)
	flags.StringVar(&f.settings.spells, "spells", "", "the kinds of defect to try, as `a,b`; see kalku info spells")
	f.settings.addGate(flags)
	flags.IntVar(&f.settings.workers, "workers", 0, "run `N` workers at once (default one per core)")
	flags.IntVar(&f.limits.limit, "limit", 0, "try at most `N` changes, the most telling first")
	flags.DurationVar(&f.limits.budget, "budget", 0, "stop after this much `TIME`, such as 90s or 5m")
	flags.StringVar(&f.limits.shard, "shard", "", "run one part of several, as `I/N`; kalku merge joins their reports")
	flags.BoolVar(&f.limits.noCache, "no-cache", false, "neither reuse earlier verdicts nor save these")
}

func requestFromFlags(ctx context.Context, a *app, given *runFlags) (engine.Request, error) {
	request, err := scopedRequest(ctx, a, given.scope, &given.settings)
	if err == nil {
		err = given.limits.apply(&request)
	}
	return request, err
}

func runOnce(ctx context.Context, a *app, given *runFlags) (*report.Report, error) {
	if r, err := runInSession(ctx, a, given); r != nil || err != nil {
		return r, err
	}
	request, err := requestFromFlags(ctx, a, given)
	if err != nil {
		return nil, err
	}
	r := a.runner.Measure(ctx, request)
	if ctx.Err() != nil && !r.Complete {
		// The cause names the signal.
		r.Errors = append(r.Errors, context.Cause(ctx).Error())
		r.Conclude()
	}
	a.runner.Remember(request, r)
	return r, nil
}

func runCommand(a *app) *cobra.Command {
	var (
		given    runFlags
		watching bool
	)
	cmd := &cobra.Command{
		Use:   "run [--all | --since REF | --diff FILE | PATH...]",
		Short: "Try small defects against the tests, and show those that go unnoticed",
		Long: `With no scope, run takes the lines that differ from the merge base with the
default branch, uncommitted and untracked files included.`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			if err := a.checkOutput(cmd.Context(), given.scope.diff); err != nil {
				return err
			}
			given.scope.paths = paths
			if watching {
				return watch(cmd.Context(), a, &given)
			}
			r, err := runOnce(cmd.Context(), a, &given)
			if err != nil {
				return err
			}
			return a.deliver(r)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	given.add(flags)
	a.output.add(flags)
	flags.BoolVar(&watching, "watch", false, "run again on warm workers whenever a file is saved")
	return cmd
}
