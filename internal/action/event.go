package action

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"github.com/kalku/action/internal/pull"
)

// event is what started the workflow: as much of its payload as decides the run.
type event struct {
	name string

	PullRequest *struct {
		Number     int
		Base, Head branch
	} `json:"pull_request"`
	MergeGroup *struct {
		Base string `json:"base_sha"`
		Head string `json:"head_sha"`
	} `json:"merge_group"`
	WorkflowRun *struct {
		HeadRepository repository `json:"head_repository"`
	} `json:"workflow_run"`
	Repository repository
	// These are a push's.
	Ref, Before     string
	Deleted, Forced bool
}

type branch struct {
	Ref, SHA string
	Repo     repository
}

type repository struct {
	FullName      string `json:"full_name"`
	DefaultBranch string `json:"default_branch"`
}

func readEvent() (event, error) {
	e := event{name: os.Getenv("GITHUB_EVENT_NAME")}
	payload, err := os.ReadFile(os.Getenv("GITHUB_EVENT_PATH"))
	if err == nil {
		err = json.Unmarshal(payload, &e)
	}
	if err != nil {
		return event{}, fmt.Errorf("cannot read the event at GITHUB_EVENT_PATH (%w); outside a workflow, use kalku run", err)
	}
	if (strings.HasPrefix(e.name, "pull_request") && e.PullRequest == nil) || (e.name == "merge_group" && e.MergeGroup == nil) {
		return event{}, fmt.Errorf("the file at GITHUB_EVENT_PATH is not that of a %s event", e.name)
	}
	e.Repository.FullName = cmp.Or(os.Getenv("GITHUB_REPOSITORY"), e.Repository.FullName)
	return e, nil
}

// checkTrust refuses a fork's code under the events that have the repository's secrets whoever caused them.
// A fork that has been deleted has no name, and is refused too.
func (e event) checkTrust() error {
	var from repository
	switch {
	case e.name == "pull_request_target":
		from = e.PullRequest.Head.Repo
	case e.WorkflowRun != nil:
		from = e.WorkflowRun.HeadRepository
	default:
		return nil
	}
	if from.FullName != "" && strings.EqualFold(from.FullName, e.Repository.FullName) {
		return nil
	}
	return fmt.Errorf("kalku does not run a fork's code under %s, where its tests could take the repository's secrets; use the pull_request event", e.name)
}

// mayWriteCache reports whether the checked-out code belongs to the ref that GitHub files the job's cache entries under.
// Under pull_request_target or issue_comment, say, a pull request's code would write the default branch's.
func (e event) mayWriteCache(checkedOut string) bool {
	switch e.name {
	case "pull_request", "merge_group":
		return true
	case "push", "schedule", "workflow_dispatch":
		return checkedOut == os.Getenv("GITHUB_SHA")
	default:
		return false
	}
}

func (e event) isOnDefaultBranch() bool {
	// A schedule always runs there, and its payload may not name the branch.
	return e.name == "schedule" || (!e.proposesChange() && os.Getenv("GITHUB_REF") == "refs/heads/"+e.Repository.DefaultBranch)
}

// proposesChange reports whether the code has yet to be accepted, so that its base sets the gate whatever the scope.
func (e event) proposesChange() bool { return e.PullRequest != nil || e.MergeGroup != nil }

func (e event) repositoryURL() string {
	return strings.TrimSuffix(cmp.Or(os.Getenv("GITHUB_SERVER_URL"), "https://github.com"), "/") + "/" + e.Repository.FullName
}

// runURL is the page of the workflow's run, which shows the job's summary.
func (e event) runURL() string {
	if id := os.Getenv("GITHUB_RUN_ID"); id != "" {
		return e.repositoryURL() + "/actions/runs/" + id
	}
	return ""
}

// source says which commits the event is about.
func (e event) source() pull.Source {
	// The remote's HEAD is its default branch, for the events that do not name it.
	defaultBranch := "HEAD"
	if e.Repository.DefaultBranch != "" {
		defaultBranch = "refs/heads/" + e.Repository.DefaultBranch
	}
	source := pull.Source{Base: defaultBranch}
	// A workflow's inputs beat the base's settings, and a pull request runs its own copy of the workflow.
	if workflow, _, ok := strings.Cut(strings.TrimPrefix(os.Getenv("GITHUB_WORKFLOW_REF"), e.Repository.FullName+"/"), "@"); ok {
		source.Watched = []string{workflow}
	}

	switch {
	case e.PullRequest != nil:
		// The payload's base commit can lag behind the branch.
		source.Base, source.Fallback = "refs/heads/"+e.PullRequest.Base.Ref, e.PullRequest.Base.SHA
		source.Head = e.PullRequest.Head.SHA
	case e.MergeGroup != nil:
		source.Base, source.Head = e.MergeGroup.Base, e.MergeGroup.Head
	case e.name == "push" && strings.Trim(e.Before, "0") != "":
		source.Base = e.Before
		if e.Forced && e.Ref != defaultBranch {
			source.Fallback = defaultBranch
		}
	}
	return source
}
