//go:build linux

package bot

import (
	"context"
	"crypto/rand"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/kalku/action/internal/annotate"
	"github.com/kalku/action/internal/github"
)

// run is one measurement of one commit, with one check run. It is a job.
type run struct {
	// Key is also the check run's external id.
	Key  string     `json:"key" river:"unique"`
	Repo repository `json:"repo"`
	// Pull is 0 for a merge queue's commit.
	Pull int    `json:"pull,omitempty"`
	Head string `json:"head"`
	// Base is a branch's full name for a pull request, and a commit for a merge queue.
	Base string `json:"base"`
}

// targetKey names the run's target: its pull request or merge group. A target has one current run, one lock and one cache.
func (r run) targetKey() string {
	if r.Pull == 0 {
		return fmt.Sprintf("%d-queue-%s", r.Repo.ID, r.Head)
	}
	return fmt.Sprintf("%d-pull-%d", r.Repo.ID, r.Pull)
}

// resultKey names the run's measurement in the database.
func (r run) resultKey() string { return "result " + r.Key }

// newKey puts the target in the key, because the event that asks to run a check again names only the key.
func (r run) newKey() string {
	if r.Pull == 0 {
		return "queue/" + r.Base + "/" + rand.Text()
	}
	return "pull/" + strconv.Itoa(r.Pull) + "/" + rand.Text()
}

func readKey(key string) (pull int, base string) {
	kind, rest, _ := strings.Cut(key, "/")
	detail, _, _ := strings.Cut(rest, "/")
	if kind == "queue" {
		return 0, detail
	}
	pull, _ = strconv.Atoi(detail)
	return pull, ""
}

func (t task) checks(head string) github.Checks {
	return t.remote.Checks(t.app.ID, annotate.CheckName, head)
}

// currentRun is the one run that a target should have; any other is obsolete. It is stored as JSON under the target's key.
// A job must hold the target's lock to change it, and to write to GitHub about the target.
type currentRun struct {
	Run run `json:"run"`
	// Delivery is the event that asked for the run.
	Delivery string `json:"delivery"`
	// Held says that the run waits for a maintainer, and Seen is GitHub's time when its head was first seen.
	Held bool      `json:"held,omitempty"`
	Seen time.Time `json:"seen,omitzero"`
}

// withCurrentRun calls use under the target's lock. If the target has no run yet, Run.Key is empty.
func (t task) withCurrentRun(ctx context.Context, of run, use func(currentRun) error) error {
	unlock, err := t.store.Locks.Lock(ctx, of.targetKey())
	if err != nil {
		return err
	}
	defer unlock()
	var now currentRun
	if err := t.store.Get(ctx, of.targetKey(), &now); err != nil {
		return err
	}
	return use(now)
}

// replace makes next the current run, unless an earlier try at the same event has, and starts its run.
func (t task) replace(ctx context.Context, now, next currentRun) error {
	if now.Delivery == next.Delivery && now.Run.Head == next.Run.Head && now.Run.Base == next.Run.Base {
		return t.start(ctx, now)
	}
	if err := t.cancel(ctx, now.Run, "Replaced by a newer run"); err != nil {
		return err
	}
	next.Run.Key = next.Run.newKey()
	if err := t.store.Put(ctx, next.Run.targetKey(), next); err != nil {
		return err
	}
	return t.start(ctx, next)
}

var heldVerdict = annotate.Verdict{
	Conclusion: "action_required", Title: "Waiting for a maintainer",
	Summary: "This pull request comes from a fork. Once someone with write access has read it, " +
		"their comment `/kalku run` lets this commit's code run. A later push needs a new one.",
}

// start inserts the job first, so that no check run is ever without one to finish it.
func (t task) start(ctx context.Context, s currentRun) error {
	if !s.Held {
		if _, err := t.store.Add(s.Run.Key, s.Run); err != nil {
			return err
		}
	}
	if _, err := t.checks(s.Run.Head).Queue(ctx, s.Run.Key); err != nil || !s.Held {
		return err
	}
	return annotate.FinishCheck(ctx, t.checks(s.Run.Head), s.Run.Key, heldVerdict)
}

// retire forgets a target. Its run, if there is one, notices and stops.
func (t task) retire(ctx context.Context, now currentRun, why string) error {
	if now.Run.Key == "" {
		return nil
	}
	if err := t.cancel(ctx, now.Run, why); err != nil {
		return err
	}
	if err := t.box.Forget(now.Run.targetKey()); err != nil {
		t.log.Warn("cannot remove a cache yet", "error", err)
	}
	return t.store.Delete(ctx, now.Run.targetKey())
}

func (t task) cancel(ctx context.Context, r run, why string) error {
	if r.Key == "" {
		return nil
	}
	err := annotate.FinishCheck(ctx, t.checks(r.Head), r.Key, annotate.Verdict{Conclusion: "cancelled", Title: why, Summary: why + "."})
	// A commit that was pushed over may be gone, with its check runs.
	if github.NotFound(err) || github.Rejected(err) {
		return nil
	}
	return err
}
