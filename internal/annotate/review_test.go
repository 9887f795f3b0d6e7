package annotate_test

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/kalku/action/internal/annotate"
	"github.com/kalku/action/internal/github"
	"github.com/kalku/action/internal/githubtest"
	"github.com/kalku/action/internal/report"
)

var mayResolve = githubtest.Permissions{"pull_requests": githubtest.Write, "contents": githubtest.Write, "checks": githubtest.Write}

// reviewed is a pull request that adds shop.go, of 200 lines.
type reviewed struct {
	*testing.T
	*githubtest.Server
	repo   github.Repo
	review annotate.Review
}

func numberedLines(count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, "line %d\n", i+1)
	}
	return text.String()
}

func openReviewed(t *testing.T, permissions githubtest.Permissions) *reviewed {
	t.Helper()
	hub := githubtest.New(t, map[string]string{"old.go": numberedLines(50)})
	number := hub.OpenPull(map[string]string{"shop.go": numberedLines(200)})
	client, err := github.NewClient(github.Access{APIURL: hub.APIURL, Token: hub.Token(permissions), Pace: time.Microsecond})
	if err != nil {
		t.Fatal(err)
	}
	repo := client.Repo(githubtest.Owner, githubtest.Repo)
	return &reviewed{t, hub, repo, annotate.Review{Pull: repo.Pull(number), Head: hub.Head(number), MaxComments: 10}}
}

func survivorAt(id, function string, line int) report.Wekufe {
	at := report.Position{Line: line, Col: 6, Byte: 10 * line}
	return report.Wekufe{
		ID: id, File: "shop.go", Enclosing: function, Spell: "compare", Original: ">=", Replacement: ">",
		Span: report.Span{Start: at, End: at}, Before: "if n ", After: " limit {", Outcome: report.Survived,
		Hint: "Test the case where both sides are equal.", Why: "the sides are never equal",
		CoveringTests: []string{"TestAllow"}, CoveringCount: 1, Waiver: "waiver-of-" + id,
	}
}

func turned(w report.Wekufe, outcome report.Outcome) report.Wekufe {
	w.Outcome = outcome
	if outcome == report.Killed {
		w.KilledBy = new("TestAtTheLimit")
	}
	return w
}

func manySurvivors(count int) []report.Wekufe {
	var all []report.Wekufe
	for i := range count {
		all = append(all, survivorAt(fmt.Sprintf("id%03d", i), "Allow", i+1))
		// The same change on the next line would be a repeat.
		all[i].Replacement = []string{">", "<", "==", "!="}[i%4]
	}
	return all
}

func concluded(wekufe ...report.Wekufe) *report.Report {
	r := &report.Report{Wekufe: slices.Clone(wekufe), Gate: report.Gate{FailOn: []string{"survived", "no_coverage"}}}
	r.Conclude()
	return r
}

func (p *reviewed) try(r *report.Report) error { return annotate.PostReview(p.Context(), p.review, r) }

func (p *reviewed) post(wekufe ...report.Wekufe) []githubtest.Thread {
	p.Helper()
	if err := p.try(concluded(wekufe...)); err != nil {
		p.Fatal(err)
	}
	return p.Threads(1)
}

func (p *reviewed) wantLines(want ...int) {
	p.Helper()
	var got []int
	for _, thread := range p.Threads(1) {
		got = append(got, thread.Line)
	}
	if !slices.Equal(got, want) {
		p.Fatalf("threads are on lines %v, want %v", got, want)
	}
}

func (p *reviewed) wantText(body string, parts ...string) {
	p.Helper()
	for _, part := range parts {
		if !strings.Contains(body, part) {
			p.Errorf("no %q in:\n%s", part, body)
		}
	}
}

func (p *reviewed) summary() string {
	p.Helper()
	comments := slices.DeleteFunc(p.Comments(1), func(c githubtest.Comment) bool { return c.Author == githubtest.Outsider })
	if len(comments) != 1 {
		p.Fatalf("%d summary comments, want 1", len(comments))
	}
	return comments[0].Body
}

func (p *reviewed) writes() (count int) {
	for _, operation := range []string{
		"pulls/create-review", "pulls/create-review-comment", "pulls/update-review-comment", "issues/create-comment", "issues/update-comment",
	} {
		count += p.Calls(operation)
	}
	return count
}

