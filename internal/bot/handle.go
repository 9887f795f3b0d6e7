//go:build linux

package bot

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/google/go-github/v62/github"

	"github.com/kalku/action/internal/annotate"
)

// handle acts on an event. Events come late, twice and out of order, so it takes them as a reason to look, not as facts.
func (t task) handle(ctx context.Context, e event) error {
	if e.What == rerunAsked {
		if err := t.findRerun(ctx, &e); err != nil || (e.Pull == 0 && e.Base == "") {
			return err
		}
	}
	about := run{Repo: e.Repo, Pull: e.Pull, Head: e.Head, Base: e.Base}
	return t.withStanding(ctx, about, func(now standing) error {
		switch {
		case e.What == dequeued:
			return t.retire(ctx, now, "Left the merge queue")
		case e.Pull == 0:
			return t.replace(ctx, now, standing{Run: about, Delivery: e.Delivery})
		case e.What == waiveCommand:
			return t.waive(ctx, e)
		default:
			return t.handlePull(ctx, e, now)
		}
	})
}

// findRerun fills in what is to run again. The event names no pull request when that is a fork's.
func (t task) findRerun(ctx context.Context, e *event) error {
	if e.Check == "" {
		checks, err := t.client.CheckRuns(ctx, t.check(run{Head: e.Head}))
		if err != nil {
			return err
		}
		var newest *github.CheckRun
		for _, check := range checks {
			if check.GetID() > newest.GetID() {
				newest = check
			}
		}
		e.Check = newest.GetExternalID()
	}
	e.Pull, e.Base = readKey(e.Check)
	return nil
}

func (t task) handlePull(ctx context.Context, e event, now standing) error {
	pull, response, err := t.client.API.PullRequests.Get(ctx, t.repo.Owner, t.repo.Name, e.Pull)
	if err != nil {
		return err
	}
	if pull.GetState() != "open" {
		return t.retire(ctx, now, "The pull request was closed")
	}
	next := standing{
		Run:      run{Repo: e.Repo, Pull: e.Pull, Head: pull.GetHead().GetSHA(), Base: "refs/heads/" + pull.GetBase().GetRef()},
		Delivery: e.Delivery, Held: fromFork(pull), Seen: dateOf(response),
	}
	sameHead := now.Run.Head == next.Run.Head
	if sameHead {
		next.Held, next.Seen = now.Held, now.Seen
	}

	again := now.Delivery == e.Delivery || (e.What == rerunAsked && e.Head == next.Run.Head)
	if e.What == runCommand && !again {
		objection, err := t.objectionToRun(ctx, e.Command, next)
		if err != nil {
			return err
		}
		if objection == "" {
			again, next.Held = true, false
		} else if err := t.answer(ctx, e, objection); err != nil {
			return err
		}
	}
	if sameHead && now.Run.Base == next.Run.Base && !again {
		return nil
	}
	return t.replace(ctx, now, next)
}

// fromFork also holds for a fork that has been deleted.
func fromFork(pull *github.PullRequest) bool {
	return pull.GetHead().GetRepo().GetID() != pull.GetBase().GetRepo().GetID()
}

// dateOf is the time on GitHub's clock, which also dates comments.
func dateOf(response *github.Response) time.Time {
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		return date
	}
	return time.Now()
}

var commitName = regexp.MustCompile(`^[0-9a-f]{7,64}$`)

// objectionToRun says why a /kalku run does not hold for the head, or is empty.
func (t task) objectionToRun(ctx context.Context, c command, next standing) (string, error) {
	if allowed, err := t.mayWrite(ctx, c.Author); err != nil || !allowed {
		return "`/kalku run` needs write access to this repository.", err
	}
	named := strings.ToLower(c.Rest)
	namesOther := commitName.MatchString(named) && !strings.HasPrefix(next.Run.Head, named)
	// A comment does not say which commit its author read, so it counts only for one that was there before it.
	if namesOther || (next.Held && !c.At.After(next.Seen)) {
		return fmt.Sprintf("The head is now %.12s, which may be newer than what you read. Comment `/kalku run` again to run it.", next.Run.Head), nil
	}
	return "", nil
}

func (t task) mayWrite(ctx context.Context, login string) (bool, error) {
	level, _, err := t.client.API.Repositories.GetPermissionLevel(ctx, t.repo.Owner, t.repo.Name, login)
	if annotate.Status(err) == http.StatusNotFound {
		return false, nil
	}
	return level.GetPermission() == "admin" || level.GetPermission() == "write", err
}

// answer replies to a command where it was given.
func (t task) answer(ctx context.Context, e event, text string) (err error) {
	if c := e.Command; c.Thread == 0 {
		err = t.client.Answer(ctx, t.repo.pull(e.Pull), c.Comment, text)
	} else {
		err = t.client.AnswerInThread(ctx, t.repo.pull(e.Pull), c.Thread, c.Comment, text)
	}
	if annotate.Denied(err) {
		t.log.Warn("may not answer a command", "error", err)
		return nil
	}
	return err
}
