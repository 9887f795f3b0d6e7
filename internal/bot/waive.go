//go:build linux

package bot

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/kalku/action/internal/report/format"
	"github.com/kalku/action/internal/waiver"
)

const maxReasonChars = 300

var waiverFiles = map[string]string{"equivalent": waiver.EquivalentFile, "accept": waiver.AcceptedFile}

// waive commits a waiver for each of these keys.
func (c givenCommand) waive(ctx context.Context, keys []string) error {
	file := waiverFiles[c.Verb]
	switch {
	case file == "" || c.Rest == "" || utf8.RuneCountInString(c.Rest) > maxReasonChars:
		const usage = "Reply `/kalku equivalent <reason>` or `/kalku accept <reason>`, with a reason of at most %d characters. " +
			"Where the thread offers a test, `/kalku add-test` commits it."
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
	err := c.commitWaivers(ctx, file, lines)
	switch {
	case err == nil:
		c.log.Info("committed a waiver", "file", file, "by", c.Author)
		return c.answer(ctx, fmt.Sprintf("Added to `%s`:\n\n%s", file, shown))
	case cannotCommit(err):
		c.log.Info("cannot commit a waiver", "error", err)
		return c.answer(ctx, fmt.Sprintf("kalku cannot commit to this branch. Add this to `%s`:\n\n%s", file, shown))
	default:
		return err
	}
}

// commitWaivers adds the lines that the file lacks to the pull request's branch.
func (c givenCommand) commitWaivers(ctx context.Context, path string, lines []string) error {
	file, err := c.fileOnBranch(ctx, path)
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