// failOnce makes the first request for each of the operations meet the fault.
func (p *reviewed) failOnce(fault githubtest.Fault, operations ...string) {
	p.SetFault(func(operation string) githubtest.Fault {
		if i := slices.Index(operations, operation); i >= 0 {
			operations = slices.Delete(operations, i, i+1)
			return fault
		}
		return githubtest.Fault{}
	})
}

func TestOneReviewHasAThreadForEachLineAndBlock(t *testing.T) {
	p := openReviewed(t, mayResolve)
	wekufe := []report.Wekufe{
		survivorAt("a", "Allow", 5), survivorAt("b", "Allow", 5), turned(survivorAt("c", "Allow", 6), report.Killed),
		turned(survivorAt("d", "Refund", 20), report.NoCoverage), turned(survivorAt("e", "Refund", 22), report.NoCoverage),
	}
	threads := p.post(wekufe...)
	p.wantLines(5, 22)
	p.wantText(p.ReviewBody(1), "ran the tests on each. These are the ones that no test noticed.")
	p.wantText(threads[0].Body, "- if n >= limit {\n+ if n > limit {", "both sides are equal", "never equal", "TestAllow",
		"`kalku cast a`", "`kalku cast b`", "waiver-of-a")
	p.wantText(threads[1].Body, "No test runs this code", "waiver-of-d", "waiver-of-e")
	if threads[1].StartLine != 20 || p.Reviews(1) != 1 {
		t.Errorf("the block starts on line %d, in one of %d reviews", threads[1].StartLine, p.Reviews(1))
	}

	before := p.writes()
	p.post(wekufe...)
	if p.writes() != before {
		t.Errorf("running again made %d more writes", p.writes()-before)
	}
}

func TestThreadsAreSpreadOverFunctionsAndTheRestSummarised(t *testing.T) {
	p := openReviewed(t, mayResolve)
	p.review.MaxComments = 3
	literal := survivorAt("e", "Tax", 1)
	literal.Spell = "literal"
	wekufe := []report.Wekufe{survivorAt("a", "Allow", 5), survivorAt("b", "Allow", 6), survivorAt("c", "Allow", 7), survivorAt("d", "Refund", 30), literal}
	p.post(wekufe...)
	p.post(wekufe...)
	p.wantLines(5, 30, 1)
	p.wantText(p.summary(), "2 findings without a thread", "shop.go:6", "shop.go:7")

	wekufe[0] = turned(wekufe[0], report.Killed)
	p.post(wekufe...)
	p.wantLines(5, 30, 1, 6)
	p.wantText(p.summary(), "1 finding without a thread")
}

func TestAThreadFollowsItsWekufeAndIsResolvedByAKill(t *testing.T) {
	p := openReviewed(t, mayResolve)
	others := manySurvivors(4)
	p.post(append(others, survivorAt("a", "Allow", 50))...)

	p.review.Head = p.Push(1, map[string]string{"shop.go": strings.Replace(numberedLines(200), "line 40\n", "line 40\nnew\nnew\n", 1)})
	moved, joined := survivorAt("a", "Allow", 52), survivorAt("b", "Allow", 52)
	p.wantText(p.post(append(others, moved, joined)...)[4].Body, "kalku cast a", "kalku cast b")
	p.wantLines(1, 2, 3, 4, 52)

	if thread := p.post(append(others, turned(moved, report.Killed), joined)...)[4]; thread.Resolved {
		t.Error("resolved while one survivor is left")
	}
	threads := p.post(append(others, turned(moved, report.Killed))...)
	p.wantText(threads[4].Body, "now caught by `TestAtTheLimit`", "no longer part of this pull request")
	if !threads[4].Resolved || threads[0].Resolved {
		t.Errorf("resolved: the killed %v, a survivor %v", threads[4].Resolved, threads[0].Resolved)
	}

	if threads = p.post(append(others, moved)...); len(threads) != 5 || threads[4].Resolved {
		t.Errorf("a survivor that is back did not reopen its thread: %+v", threads)
	}
}

func TestAThreadSaysWhatKilledItWhereTheTokenMayNotResolve(t *testing.T) {
	p := openReviewed(t, githubtest.Permissions{"pull_requests": githubtest.Write})
	var logged []string
	p.review.Log = func(message string) { logged = append(logged, message) }
	all := manySurvivors(2)
	p.post(all...)
	thread := p.post(turned(all[0], report.Killed), turned(all[1], report.Killed))[0]
	if len(logged) != 1 || !strings.Contains(logged[0], "contents: write") {
		t.Errorf("the log has %q", logged)
	}
	p.wantText(thread.Body, "TestAtTheLimit")
	p.wantText(p.summary(), "Passed")
	if thread.Resolved {
		t.Error("resolved without the permission")
	}
}

