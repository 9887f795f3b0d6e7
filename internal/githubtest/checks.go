package githubtest

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"unicode/utf8"
)

// Check is a check run.
type Check struct {
	ID                     int64
	Name, Head, ExternalID string
	Conclusion             string
	Title, Summary         string
	Annotations            []Annotation
	// Statuses are all that it has had, in order and without repeats.
	Statuses []string
	// Buttons are the identifiers of its actions.
	Buttons []string
}

// Annotation is a check run's note on some lines.
type Annotation struct {
	Path, Title, Message string
	Level                string `json:"annotation_level"`
	StartLine            int    `json:"start_line"`
	EndLine              int    `json:"end_line"`
	StartColumn          int    `json:"start_column"`
}

// Status is the check run's present status.
func (c Check) Status() string { return c.Statuses[len(c.Statuses)-1] }

type checkRuns struct {
	git   *gitRepo
	clock *clock
	all   []*Check
}

type checkChange struct {
	Name, Status, Conclusion string
	Head                     string `json:"head_sha"`
	ExternalID               string `json:"external_id"`
	Output                   struct {
		Title, Summary string
		Annotations    []Annotation
	}
	Actions []struct{ Label, Description, Identifier string }
}

func (c *Check) apply(change checkChange) (objection string) {
	for _, a := range change.Output.Annotations {
		if a.EndLine < a.StartLine || (a.StartColumn > 0 && a.StartLine != a.EndLine) || utf8.RuneCountInString(a.Title) > 255 {
			return "Invalid annotation"
		}
	}
	if len(change.Output.Summary) > 65535 {
		return "summary exceeds a maximum bytesize of 65535"
	}
	status := change.Status
	if change.Conclusion != "" {
		status, c.Conclusion = "completed", change.Conclusion
	} else if status == "completed" {
		return "A completed check run needs a conclusion"
	}
	// A finished check run does not start again.
	if status != "" && c.Status() != status && c.Status() != "completed" {
		c.Statuses = append(c.Statuses, status)
	}
	c.Title, c.Summary = cmp.Or(change.Output.Title, c.Title), cmp.Or(change.Output.Summary, c.Summary)
	c.Annotations = append(c.Annotations, change.Output.Annotations...)
	for _, action := range change.Actions {
		if action.Label == "" || action.Description == "" {
			return "Invalid action"
		}
		c.Buttons = append(c.Buttons, action.Identifier)
	}
	return ""
}

func (c *Check) describe() object {
	return object{
		"id": c.ID, "name": c.Name, "head_sha": c.Head, "external_id": c.ExternalID, "status": c.Status(),
		"app": object{"id": AppID}, "output": object{"annotations_count": len(c.Annotations)}, "pull_requests": []object{},
		"html_url": fmt.Sprintf("https://github.example/%s/%s/runs/%d", Owner, Repo, c.ID),
	}
}

func (runs *checkRuns) createCheck(c *call) (int, any) {
	var change checkChange
	c.decode(&change)
	if _, err := runGit(runs.git.dir, "", "cat-file", "-e", change.Head); err != nil {
		return refuse(http.StatusUnprocessableEntity, "No commit found for SHA: "+change.Head)
	}
	check := &Check{ID: runs.clock.nextID(), Name: change.Name, Head: change.Head, ExternalID: change.ExternalID, Statuses: []string{"queued"}}
	if objection := check.apply(change); objection != "" {
		return refuse(http.StatusUnprocessableEntity, objection)
	}
	runs.all = append(runs.all, check)
	return http.StatusCreated, check.describe()
}

func (runs *checkRuns) updateCheck(c *call) (int, any) {
	i := slices.IndexFunc(runs.all, func(check *Check) bool { return check.ID == c.number("check_run_id") })
	if i < 0 {
		return notFound()
	}
	var change checkChange
	c.decode(&change)
	if objection := runs.all[i].apply(change); objection != "" {
		return refuse(http.StatusUnprocessableEntity, objection)
	}
	return http.StatusOK, runs.all[i].describe()
}

func (runs *checkRuns) listChecks(c *call) (int, any) {
	query := c.URL.Query()
	var checks []object
	for _, check := range slices.Backward(runs.all) {
		hidden := len(checks) > 0 && query.Get("filter") != "all"
		if check.Head == c.PathValue("ref") && check.Name == cmp.Or(query.Get("check_name"), check.Name) && !hidden {
			checks = append(checks, check.describe())
		}
	}
	return http.StatusOK, object{"total_count": len(checks), "check_runs": page(c, checks)}
}
