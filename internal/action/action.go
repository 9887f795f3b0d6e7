// Package action is one step of a GitHub workflow: inputs and an event in; annotations, a summary,
// outputs and an exit code out.
package action

//go:generate go run ./actionyml ../..

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/kalku/action/internal/config"
	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/git"
	"github.com/kalku/action/internal/language"
	"github.com/kalku/action/internal/process"
	"github.com/kalku/action/internal/pull"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/report/format"
	"github.com/kalku/action/internal/runner"
)

// step is one run of the Action.
type step struct {
	log       io.Writer
	languages []language.Language
	workspace string
	inputs    inputs
	event     event
	// request is empty until the checkout has been found.
	request engine.Request
	// afterwards is what the result need not wait for. It is nil until the engine is about to run.
	afterwards func(context.Context)
}

// Run runs the step that the environment describes, and returns its exit code.
func Run(ctx context.Context, log io.Writer, languages []language.Language) int {
	s := &step{log: log, languages: languages, workspace: cmp.Or(os.Getenv("GITHUB_WORKSPACE"), ".")}
	result, err := s.measure(ctx)
	if err != nil {
		result = report.Failure(report.Scope{Kind: s.inputs.scope, Shard: s.inputs.shard}, err)
	}
	exit := s.publish(ctx, result)
	if s.afterwards != nil {
		s.afterwards(ctx)
	}
	return exit
}

func (s *step) measure(ctx context.Context) (*report.Report, error) {
	var inputErr, eventErr error
	s.inputs, inputErr = readInputs()
	if s.inputs.report != "" {
		if err := checkReportPath(ctx, s.inWorkspace(s.inputs.report)); err != nil {
			inputErr = errors.Join(inputErr, fmt.Errorf("cannot write the report to %s: %w; check the report input", s.inputs.report, err))
			s.inputs.report = ""
		}
	}
	s.event, eventErr = readEvent()
	// On the host the tests run as this process's user, who could otherwise read its environment.
	if err := errors.Join(runner.Mask(s.log, s.inputs.token), process.HideFromTests(), inputErr, eventErr); err != nil {
		return nil, err
	}
	if err := s.event.checkTrust(); err != nil {
		return nil, err
	}
	if s.event.Deleted {
		deleted := &report.Report{Scope: report.Scope{Kind: s.inputs.scope}, Empty: "the push deleted its branch"}
		deleted.Conclude()
		return deleted, nil
	}
	root, dir, err := git.Root(ctx, s.inWorkspace(s.inputs.workingDirectory))
	if err != nil {
		return nil, fmt.Errorf("%w; check the working-directory input", err)
	}
	s.request = engine.Request{Root: root, Dir: dir, Config: config.Default()}
	if s.inputs.scope == report.ScopeAll && !s.event.proposesChange() {
		return s.measureAll(ctx, root, dir)
	}
	return s.measureChange(ctx, root, dir)
}

// measureAll needs no base, and no repository.
func (s *step) measureAll(ctx context.Context, root, dir string) (*report.Report, error) {
	settings, err := config.Load(func(name string) ([]byte, error) { return os.ReadFile(filepath.Join(root, name)) }, dir, s.languages)
	if err != nil {
		return nil, err
	}
	s.request.Config, s.request.Scope.Kind = settings, report.ScopeAll
	s.request.Scope.Head = os.Getenv("GITHUB_SHA")
	return s.runEngine(ctx)
}

func (s *step) measureChange(ctx context.Context, root, dir string) (*report.Report, error) {
	source := s.event.source()
	source.Root, source.Dir, source.All = root, dir, s.inputs.scope == report.ScopeAll
	source.Remote = git.Remote{URL: s.event.repositoryURL(), Token: s.inputs.token}
	source.Advice = pull.Advice{
		NoCheckout:    "put actions/checkout before this step",
		WrongCheckout: "give actions/checkout that head as its ref, and make no commit before this step",
		MissingBase:   "check the name, and give the token contents: read or check out with fetch-depth: 0",
	}
	if s.inputs.base != "" {
		source.Base, source.ForceBase, source.Fallback = s.inputs.base, true, ""
	}
	change, err := pull.Open(ctx, source, s.languages)
	if errors.Is(err, git.ErrNoRepository) {
		return nil, fmt.Errorf("%w; put actions/checkout before this step, with git on the job's PATH, and name its path as working-directory", err)
	}
	if err != nil {
		return nil, err
	}
	defer change.Close()
	s.request = change.Request
	result, err := s.runEngine(ctx)
	if err == nil {
		change.Finish(ctx, result)
	}
	return result, err
}