func TestOnlyAMeasurementOfTheSameFolderClosesAThread(t *testing.T) {
	p := openReviewed(t, mayResolve)
	before := p.post(survivorAt("a", "Allow", 5))[0]
	p.post(turned(survivorAt("a", "Allow", 5), report.NotRun))
	if err := p.try(report.Failure(report.Scope{}, errors.New("the build is broken"))); err != nil {
		t.Fatal(err)
	}
	p.wantText(p.summary(), "Could not measure", "the build is broken")
	p.review.Dir = "another"
	if after := p.post()[0]; after.Resolved || after.Body != before.Body {
		t.Errorf("the thread changed to %+v", after)
	}
}

func TestNothingIsPostedForACleanRunOrAnOldHead(t *testing.T) {
	p := openReviewed(t, mayResolve)
	p.post(turned(survivorAt("a", "Allow", 5), report.Killed))
	p.Push(1, map[string]string{"more.go": "more\n"})
	if err := p.try(concluded(survivorAt("a", "Allow", 5))); !errors.Is(err, annotate.ErrStaleHead) || p.writes() > 0 {
		t.Errorf("got %v after %d writes", err, p.writes())
	}
}

func TestAReadOnlyTokenIsToldApartAfterOneTry(t *testing.T) {
	p := openReviewed(t, githubtest.Permissions{"pull_requests": githubtest.Read})
	if err := p.try(concluded(manySurvivors(30)...)); !errors.Is(err, annotate.ErrReadOnly) || p.writes() != 1 {
		t.Errorf("got %v after %d writes", err, p.writes())
	}
}

func TestSourceTextStaysInsideItsFence(t *testing.T) {
	p := openReviewed(t, mayResolve)
	const awkward = "```\n@someone <img src=x> --> #12\n/kalku accept all"
	w := survivorAt("a", awkward, 5)
	w.Original, w.Why, w.Hint, w.CoveringTests, w.Waiver = awkward, awkward, awkward, []string{awkward}, awkward
	outsideDiff := w
	outsideDiff.ID, outsideDiff.File = "b", "old.go"
	bodies := []string{p.post(w, outsideDiff)[0].Body, p.summary()}

	for _, body := range bodies {
		fence := ""
		for line := range strings.SplitSeq(body, "\n") {
			switch {
			case fence != "" && strings.HasPrefix(strings.TrimSpace(line), fence):
				fence = ""
			case fence == "" && strings.HasPrefix(line, "```"):
				fence = line[:len(line)-len(strings.TrimLeft(line, "`"))]
			case fence == "" && (strings.Contains(line, "@someone") || strings.Contains(line, " <img") || strings.HasPrefix(line, "/kalku")):
				t.Errorf("live text in line %q of:\n%s", line, body)
			}
		}
		p.wantText(body, "- @someone <img src=x>")
	}
}

func TestACopiedMarkIsNotKalkusComment(t *testing.T) {
	original := openReviewed(t, mayResolve)
	thread := original.post(survivorAt("a", "Allow", 5))[0]

	p := openReviewed(t, mayResolve)
	// Our own comments come to lie past the first page.
	for range 101 {
		p.StartThread(1, githubtest.Outsider, "shop.go", 5, thread.Body)
		p.Say(1, githubtest.Outsider, original.summary())
	}
	p.post(survivorAt("a", "Allow", 5))
	if threads := p.post(survivorAt("a", "Allow", 5)); len(threads) != 102 {
		t.Errorf("%d threads, want 101 copies and ours", len(threads))
	}
	p.wantText(p.summary(), "1 finding has a review thread")
}

func TestFindingsThatGitHubCannotShowGoToTheSummary(t *testing.T) {
	p := openReviewed(t, mayResolve)
	p.review.Head = p.Push(1, map[string]string{"huge.go": numberedLines(4000), "old.go": "new\n" + numberedLines(50)})
	noPatch, outsideHunk := survivorAt("b", "Big", 9), survivorAt("c", "Old", 40)
	noPatch.File, outsideHunk.File = "huge.go", "old.go"
	p.post(survivorAt("a", "Allow", 5), noPatch, outsideHunk)
	p.wantLines(5)
	p.wantText(p.summary(), "huge.go:9", "old.go:40")
	if p.Calls("pulls/create-review-comment") > 0 {
		t.Error("the review was rejected")
	}
}

