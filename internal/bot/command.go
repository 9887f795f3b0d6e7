//go:build linux

package bot

import (
	"context"
	"fmt"
	"log/slog"
	"regexp"
	"strings"

	"github.com/kalku/action/internal/annotate"
	"github.com/kalku/action/internal/github"
)

// givenCommand is a /kalku comment, with the pull request that it was written on.
type givenCommand struct {
	command
	repo github.Repo
	pull github.Pull
	log  *slog.Logger
}

var commitName = regexp.MustCompile(`^[0-9a-f]{7,64}$`)

// objectionToRun says why a /kalku run does not hold for the head, or is empty.
func (c givenCommand) objectionToRun(ctx context.Context, next currentRun) (string, error) {
	if allowed, err := c.repo.MayWrite(ctx, c.Author); err != nil || !allowed {
		return "`/kalku run` needs write access to this repository.", err
	}
	named := strings.ToLower(c.Rest)
	namesOther := commitName.MatchString(named) && !strings.HasPrefix(next.Run.Head, named)
	// A comment does not say which commit its author read, so it counts only for one that was there before it.
	if namesOther || (next.Held && !c.At.After(next.Seen)) {
		const text = "The head is now %.12s, which may be newer than what you read. Comment `/kalku run` again to run it."
		return fmt.Sprintf(text, next.Run.Head), nil
	}
	return "", nil
}

// answer replies where the command was given.
func (c givenCommand) answer(ctx context.Context, text string) (err error) {
	if c.Thread == 0 {
		err = annotate.Answer(ctx, c.pull, c.Comment, text)
	} else {
		err = annotate.AnswerInThread(ctx, c.pull, c.Thread, c.Comment, text)
	}
	if github.Denied(err) || github.NotFound(err) {
		c.log.Warn("cannot answer a command", "error", err)
		return nil
	}
	return err
}