func (s *step) runEngine(ctx context.Context) (*report.Report, error) {
	if err := s.inputs.apply(&s.request); err != nil {
		return nil, err
	}
	t, err := newTestUser(s.inputs.token, s.languages)
	if err != nil {
		return nil, err
	}
	keep := func(context.Context) {}
	s.afterwards = func(ctx context.Context) {
		if ctx.Err() == nil {
			keep(ctx)
		}
		if err := t.close(context.WithoutCancel(ctx)); err != nil {
			s.say("cannot clean up: " + err.Error())
		}
	}
	if len(t.dropped) > 0 {
		s.say("leaving out " + strings.Join(t.dropped, ", ") + ": the container lacks what they name, or the tests' user cannot write there")
	}
	request, err := t.prepare(ctx, s.request)
	if err != nil {
		return nil, err
	}
	if s.inputs.cache {
		keep = s.warmUp(ctx, t, &request)
	}
	result := t.measure(ctx, request, s.progress())
	if t.inImage && request.Config.Run.Confine && len(result.Errors) > 0 {
		result.Warnings = append(result.Warnings, confineInContainer)
	}
	return result, nil
}

// warmUp restores what earlier jobs kept, and returns the function that keeps this job's for later ones.
func (s *step) warmUp(ctx context.Context, t *testUser, request *engine.Request) (keep func(context.Context)) {
	inFolder := os.Getenv(cacheVariable) != ""
	var service *keeper
	if !inFolder && t.user != nil {
		service = restoreCaches(ctx, t, s.request, s.languages, s.say)
		request.CacheDir = filepath.Join(t.home, ownCache)
	}
	checkedOut, _ := git.In(s.request.Root).Text(ctx, "rev-parse", "HEAD")
	if (service == nil && !inFolder) || !s.event.mayWriteCache(checkedOut) {
		return func(context.Context) {}
	}
	return func(ctx context.Context) {
		if s.event.isOnDefaultBranch() && s.inputs.shard.Index <= 1 {
			s.say("saving this commit's baseline for pull requests")
			if result := t.measure(ctx, request.ForBaseline(checkedOut), s.progress()); result.Exit != report.ExitPass {
				s.say("no baseline was saved: " + strings.Join(result.Incomplete, "; "))
			}
		}
		if service != nil {
			service.save(ctx)
		}
	}
}

const confineInContainer = "run.confine needs user namespaces, which Docker denies to a container by default. " +
	"If that is what failed, use kalku/action/host on a runner with bubblewrap, or turn run.confine off: " +
	"in the container, tests already run as a user that cannot write to the checkout."

// progress logs each stage, and each tenth of the casts.
func (s *step) progress() func(engine.Progress) {
	lastTenth := 0
	return func(p engine.Progress) {
		if p.Total == 0 {
			s.say(p.Message)
		} else if tenth := 10 * p.Done / p.Total; tenth != lastTenth && p.Done > 0 {
			lastTenth = tenth
			s.say(fmt.Sprintf("tried %d of %s", p.Done, report.Count(p.Total, "change", "changes")))
		}
	}
}

// say logs text, which may be a project's own, so that it cannot act as a workflow command.
func (s *step) say(text string) {
	for line := range strings.Lines(text) {
		_, _ = fmt.Fprintln(s.log, format.LogLine("kalku: "+strings.TrimRight(line, "\r\n")))
	}
}

func (s *step) inWorkspace(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(s.workspace, path)
}
