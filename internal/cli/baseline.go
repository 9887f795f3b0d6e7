package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kalku/action/internal/report"
)

func baselineCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "baseline",
		Short: "Run all tests and save what each one runs, so that later runs need fewer",
		Args:  takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			request, err := a.runner.Request(cmd.Context())
			if err != nil {
				return err
			}
			r := a.runner.Measure(cmd.Context(), request.ForBaseline(request.Scope.Head))
			for _, warning := range r.Warnings {
				a.complain(warning)
			}
			if !r.Complete {
				return errors.New(strings.Join(r.Incomplete, "\n"))
			}
			return a.say("Saved the baseline of %s.", report.Count(len(r.Projects), "project", "projects"))
		},
	}
}
