package action

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"

	"github.com/kalku/action/internal/annotate"
	"github.com/kalku/action/internal/github"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/runner"
	"github.com/kalku/action/internal/timeouts"
)

// review posts threads on the pull request. Nothing that goes wrong here changes the gate.
func (s *step) review(ctx context.Context, r *report.Report) {
	if s.inputs.review == reviewNever || s.event.PullRequest == nil || s.request.Root == "" || ctx.Err() != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, timeouts.ActionReview)
	defer cancel()
	err := s.postReview(ctx, r)
	if err == nil {
		return
	}
	message := "no review was posted: " + err.Error()
	readOnly := errors.Is(err, annotate.ErrReadOnly)
	if readOnly {
		message = "no review was posted, as the token lacks pull-requests: write, which a fork's never has; the job summary lists every finding"
	}
	if errors.Is(err, annotate.ErrStaleHead) || (readOnly && s.inputs.review == reviewAuto) {
		s.say(message)
		return
	}
	_ = runner.Command(s.log, "warning", "kalku: "+message)
}

func (s *step) postReview(ctx context.Context, r *report.Report) error {
	if s.inputs.token == "" {
		return annotate.ErrReadOnly
	}
	client, err := github.NewClient(github.Access{
		APIURL: cmp.Or(os.Getenv("GITHUB_API_URL"), "https://api.github.com"), GraphQLURL: os.Getenv("GITHUB_GRAPHQL_URL"), Token: s.inputs.token,
	})
	if err != nil {
		return err
	}
	owner, repo, _ := strings.Cut(s.event.Repository.FullName, "/")
	return annotate.PostReview(ctx, annotate.Review{
		Pull: client.Repo(owner, repo).Pull(s.event.PullRequest.Number),
		Head: s.event.PullRequest.Head.SHA, Dir: s.request.Dir, MaxComments: s.request.Config.Review.MaxComments,
		RunURL: s.event.runURL(), Log: s.say,
	}, r)
}
