package annotate

import (
	"context"
	"errors"
	"fmt"
	"path"

	"github.com/kalku/action/internal/report"
)

// Reasons why PostReview posted nothing.
var (
	ErrReadOnly  = errors.New("the token may not write to the pull request")
	ErrStaleHead = errors.New("the pull request has a newer head, or is closed")
)

// Review says where a report is to be posted.
type Review struct {
	Pull
	// Head is the pull request's commit that was measured.
	Head string
	// Dir is the folder that the run kept to. Runs of other folders or shards have threads and a summary of their own.
	Dir string
	// MaxComments is how many threads may be open at once.
	MaxComments int
	// Commands says that something listens for /kalku replies.
	Commands bool
}

func (review Review) lane(r *report.Report) string {
	lane := path.Clean(review.Dir)
	if shard := r.Scope.Shard; shard.Count > 1 {
		lane += fmt.Sprintf(" %d/%d", shard.Index, shard.Count)
	}
	return lane
}

// PostReview brings the pull request's threads and summary comment in line with the report.
// Calling it again posts nothing twice.
func (c *Client) PostReview(ctx context.Context, review Review, r *report.Report) error {
	err := c.Persist(ctx, func() error { return c.postReview(ctx, review, r) })
	if Denied(err) {
		return fmt.Errorf("%w: %w", ErrReadOnly, err)
	}
	return err
}

func (c *Client) postReview(ctx context.Context, review Review, r *report.Report) error {
	writer := newThreadWriter(review, r)
	threads, err := c.ownThreads(ctx, review.Pull)
	if err != nil {
		return err
	}
	plan := planReview(writer, threads, topicsOf(r))
	var visible visibleLines
	if len(plan.waiting) > 0 && plan.open < review.MaxComments {
		if visible, err = c.visibleLines(ctx, review.Pull); err != nil {
			return err
		}
	}
	drafts, rest := plan.choose(writer, visible, review.MaxComments)

	// This comes last of the reads, so that it also vouches for the diff, which takes no commit.
	pull, _, err := c.API.PullRequests.Get(ctx, review.Owner, review.Repo, review.Number)
	if err != nil {
		return err
	}
	if pull.GetHead().GetSHA() != review.Head || pull.GetState() != "open" {
		return ErrStaleHead
	}

	if err := c.editThreads(ctx, review.Pull, plan.edits); err != nil {
		return err
	}
	rejected, err := c.startThreads(ctx, review, drafts)
	if err != nil {
		return err
	}
	return c.postSummary(ctx, review, r, plan.open+len(drafts)-len(rejected), append(rejected, rest...))
}
