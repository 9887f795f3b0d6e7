package github

import (
	"context"
	"slices"

	api "github.com/google/go-github/v62/github"
)

// MaxAnnotations is how many annotations one update of a check run may add.
const MaxAnnotations = 50

// Checks is one App's check runs of one name on one commit.
type Checks struct {
	repo       Repo
	app        int64
	name, head string
}

// Checks makes no request.
func (r Repo) Checks(app int64, name, head string) Checks { return Checks{r, app, name, head} }

// CheckRun is a check run as it stands. Key is its external id, and Annotations counts those that it has.
type CheckRun struct {
	ID          int64
	Key, URL    string
	Finished    bool
	Annotations int
}

// Output is what a check run shows. Summary is Markdown.
type Output struct{ Title, Summary string }

// Annotation is a check run's note beside the code. Its columns are 0 for whole lines.
type Annotation struct {
	Path, Level, Title, Message string
	Line, EndLine, Col, EndCol  int
}

// Button is shown on a finished check run. Pressing it sends the App an event with its Identifier.
type Button struct{ Label, Description, Identifier string }

// List returns all of the runs, finished ones too.
func (c Checks) List(ctx context.Context) ([]CheckRun, error) {
	client := c.repo.client
	listed, err := everyPage(ctx, client, func(ctx context.Context, page api.ListOptions) ([]*api.CheckRun, *api.Response, error) {
		options := &api.ListCheckRunsOptions{CheckName: &c.name, Filter: new("all"), AppID: &c.app, ListOptions: page}
		found, response, err := client.api.Checks.ListCheckRunsForRef(ctx, c.repo.owner, c.repo.name, c.head, options)
		if err != nil {
			return nil, nil, err
		}
		return found.CheckRuns, response, nil
	})
	var runs []CheckRun
	for _, run := range listed {
		runs = append(runs, CheckRun{run.GetID(), run.GetExternalID(), run.GetHTMLURL(), run.GetStatus() == "completed", run.GetOutput().GetAnnotationsCount()})
	}
	return runs, err
}

// Find returns the run with this key. Its ID is 0 if there is none.
func (c Checks) Find(ctx context.Context, key string) (CheckRun, error) {
	runs, err := c.List(ctx)
	if i := slices.IndexFunc(runs, func(run CheckRun) bool { return run.Key == key }); i >= 0 {
		return runs[i], nil
	}
	return CheckRun{}, err
}

// Queue returns the run with this key, and creates it as queued if there is none.
func (c Checks) Queue(ctx context.Context, key string) (CheckRun, error) {
	var found CheckRun
	exists := func() (_ bool, err error) {
		found, err = c.Find(ctx, key)
		return found.ID != 0, err
	}
	if done, err := exists(); done || err != nil {
		return found, err
	}
	created, err := write(ctx, c.repo.client, exists, func(ctx context.Context) (*api.CheckRun, *api.Response, error) {
		return c.repo.client.api.Checks.CreateCheckRun(ctx, c.repo.owner, c.repo.name, api.CreateCheckRunOptions{
			Name: c.name, HeadSHA: c.head, ExternalID: &key, Status: new("queued"),
		})
	})
	if created != nil {
		found = CheckRun{ID: created.GetID(), Key: key, URL: created.GetHTMLURL()}
	}
	return found, err
}

// ShowProgress marks a run as in progress.
func (c Checks) ShowProgress(ctx context.Context, run CheckRun, output Output) error {
	return c.update(ctx, run, nil, api.UpdateCheckRunOptions{Status: new("in_progress"), Output: output.forAPI()})
}

// Annotate adds to the annotations that run.Annotations counts.
func (c Checks) Annotate(ctx context.Context, run CheckRun, output Output, annotations []Annotation) error {
	options := api.UpdateCheckRunOptions{Output: output.forAPI()}
	for _, a := range annotations {
		annotation := &api.CheckRunAnnotation{
			Path: &a.Path, StartLine: &a.Line, EndLine: &a.EndLine, AnnotationLevel: &a.Level, Title: &a.Title, Message: &a.Message,
		}
		if a.Col > 0 {
			annotation.StartColumn, annotation.EndColumn = &a.Col, &a.EndCol
		}
		options.Output.Annotations = append(options.Output.Annotations, annotation)
	}
	return c.update(ctx, run, func() (bool, error) {
		now, err := c.Find(ctx, run.Key)
		return now.Annotations > run.Annotations, err
	}, options)
}

// Finish gives a run one of GitHub's conclusions.
func (c Checks) Finish(ctx context.Context, run CheckRun, output Output, conclusion string, button Button) error {
	finished := func() (bool, error) {
		now, err := c.Find(ctx, run.Key)
		return now.Finished, err
	}
	return c.update(ctx, run, finished, api.UpdateCheckRunOptions{
		Output: output.forAPI(), Conclusion: &conclusion, Actions: []*api.CheckRunAction{new(api.CheckRunAction(button))},
	})
}

func (c Checks) update(ctx context.Context, run CheckRun, tookEffect func() (bool, error), options api.UpdateCheckRunOptions) error {
	options.Name = c.name
	_, err := write(ctx, c.repo.client, tookEffect, func(ctx context.Context) (*api.CheckRun, *api.Response, error) {
		return c.repo.client.api.Checks.UpdateCheckRun(ctx, c.repo.owner, c.repo.name, run.ID, options)
	})
	return err
}

func (o Output) forAPI() *api.CheckRunOutput {
	return &api.CheckRunOutput{Title: &o.Title, Summary: &o.Summary}
}
