//go:build linux

package bot

import (
	"context"
	"fmt"

	"github.com/kalku/action/internal/github"
)

// maxLaggingReads, with the queue's growing pauses, waits half an hour for the API to catch up with an event.
const maxLaggingReads = 11

// handle acts on an event. Events come late, twice and out of order, so it reads the present state from GitHub.
func (t task) handle(ctx context.Context, e event, attempt int) error {
	if e.What == rerunAsked {
		if err := t.findRerun(ctx, &e); err != nil || (e.Pull == 0 && e.Base == "") {
			return err
		}
	}
	about := run{Repo: e.Repo, Pull: e.Pull, Head: e.Head, Base: e.Base}
	return t.withCurrentRun(ctx, about, func(now currentRun) error {
		switch {
		case e.What == dequeued:
			return t.retire(ctx, now, "Left the merge queue")
		case e.Pull == 0:
			return t.replace(ctx, now, currentRun{Run: about, Delivery: e.Delivery})
		case e.What == threadCommand:
			return t.commandIn(e).actOnThread(ctx)
		default:
			return t.handlePull(ctx, e, now, attempt)
		}
	})
}

// findRerun fills in what is to run again. The event names no pull request when that is a fork's.
func (t task) findRerun(ctx context.Context, e *event) error {
	if e.Check == "" {
		checks, err := t.checks(e.Head).List(ctx)
		if err != nil {
			return err
		}
		var newest github.CheckRun
		for _, check := range checks {
			if check.ID > newest.ID {
				newest = check
			}
		}
		e.Check = newest.Key
	}
	e.Pull, e.Base = readKey(e.Check)
	return nil
}

func (t task) handlePull(ctx context.Context, e event, now currentRun, attempt int) error {
	pull, err := t.remote.Pull(e.Pull).State(ctx)
	if err != nil {
		return err
	}
	if err := t.followPull(ctx, e, now, pull); err != nil {
		return err
	}
	// No other event will tell of this change, so the job must stay until the API shows it.
	if e.isAheadOf(pull) && attempt < maxLaggingReads {
		return fmt.Errorf("GitHub's API does not show yet what its event says of %.12s", e.Head)
	}
	return nil
}

// followPull gives the pull request the run that its state calls for.
func (t task) followPull(ctx context.Context, e event, now currentRun, pull github.PullState) error {
	if !pull.Open {
		// If it was merged, the default branch has moved.
		t.askForWarming(e.Repo)
		return t.retire(ctx, now, "The pull request was closed")
	}
	next := currentRun{
		Run:      run{Repo: e.Repo, Pull: e.Pull, Head: pull.Head, Base: "refs/heads/" + pull.BaseBranch},
		Delivery: e.Delivery, Held: pull.FromFork, Seen: pull.SeenAt,
	}
	sameHead := now.Run.Head == next.Run.Head
	if sameHead {
		next.Held, next.Seen = now.Held, now.Seen
	}

	again := now.Delivery == e.Delivery || (e.What == rerunAsked && e.Head == next.Run.Head)
	if e.What == runCommand && !again {
		objection, err := t.commandIn(e).objectionToRun(ctx, next)
		if err != nil {
			return err
		}
		if objection == "" {
			again, next.Held = true, false
		} else if err := t.commandIn(e).answer(ctx, objection); err != nil {
			return err
		}
	}
	if sameHead && now.Run.Base == next.Run.Base && !again {
		return nil
	}
	return t.replace(ctx, now, next)
}

func (t task) commandIn(e event) givenCommand {
	return givenCommand{e.Command, t.remote, t.remote.Pull(e.Pull), t.log.With("pull", e.Pull)}
}
