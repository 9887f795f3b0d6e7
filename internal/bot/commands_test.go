//go:build linux

package bot_test

import (
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/kalku/action/internal/annotate"
	"github.com/kalku/action/internal/github"
	"github.com/kalku/action/internal/githubtest"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/waiver"
)

func (p *process) say(author, text string) {
	// GitHub dates comments to the second.
	p.Advance(2 * time.Second)
	p.Say(1, author, text)
	p.deliverUntilIdle()
}

func (p *process) lastComment() string {
	comments := p.Comments(1)
	return comments[len(comments)-1].Body
}

// reply answers in pull request 1's thread, and returns the last word there.
func (p *process) reply(author, text string) string {
	p.Reply(1, p.Threads(1)[0].ID, author, text)
	p.deliverUntilIdle()
	replies := p.Threads(1)[0].Replies
	return replies[len(replies)-1].Body
}

func TestAForkRunsOnlyTheHeadThatAMaintainerAllowed(t *testing.T) {
	w := newWorld(t)
	p := w.startBot()
	first := w.Head(w.OpenFork(weaklyTested))
	p.deliverUntilIdle()
	p.say(githubtest.Outsider, "/kalku run")
	wantText(t, p.lastComment(), "needs write access")
	p.say(githubtest.Maintainer, "I would say /kalku run if I had read it")
	p.say(githubtest.Maintainer, "/kalku run 0123456789ab")
	wantText(t, p.lastComment(), first[:12])
	w.Rerun(w.wantChecks(first, "action_required"), "")
	p.deliverUntilIdle()
	if w.Calls("git") > 0 {
		t.Fatal("a fork was fetched unasked")
	}

	p.say(githubtest.Maintainer, "/kalku run")
	w.wantChecks(first, "action_required", "action_required", "failure")
	wantText(t, p.reply(githubtest.Maintainer, "/kalku accept a known gap"), "cannot commit", waiver.AcceptedFile, `gate.py  allow  compare  ">="`, "# a known gap")

	// A push that slips in between the comment and its delivery.
	w.Say(1, githubtest.Maintainer, "/kalku run")
	second := w.Push(1, onlyProse)
	p.deliverUntilIdle()
	w.wantChecks(second, "action_required")
	wantText(t, p.lastComment(), second[:12])
}

func TestAReplyCommitsAWaiver(t *testing.T) {
	w := newWorld(t)
	p := w.startBot()
	const earlier = "# Reviewed gaps\r\n# Keep this short"
	change := maps.Clone(weaklyTested)
	change[waiver.EquivalentFile] = earlier
	first := w.Head(w.OpenPull(change))
	p.deliverUntilIdle()

	wantText(t, p.reply(githubtest.Outsider, "/kalku accept why not"), "needs write access")
	wantText(t, p.reply(githubtest.Maintainer, "/kalku equivalent"), "<reason>")
	w.Install(githubtest.Permissions{"checks": githubtest.Write, "pull_requests": githubtest.Write, "contents": githubtest.Read})
	wantText(t, p.reply(githubtest.Maintainer, "/kalku equivalent same"), "cannot commit", `gate.py  allow  compare  ">="`)
	if w.Head(1) != first {
		t.Fatal("something was committed")
	}

	w.Install(githubtest.Permissions{"checks": githubtest.Write, "pull_requests": githubtest.Write, "contents": githubtest.Write})
	lost := false
	w.SetFault(func(operation string) githubtest.Fault {
		if operation == "repos/create-or-update-file-contents" && !lost {
			lost = true
			return githubtest.Fault{Status: 502, Applied: true}
		}
		return githubtest.Fault{}
	})
	wantText(t, p.reply(githubtest.Maintainer, "/kalku equivalent the limit\r\nis never met"), "Added to")
	committed, kept := strings.CutPrefix(w.File(w.Head(1), waiver.EquivalentFile), earlier+"\r\n")
	if !kept || !strings.HasSuffix(committed, "  # the limit is never met\r\n") || strings.Count(committed, "\n") != 1 {
		t.Errorf("committed %q", committed)
	}
	wantText(t, w.wantChecks(w.Head(1), "success").Summary, "Waivers that this pull request adds")
	if !w.Threads(1)[0].Resolved {
		t.Error("the thread is still open")
	}
}

// offer posts a thread as the App, with a survivor for each test.
func (w *world) offer(tests ...report.OfferedTest) {
	app, err := github.NewApp(github.Access{APIURL: w.APIURL, Pace: time.Millisecond},
		github.Credentials{ID: githubtest.AppID, Key: string(githubtest.AppKey()), WebhookSecret: githubtest.WebhookSecret})
	must(w.t, err)
	client, err := app.Installation(githubtest.InstallationID)
	must(w.t, err)
	r, at := &report.Report{}, report.Position{Line: 1, Col: 1}
	for _, test := range tests {
		r.Wekufe = append(r.Wekufe, report.Wekufe{
			ID: test.File, File: "README.md", Span: report.Span{Start: at, End: at}, Outcome: report.Survived, Waiver: test.File, OfferedTest: &test,
		})
	}
	r.Conclude()
	review := annotate.Review{Pull: client.Repo(githubtest.Owner, githubtest.Repo).Pull(1), Head: w.Head(1), MaxComments: 1, Commands: true}
	must(w.t, annotate.PostReview(w.t.Context(), review, r))
}

func TestAReplyCommitsAnOfferedTestOnlyAsANewTestFile(t *testing.T) {
	w := newWorldOf(t, files{"pyproject.toml": "", "test_taken.py": ""})
	p := w.startBot()
	first := w.Head(w.OpenPull(onlyProse))
	w.Deliveries()
	var tests []report.OfferedTest
	for _, file := range []string{"tests/test_limit.py", "test_taken.py", "gate.py", ".github/test.py", "tests/../test.py"} {
		tests = append(tests, report.OfferedTest{File: file, Text: "# é --> @someone\n"})
	}
	w.offer(tests...)
	wantText(t, w.Threads(1)[0].Body, "`/kalku add-test`")

	wantText(t, p.reply(githubtest.Outsider, "/kalku add-test"), "needs write access")
	w.Install(githubtest.Permissions{"checks": githubtest.Write, "pull_requests": githubtest.Write, "contents": githubtest.Read})
	wantText(t, p.reply(githubtest.Maintainer, "/kalku add-test"), "cannot commit", "as `tests/test_limit.py`")
	if w.Head(1) != first {
		t.Fatal("something was committed")
	}
	w.Install(githubtest.Permissions{"checks": githubtest.Write, "pull_requests": githubtest.Write, "contents": githubtest.Write})
	wantText(t, p.reply(githubtest.Maintainer, "/kalku add-test"), "Added `tests/test_limit.py`", "`test_taken.py` exists already")
	if w.File(w.Head(1), "tests/test_limit.py") != tests[0].Text || w.File(w.Head(1)+"^", "tests/test_limit.py") != "" || w.Calls("repos/create-or-update-file-contents") != 2 {
		t.Error("the branch did not get exactly the one test")
	}
}
