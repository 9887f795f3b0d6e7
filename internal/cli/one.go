package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/report/format"
	"github.com/kalku/action/internal/waiver"
)

func (a *app) showCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "show ID",
		Short: "Show one finding in its source, as the last run left it",
		Args:  takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			w, err := a.recall(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			if asJSON {
				return format.NewEncoder(a.Out).Encode(format.BriefOf(w.run, w.Wekufe))
			}
			return format.WriteOne(a.Out, w.run, w.Wekufe, wantsColour(a.Out))
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "write JSON")
	return cmd
}

// castResult answers whether the test just written does its job.
type castResult struct {
	Killed       bool         `json:"killed" jsonschema:"a test fails with the change and passes without it"`
	Verdict      string       `json:"verdict"`
	FailingTests []string     `json:"failing_tests" jsonschema:"tests that fail on the unchanged code"`
	Exit         int          `json:"exit"`
	Finding      format.Brief `json:"finding"`
}

func (w found) result() castResult {
	result := castResult{FailingTests: w.run.FailingTests, Exit: report.ExitGated, Finding: format.BriefOf(w.run, w.Wekufe)}
	switch {
	case len(w.run.FailingTests) > 0:
		result.Exit = report.ExitUnmeasured
		result.Verdict = "Could not tell: these tests fail on the unchanged code, so fix them first: " + strings.Join(w.run.FailingTests, ", ")
	case !w.run.Complete:
		result.Exit = report.ExitUnmeasured
		result.Verdict = fmt.Sprintf("Could not tell: %s. %s", strings.Join(w.run.Incomplete, "; "), w.Why)
	case w.Outcome == report.Killed && w.KilledBy != nil:
		result.Killed, result.Exit = true, report.ExitPass
		result.Verdict = fmt.Sprintf("Killed: %s fails with the change at %s, and passes without it.", *w.KilledBy, w.Location())
	case w.Outcome == report.Killed:
		result.Killed, result.Exit = true, report.ExitPass
		result.Verdict = "Killed. " + w.Why
	default:
		result.Verdict = fmt.Sprintf("Not killed: the outcome at %s is %s. %s", w.Location(), w.Outcome, w.Why)
	}
	return result
}

func (a *app) castCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "cast ID",
		Short: "Try one finding again; exit 0 if a test now catches it, and 1 if none does",
		Args:  takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			w, err := a.cast(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			result := w.result()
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

const afterProposing = "It changes nothing until a person moves the line from " + waiver.ProposedFile + " to " + waiver.EquivalentFile + "."

func (a *app) proposeCommand() *cobra.Command {
	var reason string
	cmd := &cobra.Command{
		Use:   "propose-equivalent ID --reason TEXT",
		Short: "Suggest that no test could catch a finding, for a person to decide",
		Args:  takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			line, err := a.propose(cmd.Context(), args[0], reason)
			if err != nil {
				return err
			}
			return a.say("Proposed: %s\n%s", line, afterProposing)
		},
	}
	cmd.Flags().StringVar(&reason, "reason", "", "the `TEXT` that says why no test could tell the difference")
	return cmd
}
