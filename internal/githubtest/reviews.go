package githubtest

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"

	"github.com/sourcegraph/go-diff/diff"
)

// Thread is a review comment with its replies.
type Thread struct {
	Comment
	Path string
	// Line is 0 once a push has changed the line, and StartLine is 0 for a single line.
	StartLine, Line int
	Resolved        bool
	Replies         []Comment
}

func (p *pull) thread(id int64) *Thread {
	if i := slices.IndexFunc(p.threads, func(t *Thread) bool { return t.ID == id }); i >= 0 {
		return p.threads[i]
	}
	return nil
}

// follow moves the thread through a push, given as hunks without context.
func (t *Thread) follow(hunks []*diff.Hunk) {
	shift := 0
	for _, hunk := range hunks {
		first, count := int(hunk.OrigStartLine), int(hunk.OrigLines)
		if first <= t.Line && t.Line < first+count {
			t.StartLine, t.Line = 0, 0
			return
		}
		if first < t.Line {
			shift += int(hunk.NewLines) - count
		}
	}
	t.Line += shift
	if t.StartLine > 0 {
		t.StartLine += shift
	}
}

func (t *Thread) describe(comment Comment) object {
	described := comment.describe()
	described["path"], described["line"] = t.Path, nil
	described["html_url"] = fmt.Sprintf("https://github.example/%s/%s/pull#discussion_r%d", Owner, Repo, comment.ID)
	if t.Line > 0 {
		described["line"] = t.Line
	}
	if comment.ID != t.ID {
		described["in_reply_to_id"] = t.ID
	}
	return described
}

func (ps *pulls) listReviewComments(c *call, p *pull) (int, any) {
	var comments []object
	for _, thread := range p.threads {
		for _, comment := range append([]Comment{thread.Comment}, thread.Replies...) {
			comments = append(comments, thread.describe(comment))
		}
	}
	return http.StatusOK, page(c, comments)
}

type draft struct {
	Path, Body, Side string
	Line             int
	StartLine        int `json:"start_line"`
}

// objection is why GitHub would reject a review comment, or "".
func (ps *pulls) objection(commit string, d draft) string {
	if tooLong(d.Body) {
		return "Body is too long (maximum is 65536 characters)"
	}
	if d.StartLine >= d.Line {
		return "Start line must precede the end line"
	}
	if _, err := runGit(ps.git.dir, "", "cat-file", "-e", commit); err != nil {
		return "commit_id is not part of the pull request"
	}
	for _, hunk := range ps.git.hunks(d.Path, "main..."+commit) {
		if d.Side != "LEFT" && int(hunk.NewStartLine) <= cmp.Or(d.StartLine, d.Line) && d.Line < int(hunk.NewStartLine+hunk.NewLines) {
			return ""
		}
	}
	return "Line could not be resolved"
}

// addReview takes all of the comments or none.
func (ps *pulls) addReview(c *call, p *pull, commit string, drafts ...draft) (objection string) {
	for _, d := range drafts {
		if objection := ps.objection(cmp.Or(commit, p.head), d); objection != "" {
			return objection
		}
	}
	p.reviews++
	for _, d := range drafts {
		p.threads = append(p.threads, &Thread{
			Comment: Comment{ps.clock.nextID(), c.caller.login, d.Body}, Path: d.Path, StartLine: d.StartLine, Line: d.Line,
		})
	}
	return ""
}

func (ps *pulls) createReview(c *call, p *pull) (int, any) {
	var review struct {
		Commit      string `json:"commit_id"`
		Body, Event string
		Comments    []draft
	}
	c.decode(&review)
	if review.Event != "COMMENT" || review.Body == "" {
		return refuse(http.StatusUnprocessableEntity, "Unprocessable Entity", "Only a COMMENT review with a body is simulated")
	}
	if objection := ps.addReview(c, p, review.Commit, review.Comments...); objection != "" {
		return refuse(http.StatusUnprocessableEntity, "Unprocessable Entity", objection)
	}
	p.reviewBody = review.Body
	return http.StatusOK, object{"id": ps.clock.nextID(), "state": "COMMENTED"}
}

func (ps *pulls) createReviewComment(c *call, p *pull) (int, any) {
	var comment struct {
		draft
		Commit string `json:"commit_id"`
	}
	c.decode(&comment)
	if objection := ps.addReview(c, p, comment.Commit, comment.draft); objection != "" {
		return refuse(http.StatusUnprocessableEntity, "Validation Failed", object{"code": "custom", "message": objection})
	}
	thread := p.threads[len(p.threads)-1]
	return http.StatusCreated, thread.describe(thread.Comment)
}

func (ps *pulls) createReply(c *call, p *pull) (int, any) {
	thread, reply := p.thread(c.number("comment_id")), Comment{ps.clock.nextID(), c.caller.login, c.commentBody()}
	if thread == nil {
		return notFound()
	}
	if tooLong(reply.Body) {
		return refuseLongBody()
	}
	thread.Replies = append(thread.Replies, reply)
	return http.StatusCreated, thread.describe(reply)
}

func (ps *pulls) updateReviewComment(c *call) (int, any) {
	for _, p := range ps.all {
		if thread := p.thread(c.number("comment_id")); thread != nil {
			return thread.edit(c)
		}
	}
	return notFound()
}
