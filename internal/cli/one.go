package cli

import (
	"github.com/spf13/cobra"

	"github.com/kalku/action/internal/cli/local"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/report/format"
)

func showCommand(a *app) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "show ID",
		Short: "Show one finding in its source, as the last run left it",
		Args:  takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			w, err := a.runner.Find(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			if asJSON {
				return format.NewEncoder(a.Out).Encode(format.BriefOf(w.Run, w.Wekufe))
			}
			return format.WriteOne(a.Out, w.Run, w.Wekufe, wantsColour(a.Out))
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "write JSON")
	return cmd
}

func castCommand(a *app) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "cast ID",
		Short: "Try one finding again; exit 0 if a test now catches it, and 1 if none does",
		Args:  takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			w, err := a.runner.Cast(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			result := w.Result()
			a.exit = result.Exit
			if asJSON {
				return format.NewEncoder(a.Out).Encode(result)
			}
			return a.say("%s", result.Verdict)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "write JSON")
	return cmd
}

func suggestCommand(a *app) *cobra.Command {
	var asJSON, write bool
	cmd := &cobra.Command{
		Use:   "suggest ID",
		Short: "Print a test that passes now and catches one finding; exit 1 if there is none",
		Args:  takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := a.runner.Suggest(cmd.Context(), args[0], write)
			if err != nil {
				return err
			}
			if s.Test == nil {
				a.exit = report.ExitGated
			}
			switch {
			case asJSON:
				return format.NewEncoder(a.Out).Encode(s)
			case s.Test == nil:
				a.complain(s.Note)
				return nil
			case write:
				return a.say("Wrote %s. %s", s.Test.File, s.Note)
			}
			a.complain(s.Note + " --write saves it as " + s.Test.File + ".")
			return a.say("%s", s.Test.Text)
		},
	}
	cmd.Flags().BoolVar(&write, "write", false, "add the test to the project, as a new file")
	cmd.Flags().BoolVar(&asJSON, "json", false, "write JSON")
	return cmd
}

func proposeCommand(a *app) *cobra.Command {
	var reason string
	cmd := &cobra.Command{
		Use:   "propose-equivalent ID --reason TEXT",
		Short: "Suggest that no test could catch a finding, for a person to decide",
		Args:  takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			line, err := a.runner.Propose(cmd.Context(), args[0], reason)
			if err != nil {
				return err
			}
			return a.say("Proposed: %s\n%s", line, local.AfterProposing)
		},
	}
	cmd.Flags().StringVar(&reason, "reason", "", "the `TEXT` that says why no test could tell the difference")
	return cmd
}
