//go:build linux

package bot

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/kalku/action/internal/annotate"
	"github.com/kalku/action/internal/github"
	"github.com/kalku/action/internal/report/format"
	"github.com/kalku/action/internal/waiver"
)

const maxReasonChars = 300

var waiverFiles = map[string]string{"equivalent": waiver.EquivalentFile, "accept": waiver.AcceptedFile}

// errCannotCommit says that trying again will not help, so a person must add the lines.
var errCannotCommit = errors.New("kalku cannot commit it")

// waive answers a /kalku reply in one of the App's threads.
func (c givenCommand) waive(ctx context.Context) error {
	keys, ours, err := annotate.ThreadWaivers(ctx, c.pull, c.Thread)
	if err != nil || !ours {
		return err
	}
	allowed, err := c.repo.MayWrite(ctx, c.Author)
	if err != nil {
		return err
	}
	file := waiverFiles[c.Verb]
	switch {
	case !allowed:
		return c.answer(ctx, "Waiving a finding by reply needs write access to this repository.")
	case file == "" || c.Rest == "" || utf8.RuneCountInString(c.Rest) > maxReasonChars:
		const usage = "Reply `/kalku equivalent <reason>` or `/kalku accept <reason>`, with a reason of at most %d characters."
		return c.answer(ctx, fmt.Sprintf(usage, maxReasonChars))
	case len(keys) == 0:
		return c.answer(ctx, "Nothing is open in this thread any more.")
	}

	var lines []string
	for _, key := range keys {
		lines = append(lines, format.Visible(waiver.Line(key, c.Rest)))
	}
	const roomForLines = 15_000
	shown := format.MarkdownBlock("text", strings.Split(fmt.Sprintf("%.*s", roomForLines, strings.Join(lines, "\n")), "\n"))
	err = c.commitWaivers(ctx, file, lines)
	switch {
	case err == nil:
		c.log.Info("committed a waiver", "file", file, "by", c.Author)
		return c.answer(ctx, fmt.Sprintf("Added to `%s`:\n\n%s", file, shown))
	case errors.Is(err, errCannotCommit), errors.Is(err, github.ErrUnreadable),
		github.Denied(err), github.NotFound(err), github.Rejected(err), github.Status(err) == http.StatusConflict:
		c.log.Info("cannot commit a waiver", "error", err)
		return c.answer(ctx, fmt.Sprintf("kalku cannot commit to this branch. Add this to `%s`:\n\n%s", file, shown))
	default:
		return err
	}
}

// commitWaivers adds the lines that the file lacks to the pull request's branch.
func (c givenCommand) commitWaivers(ctx context.Context, path string, lines []string) error {
	pull, err := c.pull.State(ctx)
	if err != nil {
		return err
	}
	if pull.FromFork || !pull.Open {
		return errCannotCommit
	}
	// Read from the branch, since the pull request's head lags behind a commit that was just made.
	file, err := c.repo.File(ctx, pull.HeadBranch, path)
	if err != nil {
		return err
	}
	before := file.Content
	if file.Content, err = withWaivers(path, before, lines); err != nil {
		return fmt.Errorf("%w: %w", errCannotCommit, err)
	}
	if file.Content == before {
		return nil
	}
	return c.repo.Commit(ctx, file, fmt.Sprintf("Waive a finding in %s\n\nAsked for by %s in a review thread.", path, c.Author))
}

// withWaivers appends the lines whose site the file does not waive yet, with the file's own line ends.
func withWaivers(name, content string, lines []string) (string, error) {
	present, err := waiver.Parse(name, []byte(content))
	if err != nil {
		return "", err
	}
	if !utf8.ValidString(content) {
		return "", errors.New(name + " is not UTF-8")
	}
	ending := "\n"
	if strings.Contains(content, "\r\n") {
		ending = "\r\n"
	}
	for _, line := range lines {
		parsed, err := waiver.Parse(name, []byte(line))
		if len(parsed) != 1 {
			return "", errors.Join(err, errors.New("the thread holds no waiver line"))
		}
		if slices.ContainsFunc(present, func(w waiver.Waiver) bool { return w.Key == parsed[0].Key }) {
			continue
		}
		if content != "" && !strings.HasSuffix(content, "\n") {
			content += ending
		}
		content += line + ending
	}
	return content, nil
}
