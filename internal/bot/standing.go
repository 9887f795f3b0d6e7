//go:build linux

package bot

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/kalku/action/internal/annotate"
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

// subject names the pull request or merge group. Each has one standing, one lock and one cache.
func (r run) subject() string {
	if r.Pull == 0 {
		return fmt.Sprintf("%d-queue-%s", r.Repo.ID, r.Head)
	}
	return fmt.Sprintf("%d-pull-%d", r.Repo.ID, r.Pull)
}

// newKey holds what a re-run needs and its event leaves out.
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

func (t task) check(r run) annotate.Check {
	return annotate.Check{App: t.app.id, Owner: t.repo.Owner, Repo: t.repo.Name, Head: r.Head, Key: r.Key}
}

// standing is the one run that a subject should have. Any other run of it is obsolete.
// It is changed, and GitHub written to, only under the subject's lock.
type standing struct {
	Run run `json:"run"`
	// Delivery is the event that asked for the run.
	Delivery string `json:"delivery"`
	// Held says that the run waits for a maintainer, and Seen is GitHub's time when its head was first seen.
	Held bool      `json:"held,omitempty"`
	Seen time.Time `json:"seen,omitzero"`
}

// withStanding calls use under the subject's lock. With no standing yet, Run.Key is empty.
func (t task) withStanding(ctx context.Context, of run, use func(standing) error) error {
	unlock, err := t.store.Lock(ctx, of.subject())
	if err != nil {
		return err
	}
	defer unlock()
	var now standing
	if err := t.store.Get(ctx, of.subject(), &now); err != nil {
		return err
	}
	return use(now)
}

// replace makes next the standing, unless an earlier try at the same event has, and starts its run.
func (t task) replace(ctx context.Context, now, next standing) error {
	if now.Delivery == next.Delivery && now.Run.Head == next.Run.Head && now.Run.Base == next.Run.Base {
		return t.start(ctx, now)
	}
	if err := t.cancel(ctx, now.Run, "Replaced by a newer run"); err != nil {
		return err
	}
	next.Run.Key = next.Run.newKey()
	if err := t.store.Put(ctx, next.Run.subject(), next); err != nil {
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
func (t task) start(ctx context.Context, s standing) error {
	if !s.Held {
		if _, err := t.store.Add(s.Run.Key, s.Run); err != nil {
			return err
		}
	}
	if _, err := t.client.QueueCheck(ctx, t.check(s.Run)); err != nil || !s.Held {
		return err
	}
	return t.client.FinishCheck(ctx, t.check(s.Run), heldVerdict)
}

// retire ends a subject. Its run, if there is one, notices and stops.
func (t task) retire(ctx context.Context, now standing, why string) error {
	if now.Run.Key == "" {
		return nil
	}
	if err := t.cancel(ctx, now.Run, why); err != nil {
		return err
	}
	if err := t.box.Forget(now.Run.subject()); err != nil {
		t.log.Warn("cannot remove a cache yet", "error", err)
	}
	return t.store.Delete(ctx, now.Run.subject())
}

func (t task) cancel(ctx context.Context, r run, why string) error {
	if r.Key == "" {
		return nil
	}
	err := t.client.FinishCheck(ctx, t.check(r), annotate.Verdict{Conclusion: "cancelled", Title: why, Summary: why + "."})
	// A commit that was pushed over may be gone, with its check runs.
	if status := annotate.Status(err); status == http.StatusNotFound || status == http.StatusUnprocessableEntity {
		return nil
	}
	return err
}
