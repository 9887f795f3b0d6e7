//go:build linux

package bot

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/kalku/action/internal/annotate"
	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/github"
	"github.com/kalku/action/internal/report"
)

const (
	// maxMeasurements is how often a run starts before later attempts only close its check.
	maxMeasurements = 6
	// maxReviewAttempts is the attempt after which a review that GitHub fails to take no longer holds the check back.
	maxReviewAttempts = 3
	// pacesPerProgress keeps progress from using up the installation's writes.
	pacesPerProgress = 15
)

var errObsolete = errors.New("the run is obsolete")

// whileWanted calls use under the target's lock, unless the run is obsolete.
func (t task) whileWanted(ctx context.Context, r run, use func() error) error {
	return t.withCurrentRun(ctx, r, func(now currentRun) error {
		if now.Run.Key != r.Key {
			return errObsolete
		}
		return use()
	})
}

// perform measures a run and posts the result. Whoever makes a run obsolete closes its check.
func (t task) perform(ctx context.Context, r run, attempt int) error {
	err := t.performWanted(ctx, r, attempt)
	if errors.Is(err, errObsolete) {
		t.log.Info("dropped an obsolete run")
		t.metrics.runs.WithLabelValues("cancelled").Inc()
	} else if err != nil {
		return err
	}
	return t.store.Delete(ctx, r.resultKey())
}

func (t task) performWanted(ctx context.Context, r run, attempt int) error {
	var check github.CheckRun
	err := t.whileWanted(ctx, r, func() error {
		queued, err := t.checks(r.Head).Queue(ctx, r.Key)
		if err == nil && !queued.Finished {
			check = queued
			t.showProgress(ctx, r, check, "Installing dependencies and running the tests")
		}
		return err
	})
	if check.ID == 0 {
		return err
	}

	result, err := t.resultOf(ctx, r, check, attempt)
	if err != nil {
		return err
	}
	return t.whileWanted(ctx, r, func() error { return t.publish(ctx, r, check, result, attempt) })
}

// resultOf measures a run, unless an earlier attempt has and then failed to post it.
func (t task) resultOf(ctx context.Context, r run, check github.CheckRun, attempt int) (result measured, err error) {
	if err := t.store.Get(ctx, r.resultKey(), &result); err != nil || result.Report != nil {
		return result, err
	}
	if attempt > maxMeasurements {
		return failed(r, fmt.Errorf("the run broke off %d times; the bot's log says why", maxMeasurements)), nil
	}
	result, err = t.measureWhileWanted(ctx, r, check)
	switch {
	case err == nil:
		return result, t.store.Put(ctx, r.resultKey(), result)
	case errors.Is(err, errObsolete) || ctx.Err() != nil || attempt < maxMeasurements:
		return result, err
	default:
		return failed(r, err), nil
	}
}

// measureWhileWanted shows progress, and ends the measurement once the run is obsolete.
func (t task) measureWhileWanted(ctx context.Context, r run, check github.CheckRun) (measured, error) {
	t.log.Info("measuring", "pull", r.Pull)
	defer t.metrics.timeRun()()
	measuring, stop := context.WithCancelCause(ctx)
	var latest atomic.Pointer[engine.Progress]
	followed := make(chan struct{})
	go func() {
		defer close(followed)
		stop(t.follow(ctx, measuring.Done(), r, check, &latest))
	}()
	result, err := measurer{t.settings, t.box, t.app, t.log}.measure(measuring, r, func(p engine.Progress) {
		// Messages may hold the project's own text; only counts are shown.
		if p.Total > 0 {
			latest.Store(&p)
		}
	})
	if measuring.Err() != nil {
		err = context.Cause(measuring)
	}
	stop(nil)
	<-followed
	return result, err
}

// follow shows the latest progress until done closes. It returns errObsolete as soon as the run is obsolete.
func (t task) follow(ctx context.Context, done <-chan struct{}, r run, check github.CheckRun, latest *atomic.Pointer[engine.Progress]) error {
	for shown := time.Now(); ; {
		select {
		case <-done:
			return nil
		case <-time.After(time.Second):
		}
		err := t.whileWanted(ctx, r, func() error {
			if time.Since(shown) > pacesPerProgress*t.pace {
				if p := latest.Swap(nil); p != nil {
					t.showProgress(ctx, r, check, fmt.Sprintf("Tried %d of %d changes", p.Done, p.Total))
					shown = time.Now()
				}
			}
			return nil
		})
		if errors.Is(err, errObsolete) {
			return err
		}
	}
}

func (t task) showProgress(ctx context.Context, r run, check github.CheckRun, title string) {
	if err := annotate.ShowProgress(ctx, t.checks(r.Head), check, title); err != nil {
		t.log.Warn("cannot show progress", "error", err)
	}
}

// publish finishes the check last, because a finished check says that nothing is left to do.
func (t task) publish(ctx context.Context, r run, check github.CheckRun, result measured, attempt int) error {
	if r.Pull != 0 {
		review := annotate.Review{
			Pull: t.remote.Pull(r.Pull), Head: r.Head, MaxComments: result.MaxComments, Commands: true,
			RunURL: check.URL, Log: func(message string) { t.log.Info(message) },
		}
		if err := annotate.PostReview(ctx, review, result.Report); err != nil && !errors.Is(err, annotate.ErrStaleHead) {
			if !github.Denied(err) && !github.NotFound(err) && attempt < maxReviewAttempts {
				return err
			}
			t.log.Warn("cannot post the review", "error", err)
			why := "GitHub did not take it"
			if errors.Is(err, annotate.ErrReadOnly) {
				why = "the App lacks the permission Pull requests: write"
			}
			result.Report.Warnings = append(result.Report.Warnings, "The review was not posted, because "+why+". The findings are all here.")
		}
	}
	verdict := annotate.VerdictOf(result.Report)
	if err := annotate.FinishCheck(ctx, t.checks(r.Head), r.Key, verdict); err != nil {
		return err
	}
	t.askForWarming(r.Repo)
	t.log.Info("finished", "pull", r.Pull, "conclusion", verdict.Conclusion, "exit", result.Report.Exit, "wekufe", len(result.Report.Wekufe))
	labels := map[int]string{report.ExitPass: "passed", report.ExitGated: "gated", report.ExitUnmeasured: "unmeasured"}
	t.metrics.runs.WithLabelValues(labels[result.Report.Exit]).Inc()
	return nil
}
