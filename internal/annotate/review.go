package annotate

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/kalku/action/internal/github"
	"github.com/kalku/action/internal/report"
)

// Reasons why PostReview posted nothing.
var (
	ErrReadOnly  = errors.New("the token may not write to the pull request")
	ErrStaleHead = errors.New("the pull request has a newer head, or is closed")
)

// Review says where a report is to be posted.
type Review struct {
	Pull github.Pull
	// Head is the pull request's commit that was measured.
	Head string
	// Dir is the folder that the run kept to.
	Dir string
	// MaxComments is how many threads may be open at once.
	MaxComments int
	// Commands says that something listens for /kalku replies.
	Commands bool
	// RunURL is the page of the job or check run, which has the whole report. It may be empty.
	RunURL string
	// Log, which may be nil, is told what is no failure but may puzzle a reader of the pull request.
	Log func(message string)
}

// part names the folder and shard that the run covered. Each part has its own threads and summary.
func (review Review) part(r *report.Report) string {
	part := path.Clean(review.Dir)
	if shard := r.Scope.Shard; shard.Count > 1 {
		part += fmt.Sprintf(" %d/%d", shard.Index, shard.Count)
	}
	return part
}

// PostReview brings the pull request's threads and summary comment in line with the report.
// Calling it again posts nothing twice.
func PostReview(ctx context.Context, review Review, r *report.Report) error {
	err := postReview(ctx, review, r)
	if github.Denied(err) {
		return fmt.Errorf("%w: %w", ErrReadOnly, err)
	}
	if github.NotFound(err) {
		return fmt.Errorf("GitHub cannot find the pull request; it was deleted or moved, or the token cannot see it: %w", err)
	}
	return err
}

func postReview(ctx context.Context, review Review, r *report.Report) error {
	writer := newThreadWriter(review, r)
	threads, err := ownThreads(ctx, review.Pull)
	if err != nil {
		return err
	}
	plan := planReview(writer, threads, topicsOf(r))
	var visible visibleLines
	if len(plan.waiting) > 0 && plan.open < review.MaxComments {
		if visible, err = readVisibleLines(ctx, review.Pull); err != nil {
			return err
		}
	}
	drafts, rest := plan.choose(writer, visible, review.MaxComments)

	// GitHub gives the diff of whatever the head is now, so the head is checked after the diff was read.
	now, err := review.Pull.State(ctx)
	if err != nil {
		return err
	}
	if now.Head != review.Head || !now.Open {
		return ErrStaleHead
	}

	if err := editThreads(ctx, review, plan.edits); err != nil {
		return err
	}
	rejected, err := startThreads(ctx, review, drafts)
	if err != nil {
		return err
	}
	if len(plan.edits)+len(drafts) > 0 {
		if threads, err = ownThreads(ctx, review.Pull); err != nil {
			return err
		}
	}
	open := slices.DeleteFunc(threads, func(t *thread) bool { return t.Part != writer.part || t.resolved() })
	return postSummary(ctx, review, r, open, append(rejected, rest...))
}
