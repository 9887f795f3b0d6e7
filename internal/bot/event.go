//go:build linux

package bot

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/kalku/action/internal/annotate"
	"github.com/kalku/action/internal/github"
	"github.com/kalku/action/internal/report/format"
)

// subscribed are the events that the App asks for.
var subscribed = []string{"pull_request", "merge_group", "check_run", "check_suite", "issue_comment", "pull_request_review_comment"}

type repository struct {
	Installation int64  `json:"installation"`
	ID           int64  `json:"id"`
	Owner        string `json:"owner"`
	Name         string `json:"name"`
}

// eventKind is what an event means to the bot.
type eventKind string

const (
	pullChanged eventKind = "pull_changed"
	queued      eventKind = "queued"
	dequeued    eventKind = "dequeued"
	rerunAsked  eventKind = "rerun_asked"
	runCommand  eventKind = "run_command"
	// threadCommand keeps the name that released jobs have.
	threadCommand eventKind = "waive_command"
)

// event is what is kept of a delivery. It is a job, and the same delivery makes it only once.
type event struct {
	Delivery string     `json:"delivery" river:"unique"`
	What     eventKind  `json:"what"`
	Repo     repository `json:"repo"`
	Pull     int        `json:"pull,omitempty"`
	Head     string     `json:"head,omitempty"`
	Base     string     `json:"base,omitempty"`
	// Updated is when the pull request last changed, by its event.
	Updated time.Time `json:"updated,omitzero"`
	// Check is the key of the check run to repeat, or empty for the head's newest.
	Check   string  `json:"check,omitempty"`
	Command command `json:"command,omitzero"`
}

// isAheadOf reports whether the event tells of a change that the API does not show yet. Times are in whole seconds,
// so within one second only the head can tell.
func (e event) isAheadOf(pull github.PullState) bool {
	return e.Updated.After(pull.UpdatedAt) || (!e.Updated.IsZero() && e.Updated.Equal(pull.UpdatedAt) && e.Head != pull.Head)
}

// command is a comment that starts with /kalku.
type command struct {
	Comment int64     `json:"comment"`
	Thread  int64     `json:"thread,omitempty"`
	Author  string    `json:"author"`
	At      time.Time `json:"at"`
	Verb    string    `json:"verb"`
	Rest    string    `json:"rest"`
}

// payload is the parts of the subscribed events that matter here.
type payload struct {
	Action       string
	Installation struct{ ID int64 }
	Repository   struct {
		ID    int64
		Name  string
		Owner struct{ Login string }
	}
	PullRequest struct {
		Number    int
		Head      struct{ SHA string }
		UpdatedAt time.Time `json:"updated_at"`
	} `json:"pull_request"`
	Changes    struct{ Base *struct{} }
	MergeGroup struct {
		Head string `json:"head_sha"`
		Base string `json:"base_sha"`
	} `json:"merge_group"`
	CheckRun        checkInPayload              `json:"check_run"`
	CheckSuite      checkInPayload              `json:"check_suite"`
	RequestedAction struct{ Identifier string } `json:"requested_action"`
	Issue           struct {
		Number      int
		PullRequest *struct{} `json:"pull_request"`
	}
	Comment struct {
		ID        int64
		InReplyTo int64 `json:"in_reply_to_id"`
		Body      string
		CreatedAt time.Time `json:"created_at"`
		User      struct{ Login, Type string }
	}
}

type checkInPayload struct {
	Head       string `json:"head_sha"`
	ExternalID string `json:"external_id"`
	App        struct{ ID int64 }
}

// readEvent returns nil for a delivery that asks nothing of the App.
func readEvent(appID int64, delivery github.Delivery, body []byte) (*event, error) {
	name := delivery.Event
	if !slices.Contains(subscribed, name) {
		return nil, nil
	}
	var p payload
	if err := json.Unmarshal(body, &p); err != nil {
		return nil, errors.New("the body is not the JSON of a " + name + " event")
	}
	e := p.event(appID, name)
	if e.What == "" {
		return nil, nil
	}
	e.Delivery, e.Repo = delivery.GUID, repository{p.Installation.ID, p.Repository.ID, p.Repository.Owner.Login, p.Repository.Name}
	if e.Delivery == "" || e.Repo.Installation == 0 || e.Repo.ID == 0 || (e.Pull == 0 && e.Head == "") {
		return nil, errors.New("the delivery lacks its id, installation, repository, or pull request or commit; is the webhook the App's own?")
	}
	return &e, nil
}

func (p *payload) event(appID int64, name string) event {
	switch name + "." + p.Action {
	case "pull_request.opened", "pull_request.reopened", "pull_request.synchronize", "pull_request.closed", "pull_request.edited":
		if p.Action != "edited" || p.Changes.Base != nil {
			return event{What: pullChanged, Pull: p.PullRequest.Number, Head: p.PullRequest.Head.SHA, Updated: p.PullRequest.UpdatedAt}
		}
	case "merge_group.checks_requested":
		return event{What: queued, Head: p.MergeGroup.Head, Base: p.MergeGroup.Base}
	case "merge_group.destroyed":
		return event{What: dequeued, Head: p.MergeGroup.Head}
	case "check_run.rerequested", "check_run.requested_action":
		if p.CheckRun.App.ID == appID && (p.Action == "rerequested" || p.RequestedAction.Identifier == annotate.RerunButton) {
			return event{What: rerunAsked, Head: p.CheckRun.Head, Check: p.CheckRun.ExternalID}
		}
	case "check_suite.rerequested":
		if p.CheckSuite.App.ID == appID {
			return event{What: rerunAsked, Head: p.CheckSuite.Head}
		}
	case "issue_comment.created":
		if c := p.command(); c.Verb == "run" && p.Issue.PullRequest != nil {
			return event{What: runCommand, Pull: p.Issue.Number, Command: c}
		}
	case "pull_request_review_comment.created":
		if c := p.command(); c.Verb != "" && c.Thread != 0 {
			return event{What: threadCommand, Pull: p.PullRequest.Number, Command: c}
		}
	}
	return event{}
}

// command reads only the start of a person's comment, so that quoted text commands nothing.
func (p *payload) command() command {
	c := p.Comment
	words := strings.Fields(c.Body)
	if len(words) < 2 || words[0] != "/kalku" || c.User.Type == "Bot" {
		return command{}
	}
	return command{
		Comment: c.ID, Thread: c.InReplyTo, Author: c.User.Login, At: c.CreatedAt,
		// PostgreSQL would refuse a NUL, and a reason must not hide text in a file.
		Verb: format.Visible(words[1]), Rest: format.Visible(strings.Join(words[2:], " ")),
	}
}
