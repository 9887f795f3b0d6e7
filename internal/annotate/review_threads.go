package annotate

import (
	"context"
	"net/http"

	"github.com/google/go-github/v62/github"
	"github.com/sourcegraph/go-diff/diff"

	"github.com/kalku/action/internal/report/format"
)

// visibleLines is the hunks of GitHub's own diff, by file. A comment can be nowhere else.
type visibleLines map[string][]*diff.Hunk

func (c *Client) visibleLines(ctx context.Context, pull Pull) (visibleLines, error) {
	files, err := everyPage(func(page github.ListOptions) ([]*github.CommitFile, *github.Response, error) {
		return c.API.PullRequests.ListFiles(ctx, pull.Owner, pull.Repo, pull.Number, &page)
	})
	visible := visibleLines{}
	for _, file := range files {
		// A file with no patch that can be read takes no comments; its findings go to the summary.
		visible[file.GetFilename()], _ = diff.ParseHunks([]byte(file.GetPatch()))
	}
	return visible, err
}

// anchor cuts the topic's lines to the hunk where they start.
func (v visibleLines) anchor(t topic) (topic, bool) {
	for _, hunk := range v[t.file] {
		if first, last := int(hunk.NewStartLine), int(hunk.NewStartLine+hunk.NewLines)-1; first <= t.first && t.first <= last {
			t.last = min(t.last, last)
			return t, true
		}
	}
	return t, false
}

func (c *Client) editThreads(ctx context.Context, pull Pull, edits []threadEdit) error {
	var nodes map[int64]string
	for _, edit := range edits {
		id := edit.comment.GetID()
		// Only a change of state resolves or reopens, so that a person's own choice stands. The edit
		// records that change, so it comes second.
		if edit.settled != edit.thread.settled() {
			var err error
			if nodes == nil {
				nodes, err = c.threadNodes(ctx, pull)
			}
			if nodes[id] != "" {
				err = c.setResolved(ctx, nodes[id], edit.settled)
			}
			if err != nil && !Denied(err) {
				return err
			}
		}
		if _, _, err := c.API.PullRequests.EditComment(ctx, pull.Owner, pull.Repo, id, &github.PullRequestComment{Body: &edit.body}); err != nil {
			return err
		}
	}
	return nil
}

// startThreads posts the drafts as one review, and returns those that GitHub would not take.
func (c *Client) startThreads(ctx context.Context, review Review, drafts []draft) (rejected []topic, err error) {
	if len(drafts) == 0 {
		return nil, nil
	}
	request := &github.PullRequestReviewRequest{
		CommitID: &review.Head, Event: new("COMMENT"),
		Body: new(format.Introduction + " These are the ones that no test noticed."),
	}
	for _, d := range drafts {
		comment := &github.DraftReviewComment{Path: &d.file, Body: &d.body, Line: &d.last, Side: new("RIGHT")}
		if d.first < d.last {
			comment.StartLine, comment.StartSide = &d.first, comment.Side
		}
		request.Comments = append(request.Comments, comment)
	}
	_, _, err = c.API.PullRequests.CreateReview(ctx, review.Owner, review.Repo, review.Number, request)
	if Status(err) != http.StatusUnprocessableEntity {
		return nil, err
	}

	// One bad comment sinks the whole review, and GitHub does not say which.
	for i, comment := range request.Comments {
		_, _, err := c.API.PullRequests.CreateComment(ctx, review.Owner, review.Repo, review.Number, &github.PullRequestComment{
			CommitID: &review.Head, Path: comment.Path, Body: comment.Body,
			Line: comment.Line, Side: comment.Side, StartLine: comment.StartLine, StartSide: comment.StartSide,
		})
		if Status(err) == http.StatusUnprocessableEntity {
			rejected = append(rejected, drafts[i].topic)
		} else if err != nil {
			return nil, err
		}
	}
	return rejected, nil
}