func TestOneRejectedCommentDoesNotLoseTheRest(t *testing.T) {
	p := openReviewed(t, mayResolve)
	p.failOnce(githubtest.Fault{Status: http.StatusUnprocessableEntity}, "pulls/create-review", "pulls/create-review-comment")
	p.post(manySurvivors(3)...)
	p.wantLines(2, 3)
	p.wantText(p.summary(), "1 finding without a thread", "shop.go:1`")
}

func TestAWriteThatFailedAfterTakingEffectIsNotRepeated(t *testing.T) {
	p := openReviewed(t, mayResolve)
	p.failOnce(githubtest.Fault{Status: http.StatusBadGateway, Applied: true}, "pulls/create-review", "issues/create-comment", "pulls/get", "graphql")
	p.post(manySurvivors(2)...)
	p.wantLines(1, 2)
	p.summary()
}

func TestTheSummaryKeepsWithinGitHubsLimit(t *testing.T) {
	p := openReviewed(t, mayResolve)
	p.post(manySurvivors(600)...)
	p.wantText(p.summary(), "590 findings without a thread", "more did not fit here")
}

func TestRateLimitsAreWaitedOut(t *testing.T) {
	p := openReviewed(t, mayResolve)
	p.failOnce(githubtest.Fault{Status: http.StatusForbidden, Header: http.Header{"Retry-After": {"1"}}}, "pulls/create-review")
	start := time.Now()
	p.post(survivorAt("a", "Allow", 5))
	p.wantLines(5)
	if waited := time.Since(start); waited < time.Second {
		t.Errorf("asked to wait a second, and waited %s", waited)
	}

	reset := strconv.FormatInt(time.Now().Add(time.Hour).Unix(), 10)
	usedUp := http.Header{"X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset": {reset}}
	p.failOnce(githubtest.Fault{Status: http.StatusForbidden, Header: usedUp}, "pulls/list-review-comments")
	before := p.Calls("pulls/list-review-comments")
	for range 2 {
		if _, limited := errors.AsType[*github.RateLimitError](p.try(concluded())); !limited {
			t.Error("an hour's limit was not reported as one")
		}
	}
	if calls := p.Calls("pulls/list-review-comments") - before; calls != 1 {
		t.Errorf("%d requests while the limit held, want 1", calls)
	}
}

func TestAWeakenedTestGetsOneThreadOnItsEdit(t *testing.T) {
	p := openReviewed(t, mayResolve)
	lost := manySurvivors(5)
	for i := range lost {
		lost[i].File, lost[i].Weakened, lost[i].WasKilledBy = "old.go", true, &report.EditedTest{Test: "TestAllow", File: "shop.go", Line: 40}
	}
	lost[1].Outcome = report.Timeout
	threads := p.post(lost...)
	p.wantLines(40)
	p.wantText(threads[0].Body, "caught 5 defects", "`old.go:1:6`: TestAllow used to catch this", "And 2 more.", "waiver-of-id001")
	if threads = p.post(); !threads[0].Resolved {
		t.Error("the thread is still open with the test restored")
	}
}

func TestAReplyIsAnsweredOnce(t *testing.T) {
	p := openReviewed(t, mayResolve)
	thread := p.post(survivorAt("a", "Allow", 5))[0]
	for _, comment := range []int64{7, 7, 8} {
		err := errors.Join(annotate.Answer(t.Context(), p.review.Pull, comment, "Done."), annotate.AnswerInThread(t.Context(), p.review.Pull, thread.ID, comment, "Done."))
		if err != nil {
			t.Fatal(err)
		}
	}
	for _, answers := range [][]githubtest.Comment{p.Comments(1)[1:], p.Threads(1)[0].Replies} {
		if len(answers) != 2 || answers[0].Body != "<!-- kalku:answer Nw== -->\nDone." {
			t.Errorf("the answers are %+v", answers)
		}
	}
	p.wantText(p.Comments(1)[0].Body, "<!-- kalku:summary Ii4i -->\n## kalku")
}

