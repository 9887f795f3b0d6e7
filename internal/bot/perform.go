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
	"github.com/kalku/action/internal/report"
)

const (
	// mostMeasurements is how often a run starts before later attempts only close its check.
	mostMeasurements = 6
	// pacesPerProgress keeps progress from using up the installation's writes.
	pacesPerProgress = 15
)

var errObsolete = errors.New("the run is obsolete")

// whileWanted calls use under the subject's lock, unless the run is obsolete.
func (t task) whileWanted(ctx context.Context, r run, use func() error) error {
	return t.withStanding(ctx, r, func(now standing) error {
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
		return nil
	}
	return err
}

func (t task) performWanted(ctx context.Context, r run, attempt int) error {
	var checkID int64
	err := t.whileWanted(ctx, r, func() error {
		check, err := t.client.QueueCheck(ctx, t.check(r))
		if err == nil && !annotate.Finished(check) {
			checkID = check.GetID()
			t.showProgress(ctx, r, checkID, "Installing dependencies and running the tests")
		}
		return err
	})
	if checkID == 0 {
		return err
	}

	result := failed(r, fmt.Errorf("the run broke off %d times; the bot's log says why", mostMeasurements))
	if attempt <= mostMeasurements {
		if result, err = t.measureWhileWanted(ctx, r, checkID); err != nil {
			if errors.Is(err, errObsolete) || ctx.Err() != nil || attempt < mostMeasurements {
				return err
			}
			result = failed(r, err)
		}
	}
	return t.whileWanted(ctx, r, func() error { return t.publish(ctx, r, result) })
}

// measureWhileWanted shows progress, and ends the measurement once the run is obsolete.
func (t task) measureWhileWanted(ctx context.Context, r run, checkID int64) (measured, error) {
	t.log.Info("measuring", "pull", r.Pull)
	defer t.metrics.timeRun()()
	measuring, stop := context.WithCancelCause(ctx)
	var latest atomic.Pointer[engine.Progress]
	followed := make(chan struct{})
	go func() {
		defer close(followed)
		stop(t.follow(ctx, measuring.Done(), r, checkID, &latest))
	}()
	result, err := t.measure(measuring, r, func(p engine.Progress) {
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

// follow returns errObsolete when the run is, and nil when done closes.
func (t task) follow(ctx context.Context, done <-chan struct{}, r run, checkID int64, latest *atomic.Pointer[engine.Progress]) error {
	for shown := time.Now(); ; {
		select {
		case <-done:
			return nil
		case <-time.After(time.Second):
		}
		err := t.whileWanted(ctx, r, func() error {
			if time.Since(shown) > pacesPerProgress*t.pace {
				if p := latest.Swap(nil); p != nil {
					t.showProgress(ctx, r, checkID, fmt.Sprintf("Tried %d of %d changes", p.Done, p.Total))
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

func (t task) showProgress(ctx context.Context, r run, checkID int64, title string) {
	if err := t.client.ShowProgress(ctx, t.check(r), checkID, title); err != nil {
		t.log.Warn("cannot show progress", "error", err)
	}
}

// publish finishes the check last, because a finished check says that nothing is left to do.
func (t task) publish(ctx context.Context, r run, result measured) error {
	if r.Pull != 0 {
		review := annotate.Review{Pull: t.repo.pull(r.Pull), Head: r.Head, MaxComments: result.maxComments, Commands: true}
		if err := t.client.PostReview(ctx, review, result.Report); err != nil && !errors.Is(err, annotate.ErrStaleHead) {
			t.log.Warn("cannot post the review", "error", err)
			why := "GitHub did not take it"
			if errors.Is(err, annotate.ErrReadOnly) {
				why = "the App lacks the permission Pull requests: write"
			}
			result.Warnings = append(result.Warnings, "The review was not posted, because "+why+". The findings are all here.")
		}
	}
	verdict := annotate.VerdictOf(result.Report)
	if err := t.client.FinishCheck(ctx, t.check(r), verdict); err != nil {
		return err
	}
	t.log.Info("finished", "pull", r.Pull, "conclusion", verdict.Conclusion, "exit", result.Exit, "wekufe", len(result.Wekufe))
	t.metrics.runs.WithLabelValues(map[int]string{report.ExitPass: "passed", report.ExitGated: "gated", report.ExitUnmeasured: "unmeasured"}[result.Exit]).Inc()
	return nil
}
