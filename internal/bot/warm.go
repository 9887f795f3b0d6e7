//go:build linux

package bot

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"github.com/kalku/action/internal/config"
	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/git"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/sandbox"
	"github.com/kalku/action/workers"
)

// warming is the job that brings a repository's shared home up to the tip of its default branch.
// Only that branch's code ever writes there, so no pull request can plant anything for another.
type warming struct {
	Repo repository `json:"repo"`
}

func (warming) Kind() string { return "warm" }

// InsertOpts lets waiting runs go first, and allows one such job for a repository at a time.
func (warming) InsertOpts() river.InsertOpts {
	const lowest, attempts = 4, 3
	return river.InsertOpts{Queue: runQueue, Priority: lowest, MaxAttempts: attempts, UniqueOpts: river.UniqueOpts{ByArgs: true, ByState: []rivertype.JobState{
		rivertype.JobStateAvailable, rivertype.JobStatePending, rivertype.JobStateRetryable, rivertype.JobStateRunning, rivertype.JobStateScheduled,
	}}}
}

// sharedHome starts the name of the shared home. The commit that it was made from ends it.
func (r repository) sharedHome() string { return fmt.Sprintf("%d-default-", r.ID) }

// askForWarming stands in for an event about pushes, which existing Apps have not subscribed to.
func (j *jobRunner) askForWarming(repo repository) {
	if !j.warm {
		return
	}
	if _, err := j.store.Add(repo.sharedHome(), warming{repo}); err != nil {
		j.log.Warn("cannot ask for the default branch's caches", "error", err)
	}
}

// warmUp works in a copy, so that pull requests can borrow the shared home meanwhile.
func (m measurer) warmUp(ctx context.Context, repo repository) error {
	limited, cancel := context.WithTimeout(ctx, m.timeLimit)
	defer cancel()
	remote, err := m.remoteOf(limited, repo)
	if err != nil {
		return err
	}
	listed, err := remote.Authorize(git.In("/")).Text(limited, "ls-remote", "--", remote.URL, "HEAD")
	tip, _, _ := strings.Cut(listed, "\t")
	if err != nil || !commitName.MatchString(tip) || m.box.HomeNamed(repo.sharedHome()) == repo.sharedHome()+tip {
		return err
	}
	draft := fmt.Sprintf("%d-warming", repo.ID)
	space, closeSpace, err := m.open(limited, repo, draft)
	if err != nil {
		return err
	}
	defer closeSpace()
	if err := fetchHead(limited, space.Checkout, remote, tip); err != nil {
		return err
	}
	// Red tests leave no baseline, but what was installed and built still serves.
	failure := m.saveBaseline(limited, space, tip)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	m.log.Info("warmed the default branch's caches", "commit", tip, "baseline", failure == nil, "error", failure)
	return m.box.Share(draft, repo.sharedHome(), tip)
}

func (m measurer) saveBaseline(ctx context.Context, space *sandbox.Space, commit string) error {
	if err := checkOut(ctx, space, commit); err != nil {
		return err
	}
	files, err := os.OpenRoot(space.Checkout)
	if err != nil {
		return err
	}
	defer files.Close()
	settings, err := config.Load(files.ReadFile, ".", workers.All)
	if err != nil {
		return err
	}
	request := engine.Request{Dir: ".", Config: settings}
	if result := m.measureInside(ctx, space, m.fitToSandbox(request.ForBaseline(commit), space), nil); result.Exit != report.ExitPass {
		return fmt.Errorf("%.1000s", strings.Join(result.Incomplete, "; "))
	}
	return nil
}
