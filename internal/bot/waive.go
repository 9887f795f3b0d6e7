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

	"github.com/google/go-github/v62/github"

	"github.com/kalku/action/internal/annotate"
	"github.com/kalku/action/internal/report/format"
	"github.com/kalku/action/internal/waiver"
)

const longestReason = 300

var waiverFiles = map[string]string{"equivalent": waiver.EquivalentFile, "accept": waiver.AcceptedFile}

// errByHand is a commit that no further try will make.
var errByHand = errors.New("kalku cannot commit it")

// waive answers a /kalku reply in one of the App's threads.
func (t task) waive(ctx context.Context, e event) error {
	c := e.Command
	keys, ours, err := t.client.ThreadWaivers(ctx, t.repo.pull(e.Pull), c.Thread)
	if err != nil || !ours {
		return err
	}
	allowed, err := t.mayWrite(ctx, c.Author)
	if err != nil {
		return err
	}
	file := waiverFiles[c.Verb]
	switch {
	case !allowed:
		return t.answer(ctx, e, "Waiving a finding by reply needs write access to this repository.")
	case file == "" || c.Rest == "" || utf8.RuneCountInString(c.Rest) > longestReason:
		return t.answer(ctx, e, fmt.Sprintf("Reply `/kalku equivalent <reason>` or `/kalku accept <reason>`, with a reason of at most %d characters.", longestReason))
	case len(keys) == 0:
		return t.answer(ctx, e, "Nothing is open in this thread any more.")
	}

	var lines []string
	for _, key := range keys {
		lines = append(lines, format.Visible(waiver.Line(key, c.Rest)))
	}
	const roomForLines = 15_000
	shown := format.MarkdownBlock("text", strings.Split(fmt.Sprintf("%.*s", roomForLines, strings.Join(lines, "\n")), "\n"))
	err = t.client.Persist(ctx, func() error { return t.commitWaivers(ctx, e, file, lines) })
	switch status := annotate.Status(err); {
	case err == nil:
		t.log.Info("committed a waiver", "pull", e.Pull, "file", file, "by", c.Author)
		return t.answer(ctx, e, fmt.Sprintf("Added to `%s`:\n\n%s", file, shown))
	case errors.Is(err, errByHand), annotate.Denied(err), status == http.StatusConflict, status == http.StatusUnprocessableEntity:
		t.log.Info("cannot commit a waiver", "pull", e.Pull, "error", err)
		return t.answer(ctx, e, fmt.Sprintf("kalku cannot commit to this branch. Add this to `%s`:\n\n%s", file, shown))
	default:
		return err
	}
}

// commitWaivers adds the lines that the file lacks to the pull request's branch.
func (t task) commitWaivers(ctx context.Context, e event, file string, lines []string) error {
	pull, _, err := t.client.API.PullRequests.Get(ctx, t.repo.Owner, t.repo.Name, e.Pull)
	if err != nil {
		return err
	}
	if fromFork(pull) || pull.GetState() != "open" {
		return errByHand
	}
	branch := pull.GetHead().GetRef()
	// The branch, since the pull request's head lags behind a commit that was just made.
	found, _, _, err := t.client.API.Repositories.GetContents(ctx, t.repo.Owner, t.repo.Name, file, &github.RepositoryContentGetOptions{Ref: "refs/heads/" + branch})
	if annotate.Status(err) == http.StatusNotFound {
		found = &github.RepositoryContent{}
	} else if err != nil {
		return err
	}
	if found == nil {
		return fmt.Errorf("%w: %s is a folder", errByHand, file)
	}
	before, err := found.GetContent()
	after, parseErr := withWaivers(file, before, lines)
	if err := errors.Join(err, parseErr); err != nil {
		return fmt.Errorf("%w: %w", errByHand, err)
	}
	if after == before {
		return nil
	}
	_, _, err = t.client.API.Repositories.UpdateFile(ctx, t.repo.Owner, t.repo.Name, file, &github.RepositoryContentFileOptions{
		Message: new(fmt.Sprintf("Waive a finding in %s\n\nAsked for by %s in a review thread.", file, e.Command.Author)),
		Content: []byte(after), SHA: found.SHA, Branch: &branch,
	})
	return err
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