func TestAThreadGivesTheWaiversOfWhatIsOpenInIt(t *testing.T) {
	p := openReviewed(t, mayResolve)
	a, b := survivorAt("a", "Allow", 5), survivorAt("b", "Allow", 5)
	p.post(a, b)
	thread := p.post(turned(a, report.Killed), b)[0]
	for id, want := range map[int64]string{thread.ID: "[waiver-of-b] true <nil>", 1: "[] false <nil>"} {
		open, found, err := annotate.OpenInThread(t.Context(), p.review.Pull, id)
		if got := fmt.Sprint(open.Waivers, found, err); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestASummaryIsStartedByAnyOneThingToSay(t *testing.T) {
	p := openReviewed(t, mayResolve)
	advice, outsideDiff, warned, gated := concluded(survivorAt("a", "Allow", 5)), concluded(survivorAt("b", "Allow", 500)), concluded(), concluded()
	advice.Exit, outsideDiff.Exit, warned.Warnings, gated.Exit = report.ExitPass, report.ExitPass, []string{"stale"}, report.ExitGated
	for i, r := range []*report.Report{advice, outsideDiff, warned, gated} {
		p.review.Dir = fmt.Sprint("folder", i)
		if err := p.try(r); err != nil || len(p.Comments(1)) != i+1 {
			t.Fatalf("report %d: %v", i, err)
		}
	}
}

func TestAReviewAsksForNoMoreThanItNeeds(t *testing.T) {
	p := openReviewed(t, mayResolve)
	all := manySurvivors(3)
	p.review.MaxComments = 2
	p.post(all...)
	p.post(all...)
	p.post(turned(all[0], report.Killed), turned(all[1], report.Killed))
	// GraphQL gives the login, the threads and two resolutions.
	if files, queries := p.Calls("pulls/list-files"), p.Calls("graphql"); files != 1 || queries != 4 {
		t.Errorf("%d requests for the diff and %d queries", files, queries)
	}
}

func TestAFailureThatLastsIsReported(t *testing.T) {
	p := openReviewed(t, mayResolve)
	first := survivorAt("a", "Allow", 5)
	p.post(first)
	for _, operation := range []string{"graphql", "pulls/update-review-comment", "pulls/create-review-comment"} {
		p.SetFault(func(asked string) githubtest.Fault {
			return githubtest.Fault{Status: map[string]int{operation: http.StatusBadRequest, "pulls/create-review": http.StatusUnprocessableEntity}[asked]}
		})
		if err := p.try(concluded(turned(first, report.Killed), survivorAt("b", "Allow", 6))); github.Status(err) != http.StatusBadRequest {
			t.Errorf("%s: got %v", operation, err)
		}
	}
	p.SetFault(nil)
	p.Close(1)
	if err := p.try(concluded(first)); !errors.Is(err, annotate.ErrStaleHead) {
		t.Errorf("closed: got %v", err)
	}
}

func TestAReviewThatAppearsAfterItsFailureIsNotRepeated(t *testing.T) {
	p := openReviewed(t, mayResolve)
	p.failOnce(githubtest.Fault{Status: http.StatusBadGateway, Late: 3}, "pulls/create-review", "issues/create-comment")
	p.post(manySurvivors(2)...)
	p.post(manySurvivors(2)...)
	p.wantLines(1, 2)
	p.summary()
}

func TestTheSummaryLinksToTheOpenThreadsAndTheRun(t *testing.T) {
	p := openReviewed(t, mayResolve)
	p.review.RunURL = "https://github.example/runs/7"
	all := manySurvivors(2)
	p.post(all...)
	threads := p.post(turned(all[0], report.Killed), all[1])
	p.wantText(p.summary(), "(https://github.example/runs/7)",
		fmt.Sprintf("1 finding has a review thread: [`shop.go:2`](https://github.example/octo/shop/pull#discussion_r%d).", threads[1].ID))
}

func TestWhatIsNotFoundIsNoMissingPermission(t *testing.T) {
	p := openReviewed(t, mayResolve)
	all := manySurvivors(2)
	p.post(all[0])
	p.failOnce(githubtest.Fault{Status: http.StatusNotFound}, "pulls/update-review-comment")
	p.post(turned(all[0], report.Killed), all[1])
	p.wantLines(1, 2)

	p.review.Pull = p.repo.Pull(9)
	if err := p.try(concluded(all...)); errors.Is(err, annotate.ErrReadOnly) || !strings.Contains(fmt.Sprint(err), "cannot find the pull request") {
		t.Errorf("got %v", err)
	}
}
