package action

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/kalku/action/internal/annotate"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/report/format"
	"github.com/kalku/action/internal/runner"
)

// publish shows the result in every way that the runner has, and returns the exit code.
func (s *step) publish(ctx context.Context, r *report.Report) int {
	var saved bytes.Buffer
	err := format.WriteJSON(&saved, r)
	path, saveErr := s.saveReport(saved.Bytes())
	if err := errors.Join(err, saveErr); err != nil {
		r.Errors = append(r.Errors, fmt.Sprintf("cannot write the report: %v; check the report input", err))
		r.Conclude()
	}

	var summary strings.Builder
	err = errors.Join(
		// Annotations come first: a problem matcher of the job could take lines of the log for some, and use up the quota.
		annotate.WriteCommands(s.log, r),
		runner.Command(s.log, "group", "The whole report"),
		format.WriteHuman(s.log, r, false),
		runner.Command(s.log, "endgroup", ""),
		format.WriteMarkdown(&summary, r, runner.SummaryBytes),
		runner.AddSummary(summary.String()),
		runner.SetOutputs(outputs(r, path)),
	)
	if err != nil {
		_ = runner.Command(s.log, "error", "kalku could not publish its result: "+err.Error())
		return report.ExitUnmeasured
	}
	s.review(ctx, r)
	return r.Exit
}

// saveReport writes the JSON report, and returns its path as the job's later steps see it.
func (s *step) saveReport(content []byte) (string, error) {
	path := cmp.Or(s.inputs.report, newReportPath())
	if err := create(s.inWorkspace(path), content); err != nil {
		return "", err
	}
	return onHost(path), nil
}

func outputs(r *report.Report, path string) map[string]string {
	score := ""
	if r.Score != nil {
		score = strconv.FormatFloat(*r.Score, 'f', -1, 64)
	}
	unmeasured := map[string]bool{}
	for _, u := range r.Unmeasured {
		unmeasured[u.File] = true
	}
	return map[string]string{
		"survived":    strconv.Itoa(r.Counts[report.Survived]),
		"killed":      strconv.Itoa(r.Counts[report.Killed]),
		"no-coverage": strconv.Itoa(r.Counts[report.NoCoverage]),
		"unmeasured":  strconv.Itoa(len(unmeasured)),
		"score":       score,
		"report":      path,
	}
}
