package annotate

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/google/go-github/v62/github"
)

// longestBody is GitHub's limit. It counts characters; counting bytes is on the safe side.
const longestBody = 65535

// mark is the hidden first line by which kalku knows a comment again. Its value can close no HTML comment.
func mark(kind string, value any) string {
	encoded, _ := json.Marshal(value) // Only plain data is passed.
	return fmt.Sprintf("<!-- kalku:%s %s -->\n", kind, base64.StdEncoding.EncodeToString(encoded))
}

// readMark looks only at the very start of a body, where no source text can be.
func readMark(kind, body string, value any) bool {
	rest, marked := strings.CutPrefix(body, "<!-- kalku:"+kind+" ")
	encoded, _, _ := strings.Cut(rest, " ")
	decoded, err := base64.StdEncoding.DecodeString(encoded)
	return marked && err == nil && json.Unmarshal(decoded, value) == nil
}

// hasMark allows for the CRLF that GitHub's editor leaves in a comment.
func hasMark(body, mark string) bool { return strings.HasPrefix(body, strings.TrimSpace(mark)) }

type authored interface{ GetUser() *github.User }

// own keeps the comments that this client wrote: anyone can copy a mark.
func own[T authored](ctx context.Context, c *Client, list func(github.ListOptions) ([]T, *github.Response, error)) ([]T, error) {
	self, err := c.self(ctx)
	if err != nil {
		return nil, err
	}
	comments, err := everyPage(list)
	return slices.DeleteFunc(comments, func(comment T) bool { return comment.GetUser().GetLogin() != self }), err
}

func (c *Client) ownReviewComments(ctx context.Context, pull Pull) ([]*github.PullRequestComment, error) {
	return own(ctx, c, func(page github.ListOptions) ([]*github.PullRequestComment, *github.Response, error) {
		return c.API.PullRequests.ListComments(ctx, pull.Owner, pull.Repo, pull.Number, &github.PullRequestListCommentsOptions{ListOptions: page})
	})
}

// findComment returns this client's comment with the mark on the pull request's main page, or nil.
func (c *Client) findComment(ctx context.Context, pull Pull, mark string) (*github.IssueComment, error) {
	comments, err := own(ctx, c, func(page github.ListOptions) ([]*github.IssueComment, *github.Response, error) {
		return c.API.Issues.ListComments(ctx, pull.Owner, pull.Repo, pull.Number, &github.IssueListCommentsOptions{ListOptions: page})
	})
	if i := slices.IndexFunc(comments, func(comment *github.IssueComment) bool { return hasMark(comment.GetBody(), mark) }); i >= 0 {
		return comments[i], nil
	}
	return nil, err
}

// Answer answers a comment on the pull request's main page, once however often it is called.
func (c *Client) Answer(ctx context.Context, pull Pull, commentID int64, text string) error {
	marked := mark("answer", commentID)
	return c.Persist(ctx, func() error {
		if earlier, err := c.findComment(ctx, pull, marked); err != nil || earlier != nil {
			return err
		}
		_, _, err := c.API.Issues.CreateComment(ctx, pull.Owner, pull.Repo, pull.Number, &github.IssueComment{Body: new(marked + text)})
		return err
	})
}

// AnswerInThread is Answer for a reply in the thread whose first comment is threadID.
func (c *Client) AnswerInThread(ctx context.Context, pull Pull, threadID, commentID int64, text string) error {
	marked := mark("answer", commentID)
	// go-github v62 lacks this endpoint, and its own way to reply is not in GitHub's API description.
	endpoint := fmt.Sprintf("repos/%s/%s/pulls/%d/comments/%d/replies", pull.Owner, pull.Repo, pull.Number, threadID)
	return c.Persist(ctx, func() error {
		comments, err := c.ownReviewComments(ctx, pull)
		if err != nil || slices.ContainsFunc(comments, func(comment *github.PullRequestComment) bool { return hasMark(comment.GetBody(), marked) }) {
			return err
		}
		request, err := c.API.NewRequest("POST", endpoint, map[string]string{"body": marked + text})
		if err != nil {
			return err
		}
		_, err = c.API.Do(ctx, request, nil)
		return err
	})
}
