package annotate_test

import (
	"errors"
	"net/http"
	"slices"
	"testing"

	"github.com/kalku/action/internal/annotate"
	"github.com/kalku/action/internal/githubtest"
	"github.com/kalku/action/internal/report"
)

func TestACheckRunGetsEachAnnotationOnceDespiteFailures(t *testing.T) {
	p := openReviewed(t, mayResolve)
	check := annotate.Check{App: githubtest.AppID, Owner: githubtest.Owner, Repo: githubtest.Repo, Head: p.review.Head, Key: "one"}
	lostReply := githubtest.Fault{Status: http.StatusBadGateway, Applied: true}

	p.failOnce(lostReply, "checks/create")
	run, err := p.client.QueueCheck(t.Context(), check)
	if err != nil {
		t.Fatal(err)
	}
	if err := p.client.ShowProgress(t.Context(), check, run.GetID(), "Working"); err != nil {
		t.Fatal(err)
	}
	p.failOnce(lostReply, "checks/update")
	for range 2 {
		if err := p.client.FinishCheck(t.Context(), check, annotate.VerdictOf(concluded(manySurvivors(120)...))); err != nil {
			t.Fatal(err)
		}
	}

	checks := p.Checks(check.Head)
	if len(checks) != 1 {
		t.Fatalf("%d check runs", len(checks))
	}
	got := checks[0]
	if !slices.Equal(got.Statuses, []string{"queued", "in_progress", "completed"}) || got.Conclusion != "failure" || len(got.Buttons) != 1 {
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
