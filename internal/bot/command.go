//go:build linux

package bot

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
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

// actOnThread answers a /kalku reply in one of the App's threads.
func (c givenCommand) actOnThread(ctx context.Context) error {
	open, ours, err := annotate.OpenInThread(ctx, c.pull, c.Thread)
	if err != nil || !ours {
		return err
	}
	switch allowed, err := c.repo.MayWrite(ctx, c.Author); {
	case err != nil:
		return err
	case !allowed:
		return c.answer(ctx, "A command in a thread needs write access to this repository.")
	case c.Verb == addTestVerb:
		return c.addTests(ctx, open.Tests)
	default:
		return c.waive(ctx, open.Waivers)
	}
}

// fileOnBranch reads a file that is to be committed to. It asks the branch, since the pull request's head
// lags behind a commit that was just made.
func (c givenCommand) fileOnBranch(ctx context.Context, path string) (github.File, error) {
	pull, err := c.pull.State(ctx)
	if err != nil {
		return github.File{}, err
	}
	if pull.FromFork || !pull.Open {
		return github.File{}, errCannotCommit
	}
	return c.repo.File(ctx, pull.HeadBranch, path)
}

var errCannotCommit = errors.New("kalku cannot commit it")

// cannotCommit reports whether trying again will not help, so that a person must make the change.
func cannotCommit(err error) bool {
	return errors.Is(err, errCannotCommit) || errors.Is(err, github.ErrUnreadable) ||
		github.Denied(err) || github.NotFound(err) || github.Rejected(err) || github.Status(err) == http.StatusConflict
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
