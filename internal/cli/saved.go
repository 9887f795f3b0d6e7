package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/kalku/action/internal/analysis/foreign"
	"github.com/kalku/action/internal/git"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/report/format"
	"github.com/kalku/action/internal/stryker"
	"github.com/kalku/action/internal/waiver"
)

func reportCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report REPORT",
		Short: "Write a saved JSON report in any format, and exit as its run did",
		Args:  takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := a.checkOutput(cmd.Context(), args...); err != nil {
				return err
			}
			r, err := readReportInput(cmd.Context(), a, args[0], report.Read)
			if err != nil {
				return err
			}
			return a.deliver(r)
		},
	}
	a.output.add(cmd.Flags())
	return cmd
}

func mergeCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "merge REPORT...",
		Short: "Join the JSON reports of all shards, and exit as the whole run would",
		Args:  takes(1, -1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := a.checkOutput(cmd.Context(), args...); err != nil {
				return err
			}
			var shards []*report.Report
			for _, given := range args {
				shard, err := readReportInput(cmd.Context(), a, given, report.Read)
				if err != nil {
					return err
				}
				shards = append(shards, shard)
			}
			whole, err := report.Merge(shards)
			if err != nil {
				return err
			}
			return a.deliver(whole)
		},
	}
	a.output.add(cmd.Flags())
	return cmd
}

func importCommand(a *app) *cobra.Command {
	var (
		scope    scopeFlags
		settings settingFlags
	)
	cmd := &cobra.Command{
		Use:   "import FILE [--all | --since REF | --diff FILE | PATH...]",
		Short: "Gate another framework's report, in the Stryker schema, as if it were a run",
		Args:  takes(1, -1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := a.checkOutput(cmd.Context(), args[0], scope.diff); err != nil {
				return err
			}
			document, err := readReportInput(cmd.Context(), a, args[0], stryker.Decode)
			if err != nil {
				return err
			}
			if len(document.Files) == 0 {
				return fmt.Errorf("%s holds no file, so nothing was measured; check what the other framework was told to mutate", args[0])
			}
			scope.paths = args[1:]
			request, err := scopedRequest(cmd.Context(), a, scope, &settings)
			if err != nil {
				return err
			}
			return a.deliver(foreign.Import(cmd.Context(), request, document))
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	scope.add(flags)
	a.output.add(flags)
	settings.addGate(flags)
	return cmd
}

func ratchetCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "ratchet REPORT",
		Short: "Record the score of a whole run in " + waiver.ScoreFile + ", unless it is lower",
		Args:  takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			r, err := readReportInput(cmd.Context(), a, args[0], report.Read)
			if err != nil {
				return err
			}
			switch {
			case !r.Complete || r.Counts[report.NotRun] > 0:
				return fmt.Errorf("%s is of a run that did not measure everything; record the score of one that did", args[0])
			case r.Scope.Kind != report.ScopeAll || r.Scope.Shard.Count > 1:
				return fmt.Errorf("%s is of a part of the code; record the score of kalku run --all, or of all its shards merged", args[0])
			case r.Score == nil:
				return fmt.Errorf("%s has no score: no change was either caught or missed", args[0])
			}
			root, _, err := git.Root(cmd.Context(), a.runner.Dir)
			if err != nil {
				return err
			}
			return recordScore(a, filepath.Join(root, waiver.ScoreFile), *r.Score)
		},
	}
}

func recordScore(a *app, path string, score float64) error {
	var recorded float64
	content, err := os.ReadFile(path)
	if err == nil {
		recorded, err = waiver.ParseScore(content)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if score < recorded {
		a.exit = report.ExitGated
		return a.say("The score of %s is below the recorded %s, which stays. To lower it, edit %s.", format.Percent(score), format.Percent(recorded), waiver.ScoreFile)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	// All digits are written: with a rounded score, the same run could fall below its own record.
	if err := os.WriteFile(path, []byte(strconv.FormatFloat(score, 'f', -1, 64)+"\n"), 0o644); err != nil {
		return err
	}
	return a.say("Recorded %s in %s. Commit it; with score.ratchet = true, kalku run --all fails below it.", format.Percent(score), waiver.ScoreFile)
}
