//go:build linux

package bot_test

import (
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/kalku/action/internal/githubtest"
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
