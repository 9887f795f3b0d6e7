package annotate

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/google/go-github/v62/github"

	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/report/format"
)

const (
	// CheckName is what branch protection requires.
	CheckName = "kalku"
	// RerunButton identifies the button on a finished check run.
	RerunButton = "rerun"

	annotationsPerRequest = 50
	mostCheckAnnotations  = 500
	longestTitle          = 200
)

// Check names one check run of an App. Its methods find the run by Key, so each may be called
// again after a failure, by any process.
type Check struct {
	App         int64
	Owner, Repo string
	Head        string
	// Key is the run's external id.
	Key string
}

// Verdict ends a check run. Conclusion is one of GitHub's; Summary is Markdown.
type Verdict struct {
	Conclusion, Title, Summary string
	annotations                []*github.CheckRunAnnotation
}

// VerdictOf concludes from the exit code. What was not measured fails: GitHub would let "neutral" pass.
func VerdictOf(r *report.Report) Verdict {
	verdict := Verdict{Conclusion: "failure", Title: format.Headline(r), annotations: checkAnnotations(r)}
	if r.Exit == report.ExitPass {
		verdict.Conclusion = "success"
	}
	var summary strings.Builder
	if err := format.WriteMarkdown(&summary, r, longestBody); err != nil {
		summary.WriteString(format.MarkdownText(err.Error()))
	}
	verdict.Summary = summary.String()
	return verdict
}

func checkAnnotations(r *report.Report) []*github.CheckRunAnnotation {
	var all []*github.CheckRunAnnotation
	for _, a := range Annotations(r) {
		annotation := &github.CheckRunAnnotation{
			Path: &a.File, StartLine: &a.Line, EndLine: &a.EndLine, AnnotationLevel: new("warning"), Title: &a.Title, Message: &a.Message,
		}
		if a.Gates {
			annotation.AnnotationLevel = new("failure")
		}
		if a.Col > 0 {
			annotation.StartColumn, annotation.EndColumn = &a.Col, &a.EndCol
		}
		all = append(all, annotation)
	}
	return all[:min(len(all), mostCheckAnnotations)]
}

// CheckRuns lists the App's check runs on the head, whatever their Key.
func (c *Client) CheckRuns(ctx context.Context, check Check) ([]*github.CheckRun, error) {
	return everyPage(func(page github.ListOptions) ([]*github.CheckRun, *github.Response, error) {
		options := &github.ListCheckRunsOptions{CheckName: new(CheckName), Filter: new("all"), AppID: &check.App, ListOptions: page}
		found, response, err := c.API.Checks.ListCheckRunsForRef(ctx, check.Owner, check.Repo, check.Head, options)
		if err != nil {
			return nil, nil, err
		}
		return found.CheckRuns, response, nil
	})
}

// findCheck returns nil if there is no such run.
func (c *Client) findCheck(ctx context.Context, check Check) (*github.CheckRun, error) {
	runs, err := c.CheckRuns(ctx, check)
	if i := slices.IndexFunc(runs, func(run *github.CheckRun) bool { return run.GetExternalID() == check.Key }); i >= 0 {
		return runs[i], nil
	}
	return nil, err
}

// QueueCheck returns the check run, creating it as queued if it is not there.
func (c *Client) QueueCheck(ctx context.Context, check Check) (run *github.CheckRun, err error) {
	err = c.Persist(ctx, func() error {
		if run, err = c.findCheck(ctx, check); run != nil || err != nil {
			return err
		}
		run, _, err = c.API.Checks.CreateCheckRun(ctx, check.Owner, check.Repo, github.CreateCheckRunOptions{
			Name: CheckName, HeadSHA: check.Head, ExternalID: &check.Key, Status: new("queued"),
		})
		return err
	})
	return run, err
}

// Finished reports whether a check run has its conclusion.
func Finished(run *github.CheckRun) bool { return run.GetStatus() == "completed" }

// ShowProgress marks the run that QueueCheck returned as in progress. It tries once.
func (c *Client) ShowProgress(ctx context.Context, check Check, runID int64, title string) error {
	_, _, err := c.API.Checks.UpdateCheckRun(ctx, check.Owner, check.Repo, runID, github.UpdateCheckRunOptions{
		Name: CheckName, Status: new("in_progress"),
		Output: &github.CheckRunOutput{Title: &title, Summary: new("kalku makes small deliberate changes to the code and runs the tests on each.")},
	})
	return err
}

// FinishCheck concludes the check run, unless it is finished or was never created.
func (c *Client) FinishCheck(ctx context.Context, check Check, verdict Verdict) error {
	return c.Persist(ctx, func() error {
		run, err := c.findCheck(ctx, check)
		if run == nil || Finished(run) {
			return err
		}
		update := func(options github.UpdateCheckRunOptions, batch []*github.CheckRunAnnotation) error {
			options.Name = CheckName
			options.Output = &github.CheckRunOutput{
				Title: new(fmt.Sprintf("%.*s", longestTitle, verdict.Title)), Summary: &verdict.Summary, Annotations: batch,
			}
			_, _, err := c.API.Checks.UpdateCheckRun(ctx, check.Owner, check.Repo, run.GetID(), options)
			return err
		}
		// Annotations add up, so those that an earlier try delivered are not sent again.
		unsent := verdict.annotations[min(run.GetOutput().GetAnnotationsCount(), len(verdict.annotations)):]
		for batch := range slices.Chunk(unsent, annotationsPerRequest) {
			// The summary has the findings too, so annotations that GitHub rejects must not hold the conclusion back.
			if err := update(github.UpdateCheckRunOptions{}, batch); err != nil && Status(err) != http.StatusUnprocessableEntity {
				return err
			}
		}
		return update(github.UpdateCheckRunOptions{
			Conclusion: &verdict.Conclusion,
			Actions:    []*github.CheckRunAction{{Label: "Run again", Description: "Measure this commit again", Identifier: RerunButton}},
		}, nil)
	})
}
