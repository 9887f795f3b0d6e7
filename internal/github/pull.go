package github

import (
	"context"
	"slices"
	"strings"
	"time"

	api "github.com/google/go-github/v62/github"
)

// Pull is a pull request, as one client sees it. A comment that it creates must differ in its first line from the
// client's other comments there: after a failure, that line shows whether the comment arrived.
type Pull struct {
	repo   Repo
	number int
}

// Pull makes no request.
func (r Repo) Pull(number int) Pull { return Pull{r, number} }

// PullState is a pull request as it stood at SeenAt, by GitHub's clock.
type PullState struct {
	Open bool
	// FromFork also holds for a fork that has been deleted.
	FromFork                     bool
	Head, HeadBranch, BaseBranch string
	UpdatedAt, SeenAt            time.Time
}

// State reads the pull request.
func (p Pull) State(ctx context.Context) (PullState, error) {
	c := p.repo.client
	pull, response, err := read(ctx, c, func(ctx context.Context) (*api.PullRequest, *api.Response, error) {
		return c.api.PullRequests.Get(ctx, p.repo.owner, p.repo.name, p.number)
	})
	if err != nil {
		return PullState{}, err
	}
	head, base := pull.GetHead(), pull.GetBase()
	return PullState{
		Open: pull.GetState() == "open", FromFork: head.GetRepo().GetID() != base.GetRepo().GetID(),
		Head: head.GetSHA(), HeadBranch: head.GetRef(), BaseBranch: base.GetRef(),
		UpdatedAt: pull.GetUpdatedAt().Time, SeenAt: dateOf(response),
	}, nil
}

// Patches returns the hunks of each changed file, by path. GitHub gives none for a large or binary file.
func (p Pull) Patches(ctx context.Context) (map[string]string, error) {
	c := p.repo.client
	files, err := everyPage(ctx, c, func(ctx context.Context, page api.ListOptions) ([]*api.CommitFile, *api.Response, error) {
		return c.api.PullRequests.ListFiles(ctx, p.repo.owner, p.repo.name, p.number, &page)
	})
	patches := map[string]string{}
	for _, file := range files {
		patches[file.GetFilename()] = file.GetPatch()
	}
	return patches, err
}

// Comment is a comment on a pull request's main page, or in a review thread.
type Comment struct {
	ID   int64
	Body string
	// The rest is for a review comment. Line is 0 once a push has changed the line.
	URL     string
	Path    string
	Line    int
	IsReply bool
}

// OwnComments lists this client's comments on the main page.
func (p Pull) OwnComments(ctx context.Context) ([]Comment, error) {
	c := p.repo.client
	self, err := c.self(ctx)
	if err != nil {
		return nil, err
	}
	all, err := everyPage(ctx, c, func(ctx context.Context, page api.ListOptions) ([]*api.IssueComment, *api.Response, error) {
		return c.api.Issues.ListComments(ctx, p.repo.owner, p.repo.name, p.number, &api.IssueListCommentsOptions{ListOptions: page})
	})
	var own []Comment
	for _, comment := range all {
		if comment.GetUser().GetLogin() == self {
			own = append(own, Comment{ID: comment.GetID(), Body: comment.GetBody()})
		}
	}
	return own, err
}

// CreateComment comments on the main page.
func (p Pull) CreateComment(ctx context.Context, body string) error {
	c := p.repo.client
	_, err := write(ctx, c, isListed(ctx, p.OwnComments, body), func(ctx context.Context) (*api.IssueComment, *api.Response, error) {
		return c.api.Issues.CreateComment(ctx, p.repo.owner, p.repo.name, p.number, &api.IssueComment{Body: &body})
	})
	return err
}

// EditComment replaces the text of a comment on the main page.
func (p Pull) EditComment(ctx context.Context, id int64, body string) error {
	c := p.repo.client
	_, err := write(ctx, c, nil, func(ctx context.Context) (*api.IssueComment, *api.Response, error) {
		return c.api.Issues.EditComment(ctx, p.repo.owner, p.repo.name, id, &api.IssueComment{Body: &body})
	})
	return err
}

// FindByFirstLine returns the comment that has the same first line as body, or nil.
func FindByFirstLine(comments []Comment, body string) *Comment {
	// GitHub's editor leaves CRLF in a comment.
	firstLine := func(text string) string {
		line, _, _ := strings.Cut(text, "\n")
		return strings.TrimSpace(line)
	}
	if i := slices.IndexFunc(comments, func(c Comment) bool { return firstLine(c.Body) == firstLine(body) }); i >= 0 {
		return &comments[i]
	}
	return nil
}

func isListed(ctx context.Context, list func(context.Context) ([]Comment, error), body string) func() (bool, error) {
	return func() (bool, error) {
		comments, err := list(ctx)
		return FindByFirstLine(comments, body) != nil, err
	}
}
