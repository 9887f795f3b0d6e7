package githubtest

import (
	"net/http"
	"slices"
	"unicode/utf8"
)

const maxCommentChars = 65536

// Comment is a comment on a pull request, or in one of its threads.
type Comment struct {
	ID           int64
	Author, Body string
}

func (c *Comment) describe() object {
	kind := "Bot"
	if c.Author == Maintainer || c.Author == Outsider {
		kind = "User"
	}
	return object{"id": c.ID, "body": c.Body, "user": object{"login": c.Author, "type": kind}}
}

func tooLong(body string) bool { return utf8.RuneCountInString(body) > maxCommentChars }

func refuseLongBody() (int, any) {
	return refuse(http.StatusUnprocessableEntity, "Validation Failed",
		object{"field": "body", "code": "custom", "message": "body is too long (maximum is 65536 characters)"})
}

func (c *call) commentBody() string {
	var fields struct{ Body string }
	c.decode(&fields)
	return fields.Body
}

func (ps *pulls) listComments(c *call, p *pull) (int, any) {
	comments := []object{}
	for _, comment := range page(c, p.comments) {
		comments = append(comments, comment.describe())
	}
	return http.StatusOK, comments
}

func (ps *pulls) createComment(c *call, p *pull) (int, any) {
	comment := &Comment{ps.clock.nextID(), c.caller.login, c.commentBody()}
	if tooLong(comment.Body) {
		return refuseLongBody()
	}
	p.comments = append(p.comments, comment)
	return http.StatusCreated, comment.describe()
}

func (ps *pulls) updateComment(c *call) (int, any) {
	for _, p := range ps.all {
		if i := slices.IndexFunc(p.comments, func(comment *Comment) bool { return comment.ID == c.number("comment_id") }); i >= 0 {
			return p.comments[i].edit(c)
		}
	}
	return notFound()
}

func (c *Comment) edit(request *call) (int, any) {
	if tooLong(request.commentBody()) {
		return refuseLongBody()
	}
	c.Body = request.commentBody()
	return http.StatusOK, c.describe()
}
