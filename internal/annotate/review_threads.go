package annotate

import (
	"context"

	"github.com/sourcegraph/go-diff/diff"

	"github.com/kalku/action/internal/github"
	"github.com/kalku/action/internal/report/format"
)

// visibleLines is the hunks of GitHub's own diff, by file. GitHub takes comments only on these lines.
type visibleLines map[string][]*diff.Hunk

func readVisibleLines(ctx context.Context, pull github.Pull) (visibleLines, error) {
	patches, err := pull.Patches(ctx)
	visible := visibleLines{}
	for file, patch := range patches {
		// A file with no patch that can be read takes no comments; its findings go to the summary.
		visible[file], _ = diff.ParseHunks([]byte(patch))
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

func editThreads(ctx context.Context, review Review, edits []threadEdit) error {
	var nodes map[int64]string
	pull, mayResolve := review.Pull, true
	for _, edit := range edits {
		id := edit.comment.ID
		// kalku resolves or reopens a thread only when its findings change, so that a person's own choice stands.
		// The edited comment records the new state, so it is written last: a failure before it is made good next time.
		if mayResolve && edit.resolved != edit.thread.resolved() {
			var err error
			if nodes == nil {
				nodes, err = pull.ThreadNodes(ctx)
			}
			if nodes[id] != "" {
				err = pull.SetResolved(ctx, nodes[id], edit.resolved)
			}
			if mayResolve = !github.Denied(err); mayResolve && err != nil && !github.NotFound(err) {
				return err
			}
		}
		// A person may have deleted the thread since it was read.
		if err := pull.EditReviewComment(ctx, id, edit.body); err != nil && !github.NotFound(err) {
			return err
		}
	}
	if !mayResolve && review.Log != nil {
		review.Log("threads are edited but not resolved or reopened, because that needs the permission contents: write")
	}
	return nil
}

// startThreads posts the drafts as one review, and returns those that GitHub would not take.
func startThreads(ctx context.Context, review Review, drafts []draft) (rejected []topic, err error) {
	if len(drafts) == 0 {
		return nil, nil
	}
	comments := make([]github.Draft, len(drafts))
	for i, d := range drafts {
		comments[i] = github.Draft{Path: d.file, Body: d.body, FirstLine: d.first, LastLine: d.last}
	}
	err = review.Pull.CreateReview(ctx, review.Head, format.Introduction+" These are the ones that no test noticed.", comments)
	if !github.Rejected(err) {
		return nil, err
	}

	// GitHub rejects the whole review for one bad comment, and does not say which.
	for i, comment := range comments {
		if err := review.Pull.StartThread(ctx, review.Head, comment); github.Rejected(err) {
			rejected = append(rejected, drafts[i].topic)
		} else if err != nil {
			return nil, err
		}
	}
	return rejected, nil
}
