package github

import (
	"context"
	"fmt"

	api "github.com/google/go-github/v62/github"
)

// OwnReviewComments lists this client's comments in review threads.
func (p Pull) OwnReviewComments(ctx context.Context) ([]Comment, error) {
	c := p.repo.client
	self, err := c.self(ctx)
	if err != nil {
		return nil, err
	}
	all, err := everyPage(ctx, c, func(ctx context.Context, page api.ListOptions) ([]*api.PullRequestComment, *api.Response, error) {
		return c.api.PullRequests.ListComments(ctx, p.repo.owner, p.repo.name, p.number, &api.PullRequestListCommentsOptions{ListOptions: page})
	})
	var own []Comment
	for _, comment := range all {
		if comment.GetUser().GetLogin() == self {
			own = append(own, Comment{comment.GetID(), comment.GetBody(), comment.GetHTMLURL(), comment.GetPath(), comment.GetLine(), comment.InReplyTo != nil})
		}
	}
	return own, err
}

// Draft is the first comment of a new thread, on lines of the head.
type Draft struct {
	Path, Body          string
	FirstLine, LastLine int
}

func (d Draft) forAPI() *api.DraftReviewComment {
	comment := &api.DraftReviewComment{Path: &d.Path, Body: &d.Body, Line: &d.LastLine, Side: new("RIGHT")}
	if d.FirstLine < d.LastLine {
		comment.StartLine, comment.StartSide = &d.FirstLine, comment.Side
	}
	return comment
}

// CreateReview starts a thread for each draft, or for none if GitHub rejects one. There must be at least one.
func (p Pull) CreateReview(ctx context.Context, head, body string, drafts []Draft) error {
	c, review := p.repo.client, &api.PullRequestReviewRequest{CommitID: &head, Event: new("COMMENT"), Body: &body}
	for _, draft := range drafts {
		review.Comments = append(review.Comments, draft.forAPI())
	}
	arrived := isListed(ctx, p.OwnReviewComments, drafts[0].Body)
	_, err := write(ctx, c, arrived, func(ctx context.Context) (*api.PullRequestReview, *api.Response, error) {
		return c.api.PullRequests.CreateReview(ctx, p.repo.owner, p.repo.name, p.number, review)
	})
	return err
}

// StartThread starts one thread by itself.
func (p Pull) StartThread(ctx context.Context, head string, draft Draft) error {
	c, d := p.repo.client, draft.forAPI()
	arrived := isListed(ctx, p.OwnReviewComments, draft.Body)
	_, err := write(ctx, c, arrived, func(ctx context.Context) (*api.PullRequestComment, *api.Response, error) {
		return c.api.PullRequests.CreateComment(ctx, p.repo.owner, p.repo.name, p.number, &api.PullRequestComment{
			CommitID: &head, Path: d.Path, Body: d.Body, Line: d.Line, Side: d.Side, StartLine: d.StartLine, StartSide: d.StartSide,
		})
	})
	return err
}

// Reply comments in the thread whose first comment is threadID.
func (p Pull) Reply(ctx context.Context, threadID int64, body string) error {
	c := p.repo.client
	// go-github v62 lacks this endpoint, and its own way to reply is not in GitHub's API description.
	endpoint := fmt.Sprintf("repos/%s/%s/pulls/%d/comments/%d/replies", p.repo.owner, p.repo.name, p.number, threadID)
	return c.sender.do(ctx, request{isWrite: true, tookEffect: isListed(ctx, p.OwnReviewComments, body), send: func(ctx context.Context) error {
		return c.post(ctx, endpoint, map[string]string{"body": body}, nil)
	}})
}

// EditReviewComment replaces the text of a comment in a thread.
func (p Pull) EditReviewComment(ctx context.Context, id int64, body string) error {
	c := p.repo.client
	_, err := write(ctx, c, nil, func(ctx context.Context) (*api.PullRequestComment, *api.Response, error) {
		return c.api.PullRequests.EditComment(ctx, p.repo.owner, p.repo.name, id, &api.PullRequestComment{Body: &body})
	})
	return err
}
