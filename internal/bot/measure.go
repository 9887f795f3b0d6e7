//go:build linux

package bot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os/exec"
	"strings"
	"time"

	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/git"
	"github.com/kalku/action/internal/github"
	"github.com/kalku/action/internal/pull"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/sandbox"
	"github.com/kalku/action/internal/selfexec"
	"github.com/kalku/action/workers"
)

// measurer fetches a run's commit, and measures it in the sandbox.
type measurer struct {
	settings
	box *sandbox.Sandbox
	app *github.App
	log *slog.Logger
}

// measured is a run's report, with the one setting that posting it needs. It is stored as JSON until it is posted.
type measured struct {
	Report      *report.Report `json:"report"`
	MaxComments int            `json:"max_comments"`
}

func failed(r run, err error) measured {
	return measured{Report: report.Failure(report.Scope{Kind: report.ScopeDiff, Head: r.Head}, err)}
}

// measure returns an error only when another attempt might succeed. What is wrong with the change itself is in the report.
func (m measurer) measure(ctx context.Context, r run, progress func(engine.Progress)) (measured, error) {
	outOfTime := fmt.Errorf("the run passed the bot's time limit of %s", m.timeLimit)
	ctx, cancel := context.WithTimeoutCause(ctx, m.timeLimit, outOfTime)
	defer cancel()
	result, err := m.measureInSpace(ctx, r, progress)
	if errors.Is(context.Cause(ctx), outOfTime) {
		return failed(r, outOfTime), nil
	}
	return result, err
}

func (m measurer) measureInSpace(ctx context.Context, r run, progress func(engine.Progress)) (measured, error) {
	space, closeSpace, err := m.open(ctx, r.Repo, r.targetKey())
	if err != nil {
		return measured{}, err
	}
	defer closeSpace()
	remote, err := m.remoteOf(ctx, r.Repo)
	if err != nil {
		return measured{}, err
	}
	if err := fetchHead(ctx, space.Checkout, remote, r.Head); err != nil {
		return measured{}, err
	}
	if err := checkOut(ctx, space, r.Head); err != nil {
		return failed(r, err), nil
	}
	change, err := pull.Open(ctx, pull.Source{Root: space.Checkout, Dir: ".", Remote: remote, Head: r.Head, Base: r.Base}, workers.All)
	if errors.Is(err, git.ErrFetch) {
		return measured{}, err
	}
	if err != nil {
		return failed(r, err), nil
	}
	defer change.Close()

	result := m.measureInside(ctx, space, m.fitToSandbox(change.Request, space), progress)
	change.Finish(ctx, result)
	return measured{result, change.Request.Config.Review.MaxComments}, nil
}

// open makes a space. If its home is new, that starts as a copy of the default branch's.
func (m measurer) open(ctx context.Context, repo repository, home string) (space *sandbox.Space, closeSpace func(), err error) {
	if err := m.box.Lend(ctx, repo.sharedHome(), home); err != nil {
		m.log.Warn("cannot copy the default branch's caches", "error", err)
	}
	space, err = m.box.Open(home, repo.Name)
	return space, func() {
		if err := space.Close(); err != nil {
			m.log.Warn("cannot remove a checkout", "error", err)
		}
	}, err
}

func (m measurer) remoteOf(ctx context.Context, repo repository) (git.Remote, error) {
	token, err := m.app.FetchToken(ctx, repo.Installation, repo.ID)
	return git.Remote{URL: m.githubURL + "/" + repo.Owner + "/" + repo.Name + ".git", Token: token}, err
}

// checkOut runs in the sandbox, because a small pack can unfold into more files than a disk holds.
func checkOut(ctx context.Context, space *sandbox.Space, commit string) error {
	return space.Execute(ctx, sandbox.Unpacking, "git", "checkout", "--quiet", "--detach", commit)
}

// fetchHead leaves no trace of the token in the checkout.
func fetchHead(ctx context.Context, dir string, remote git.Remote, head string) error {
	in := git.In(dir)
	if _, err := in.Text(ctx, "init", "--quiet", "--template="); err != nil {
		return err
	}
	_, err := remote.Authorize(in).Text(ctx, "fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-auto-gc", "--depth=1", "--", remote.URL, head)
	return err
}

// fitToSandbox adapts a request to the sandbox. The workers get half of its memory between them, so that
// a wekufe that allocates without end meets its worker's limit and not the whole run's.
func (m measurer) fitToSandbox(request engine.Request, space *sandbox.Space) engine.Request {
	request.Root, request.Install = space.Root, true
	settings := &request.Config.Run
	// The sandbox already confines the tests, and allows no second one inside it.
	settings.Confine = settings.Confine && m.sandbox.Off
	settings.Workers = min(cmp.Or(settings.Workers, m.workers), m.workers)
	share := m.sandbox.MemoryMB / 2 / settings.Workers
	if asked := settings.MemoryLimitMB; asked == nil || *asked == 0 || *asked > share {
		settings.MemoryLimitMB = &share
	}
	return request
}

// measureInside installs dependencies with the registries in reach, and then measures with no network.
func (m measurer) measureInside(ctx context.Context, space *sandbox.Space, request engine.Request, progress func(engine.Progress)) *report.Report {
	pass := func(mode sandbox.Mode) (result *report.Report) {
		// The budget ends the run a little before the limit does, which keeps the verdicts so far.
		began := time.Now()
		deadline, _ := ctx.Deadline()
		request.Budget, request.PrepareOnly = max(deadline.Sub(began)*9/10, 1), mode == sandbox.Online
		err := space.Run(ctx, mode, []string{space.Program, selfexec.MeasureSubcommand}, func(ctx context.Context, cmd *exec.Cmd) {
			result = selfexec.Measure(ctx, cmd, request, progress)
		})
		if err != nil {
			return report.Failure(request.Scope, err)
		}
		if time.Since(began) >= request.Budget {
			result.Warnings = append(result.Warnings, fmt.Sprintf("The budget follows from the bot's --time-limit, which is %s.", m.timeLimit))
		}
		return result
	}
	if !m.sandbox.Off {
		if prepared := pass(sandbox.Online); len(prepared.Errors) > 0 {
			if refused := space.Refused(); len(refused) > 0 {
				prepared.Errors = append(prepared.Errors, "installing asked for hosts that are not among the bot's --registries: "+strings.Join(refused, ", "))
			}
			return prepared
		}
	}
	return pass(sandbox.Offline)
}
