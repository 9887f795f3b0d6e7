package annotate_test

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/kalku/action/internal/annotate"
	"github.com/kalku/action/internal/github"
	"github.com/kalku/action/internal/githubtest"
	"github.com/kalku/action/internal/report"
)

func (p *reviewed) checks() github.Checks {
	return p.repo.Checks(githubtest.AppID, annotate.CheckName, p.review.Head)
}

func TestACheckRunGetsEachAnnotationOnceDespiteFailures(t *testing.T) {
	p := openReviewed(t, mayResolve)
	lostReply := githubtest.Fault{Status: http.StatusBadGateway, Applied: true}

	p.failOnce(lostReply, "checks/create")
	run, err := p.checks().Queue(t.Context(), "one")
	if err != nil {
		t.Fatal(err)
	}
	if err := annotate.ShowProgress(t.Context(), p.checks(), run, "Working"); err != nil {
		t.Fatal(err)
	}
	if got := p.Checks(p.review.Head)[0]; got.Name != "kalku" || got.Title != "Working" || !strings.HasPrefix(got.Summary, "kalku makes small") {
		t.Errorf("while it works: %+v", got)
	}
	p.failOnce(lostReply, "checks/update")
	for range 2 {
		if err := annotate.FinishCheck(t.Context(), p.checks(), "one", annotate.VerdictOf(concluded(manySurvivors(120)...))); err != nil {
			t.Fatal(err)
		}
	}

	checks := p.Checks(p.review.Head)
	if len(checks) != 1 {
		t.Fatalf("%d check runs", len(checks))
	}
	got := checks[0]
	if !slices.Equal(got.Statuses, []string{"queued", "in_progress", "completed"}) || got.Conclusion != "failure" || !slices.Equal(got.Buttons, []string{"rerun"}) {
		t.Errorf("statuses %v, conclusion %q, buttons %v", got.Statuses, got.Conclusion, got.Buttons)
	}
	if len(got.Annotations) != 120 {
		t.Fatalf("%d annotations, want 120", len(got.Annotations))
	}
	for i, annotation := range got.Annotations {
		if annotation.StartLine != i+1 || annotation.Level != "failure" {
			t.Fatalf("annotation %d is %+v", i, annotation)
		}
	}
}

func TestEachCheckRunIsConcludedByItsKeyEvenIfItsAnnotationsAreRejected(t *testing.T) {
	p := openReviewed(t, mayResolve)
	for _, key := range []string{"old", "new"} {
		if _, err := p.checks().Queue(t.Context(), key); err != nil {
			t.Fatal(err)
		}
	}
	verdict := annotate.VerdictOf(concluded(manySurvivors(1)...))
	verdict.Title = strings.Repeat("ñ", 201)
	p.failOnce(githubtest.Fault{Status: http.StatusUnprocessableEntity}, "checks/update")
	if err := errors.Join(annotate.FinishCheck(t.Context(), p.checks(), "old", verdict), annotate.FinishCheck(t.Context(), p.checks(), "never", verdict)); err != nil {
		t.Fatal(err)
	}
	checks := p.Checks("")
	if old := checks[0]; old.Conclusion != "failure" || old.Title != strings.Repeat("ñ", 200) || !strings.Contains(old.Summary, "shop.go:1:6") || checks[1].Status() != "queued" {
		t.Errorf("got %+v", checks)
	}
}

func TestASecondTryMayHaveFewerAnnotationsThanWereDelivered(t *testing.T) {
	p := openReviewed(t, mayResolve)
	if _, err := p.checks().Queue(t.Context(), "one"); err != nil {
		t.Fatal(err)
	}
	p.failOnce(githubtest.Fault{Status: http.StatusBadRequest, Applied: true}, "checks/update")
	first := annotate.FinishCheck(t.Context(), p.checks(), "one", annotate.VerdictOf(concluded(manySurvivors(3)...)))
	second := annotate.FinishCheck(t.Context(), p.checks(), "one", annotate.VerdictOf(concluded()))
	if got := p.Checks("")[0]; first == nil || second != nil || got.Conclusion != "success" {
		t.Errorf("got %v, then %v and %+v", first, second, got)
	}
}

func TestOnlyExitZeroConcludesSuccess(t *testing.T) {
	for want, reports := range map[string][]*report.Report{
		"success": {concluded()},
		"failure": {concluded(survivorAt("a", "Allow", 1)), report.Failure(report.Scope{}, errors.New("no base"))},
	} {
		for _, r := range reports {
			if got := annotate.VerdictOf(r).Conclusion; got != want {
				t.Errorf("exit %d concludes %q, want %q", r.Exit, got, want)
			}
		}
	}
}

func TestUnmeasuredCodeIsSeenEverywhere(t *testing.T) {
	const line = "shop.go (lines 3-5, 9): not built here: tag pay; to measure it, add pay to go.tags"
	p := openReviewed(t, mayResolve)
	for i, c := range []struct{ failOn, conclusion, checkLevel, commandLevel string }{
		{"survived", "success", "notice", "warning"},
		{report.FailOnUnmeasured, "failure", "failure", "error"},
	} {
		r := &report.Report{Gate: report.Gate{FailOn: []string{c.failOn}}, Unmeasured: []report.Unmeasured{
			{File: "shop.go", Lines: [][2]int{{3, 5}, {9, 9}}, Reason: "not built here: tag pay", Fix: "add pay to go.tags"},
		}}
		r.Conclude()
		var log strings.Builder
		_, err := p.checks().Queue(t.Context(), c.failOn)
		err = errors.Join(err, annotate.FinishCheck(t.Context(), p.checks(), c.failOn, annotate.VerdictOf(r)), p.try(r), annotate.WriteCommands(&log, r))
		if err != nil {
			t.Fatal(err)
		}
		check := p.Checks("")[i]
		want := githubtest.Annotation{Path: "shop.go", StartLine: 3, EndLine: 5, Level: c.checkLevel, Title: "This code was not measured", Message: line}
		if check.Conclusion != c.conclusion || !slices.Equal(check.Annotations, []githubtest.Annotation{want}) {
			t.Errorf("the check run is %+v", check)
		}
		p.wantText(check.Title, "was not measured")
		p.wantText(check.Summary, "not built here")
		p.wantText(p.summary(), "was not measured", line)
		p.wantText(log.String(), "::"+c.commandLevel+" title=kalku%3A Code that was not measured::"+line)
	}
}
