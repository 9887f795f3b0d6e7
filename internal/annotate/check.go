package annotate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kalku/action/internal/github"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/report/format"
)

const (
	// CheckName is what branch protection requires.
	CheckName = "kalku"
	// RerunButton identifies the button on a finished check run.
	RerunButton = "rerun"

	maxCheckAnnotations = 500
	maxTitleChars       = 200
)

// Verdict ends a check run. Conclusion is one of GitHub's; Summary is Markdown.
type Verdict struct {
	Conclusion, Title, Summary string
	annotations                []github.Annotation
}

// VerdictOf concludes from the exit code. What was not measured fails: GitHub would let "neutral" pass.
func VerdictOf(r *report.Report) Verdict {
	verdict := Verdict{Conclusion: "failure", Title: format.Headline(r), annotations: checkAnnotations(r)}
	if r.Exit == report.ExitPass {
		verdict.Conclusion = "success"
	}
	var summary strings.Builder
	_ = format.WriteMarkdown(&summary, r, maxBodyBytes) // It fails only for a limit that the headings alone exceed.
	verdict.Summary = summary.String()
	return verdict
}

func checkAnnotations(r *report.Report) []github.Annotation {
	var all []github.Annotation
	for _, a := range Annotations(r) {
		level := "warning"
		if a.Gates {
			level = "failure"
		}
		all = append(all, github.Annotation{
			Path: a.File, Level: level, Title: a.Title, Message: a.Message, Line: a.Line, EndLine: a.EndLine, Col: a.Col, EndCol: a.EndCol,
		})
	}
	all = append(all, unmeasuredAnnotations(r)...)
	return all[:min(len(all), maxCheckAnnotations)]
}

// unmeasuredAnnotations mark the lines that got no verdict. Only a check run has them: a step of the Action
// may show few annotations, and so has one for all such lines.
func unmeasuredAnnotations(r *report.Report) (all []github.Annotation) {
	level := "notice"
	if r.UnmeasuredGates() {
		level = "failure"
	}
	for _, u := range r.Unmeasured {
		if len(u.Lines) > 0 {
			all = append(all, github.Annotation{
				Path: u.File, Line: u.Lines[0][0], EndLine: u.Lines[0][1], Level: level,
				Title: "This code was not measured", Message: message([]string{format.UnmeasuredLine(u)}),
			})
		}
	}
	return all
}

// ShowProgress marks a check run as in progress.
func ShowProgress(ctx context.Context, checks github.Checks, run github.CheckRun, title string) error {
	const summary = "kalku makes small deliberate changes to the code and runs the tests on each."
	return checks.ShowProgress(ctx, run, github.Output{Title: title, Summary: summary})
}

// FinishCheck concludes the check run that has this key, unless it is finished or was never created.
// Any process may call it again after a failure.
func FinishCheck(ctx context.Context, checks github.Checks, key string, verdict Verdict) error {
	run, err := checks.Find(ctx, key)
	if run.ID == 0 || run.Finished {
		return err
	}
	output := github.Output{Title: fmt.Sprintf("%.*s", maxTitleChars, verdict.Title), Summary: verdict.Summary}
	// Annotations add up, so those that an earlier call delivered are not sent again.
	unsent := verdict.annotations[min(run.Annotations, len(verdict.annotations)):]
	for batch := range slices.Chunk(unsent, github.MaxAnnotations) {
		// The summary has the findings too, so annotations that GitHub rejects must not hold the conclusion back.
		if err := checks.Annotate(ctx, run, output, batch); err == nil {
			run.Annotations += len(batch)
		} else if !github.Rejected(err) {
			return err
		}
	}
	return checks.Finish(ctx, run, output, verdict.Conclusion, github.Button{
		Label: "Run again", Description: "Measure this commit again", Identifier: RerunButton,
	})
}
