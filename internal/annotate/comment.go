package annotate

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/kalku/action/internal/github"
)

// maxBodyBytes is GitHub's limit. It counts characters; counting bytes is on the safe side.
const maxBodyBytes = 65535

// mark is the hidden first line by which kalku knows a comment again. The value is in base64, so it cannot close the HTML comment.
// Anyone can copy a mark, so only the client's own comments are searched for one.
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

// Answer answers a comment on the pull request's main page, once however often it is called.
func Answer(ctx context.Context, pull github.Pull, commentID int64, text string) error {
	body := mark("answer", commentID) + text
	if own, err := pull.OwnComments(ctx); err != nil || github.FindByFirstLine(own, body) != nil {
		return err
	}
	return pull.CreateComment(ctx, body)
}

// AnswerInThread is Answer for a reply in the thread whose first comment is threadID.
func AnswerInThread(ctx context.Context, pull github.Pull, threadID, commentID int64, text string) error {
	body := mark("answer", commentID) + text
	if own, err := pull.OwnReviewComments(ctx); err != nil || github.FindByFirstLine(own, body) != nil {
		return err
	}
	return pull.Reply(ctx, threadID, body)
}
