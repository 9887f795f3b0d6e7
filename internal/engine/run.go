package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"github.com/kalku/action/internal/language"
	"github.com/kalku/action/internal/process"
	"github.com/kalku/action/internal/report"
)

var (
	errBudget      = errors.New("the time budget ran out before any site was found; raise --budget")
	errInterrupted = errors.New("the run was interrupted")
)

// run is the state that the projects of one request share.
type run struct {
	Request
	report  *report.Report
	waivers *waivers
	session *Session
	*workspace
	hindsight
	// inScope counts the sites met so far, to deal them out to shards; cast those that count against Limit.
	inScope, cast int
	// reaching names the tests that reach any site in scope.
	reaching []string

	mu       sync.Mutex
	progress func(Progress)
}

// Run measures what req asks for. Whatever goes wrong is in the report, which then exits 2.
// When it returns, no process it started and no reni is left. progress may be nil.
func Run(ctx context.Context, req Request, languages []language.Language, progress func(Progress)) *report.Report {
	return (&Session{languages: languages, once: true}).Run(ctx, req, progress)
}

func newRun(req Request, progress func(Progress)) *run {
	return &run{Request: req, progress: progress, report: &report.Report{
		Scope:   req.Scope,
		Noise:   map[string]int{},
		Sources: map[string]string{},
		Timing:  report.Timing{Workers: map[string]int64{}},
		Gate:    report.Gate{FailOn: req.Config.Score.FailOn, Threshold: req.Config.Score.Threshold, AllowPartial: req.Config.Score.AllowPartial},
	}}
}

func (r *run) measure(ctx context.Context) error {
	layout, err := r.layOut(ctx, r.session.languages, r.onBase())
	if err != nil {
		return err
	}
	if err := r.readDeclarations(); err != nil {
		return err
	}
	if err := r.measureScope(ctx, layout); err != nil {
		return err
	}
	r.findWeakened(ctx, layout)
	return nil
}

func (r *run) measureScope(ctx context.Context, layout *layout) (err error) {
	projects, err := r.assign(layout)
	if err != nil {
		return err
	}
	drivers, err := r.drivers(layout)
	if err != nil {
		return err
	}
	hasSource := len(projects)+len(drivers) > 0
	defer func() { r.explainEmptiness(hasSource, err) }()
	if !hasSource {
		return nil
	}

	began := time.Now()
	defer r.leave()
	if err := r.moveIn(ctx, layout, projects, len(drivers)); err != nil {
		return err
	}
	r.report.Timing.Prepare += time.Since(began).Milliseconds()

	for _, p := range projects {
		if err := r.measureProject(ctx, p); errors.Is(err, errCold) {
			return err
		} else if err != nil {
			r.fail(ctx, fmt.Errorf("%s: %w", p, err))
		}
	}
	for _, d := range drivers {
		if err := r.drive(ctx, d); err != nil {
			r.fail(ctx, fmt.Errorf("foreign.%s: %w", d.name, err))
		}
	}
	r.report.Warnings = append(r.report.Warnings, r.waivers.stale(layout.origin.Files)...)
	return nil
}

// fail records an error, or the end of the run that caused it.
func (r *run) fail(ctx context.Context, err error) {
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if n := len(r.report.Errors); n == 0 || r.report.Errors[n-1] != err.Error() {
		r.report.Errors = append(r.report.Errors, err.Error())
	}
}

func (r *run) explainEmptiness(hadSource bool, err error) {
	if err != nil || len(r.report.Wekufe) > 0 || len(r.report.Errors) > 0 || r.PrepareOnly {
		return
	}
	switch {
	case r.inScope > 0:
		r.report.Empty = "other shards hold all that is in scope"
	case len(r.report.Noise) > 0:
		r.report.Empty = "the lines in scope hold only code that the noise rules leave out"
	case hadSource:
		r.report.Empty = "the lines in scope hold only tests, comments, skipped files or code with nothing to change"
	case len(r.report.Skipped) > 0:
		r.report.Empty = "every source file in scope was skipped"
	case r.Scope.Kind == report.ScopeDiff && len(r.Changed) == 0:
		r.report.Empty = "no line was added or changed"
	default:
		r.report.Empty = "no file in scope is source code in a language that kalku knows"
	}
}

func (r *run) tell(p Progress) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.progress != nil {
		r.progress(p)
	}
}

func (r *run) warn(format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.report.Warnings = append(r.report.Warnings, fmt.Sprintf(format, args...))
}

func (req *Request) workers() int {
	return cmp.Or(req.Config.Run.Workers, runtime.GOMAXPROCS(0))
}

func (req *Request) memoryLimitMB() int {
	if limit := req.Config.Run.MemoryLimitMB; limit != nil {
		return *limit
	}
	return int(process.MachineMemory()>>20) / 4 / req.workers()
}

// CacheRoot is the directory of everything that outlives a run.
func (req *Request) CacheRoot() (string, error) {
	if dir := cmp.Or(req.CacheDir, os.Getenv("KALKU_CACHE_DIR")); dir != "" {
		return filepath.Abs(dir)
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("there is no cache directory (%w); set KALKU_CACHE_DIR", err)
	}
	return filepath.Join(dir, "kalku"), nil
}
