package githubtest

// This file holds what people, workflows and GitHub itself do to the repository.

import (
	"fmt"
	"net/http"
	"slices"
	"time"
)

// Token returns a workflow's GITHUB_TOKEN.
func (s *Server) Token(permissions Permissions) string {
	defer s.lock()()
	return s.auth.issue("github-actions[bot]", permissions)
}

// Install sets what the App's installation permits, for its tokens old and new.
func (s *Server) Install(permissions Permissions) {
	defer s.lock()()
	s.auth.installed = permissions
	for _, token := range s.auth.tokens {
		if token.login == AppLogin {
			token.permissions = permissions
		}
	}
}

// ExpireTokens ends every token before its time.
func (s *Server) ExpireTokens() {
	defer s.lock()()
	for _, token := range s.auth.tokens {
		token.expires = time.Time{}
	}
}

// PushMain commits files to the default branch.
func (s *Server) PushMain(files map[string]string) string {
	defer s.lock()()
	return s.git.commit("main", s.git.run("", "rev-parse", "main"), files)
}

// Checkout does what a bare actions/checkout does for a pull request: one commit, the merge.
// With folders it does what its input sparse-checkout does, and fetches no file outside them.
func (s *Server) Checkout(number int, folders ...string) (dir, mergeCommit string) {
	defer s.lock()()
	ref := fmt.Sprintf("refs/pull/%d/merge", number)
	mergeCommit, dir = s.git.merge(ref, s.pulls.all[number-1].head), s.t.TempDir()
	fetch := []string{"fetch", "--quiet", "--depth=1", "origin", "+" + ref + ":refs/remotes/pull/merge"}
	steps := [][]string{{"init", "--quiet"}, {"remote", "add", "origin", "file://" + s.git.dir}, fetch}
	if len(folders) > 0 {
		steps = append(steps[:2], append(fetch, "--filter=blob:none"), append([]string{"sparse-checkout", "set"}, folders...))
	}
	for _, args := range append(steps,
		[]string{"checkout", "--quiet", "--detach", mergeCommit},
		[]string{"remote", "set-url", "origin", s.URL + "/" + Owner + "/" + Repo},
	) {
		if _, err := runGit(dir, "", args...); err != nil {
			s.t.Fatal(err)
		}
	}
	return dir, mergeCommit
}

// OpenPull opens a pull request that writes the files, and returns its number.
func (s *Server) OpenPull(files map[string]string) int {
	defer s.lock()()
	return s.pulls.open(files, false)
}

// OpenFork is OpenPull from an outsider's fork.
func (s *Server) OpenFork(files map[string]string) int {
	defer s.lock()()
	return s.pulls.open(files, true)
}

// Push commits files to a pull request's branch and returns the new head.
func (s *Server) Push(number int, files map[string]string) string {
	defer s.lock()()
	s.pulls.push(s.pulls.all[number-1], files)
	return s.pulls.all[number-1].head
}

// Lag has the API give a pull request as it is now for so many more reads, whatever happens to it meanwhile.
func (s *Server) Lag(number, reads int) {
	defer s.lock()()
	p := s.pulls.all[number-1]
	p.lagging = slices.Repeat([]object{s.pulls.describe(p)}, reads)
}

// Close closes a pull request.
func (s *Server) Close(number int) {
	defer s.lock()()
	s.pulls.all[number-1].closed, s.pulls.all[number-1].updated = true, s.clock.nextTime()
	s.pulls.emit("closed", s.pulls.all[number-1])
}

// Say comments on a pull request as a person.
func (s *Server) Say(number int, author, body string) {
	defer s.lock()()
	p, comment := s.pulls.all[number-1], &Comment{s.clock.nextID(), author, body}
	p.comments = append(p.comments, comment)
	described := comment.describe()
	described["created_at"] = s.clock.now()
	s.events.emit("issue_comment", "created", object{
		"issue":   object{"number": number, "pull_request": object{"url": s.APIURL}},
		"comment": described,
	})
}

// StartThread leaves a review comment as a person.
func (s *Server) StartThread(number int, author, path string, line int, body string) {
	defer s.lock()()
	p := s.pulls.all[number-1]
	p.threads = append(p.threads, &Thread{Comment: Comment{s.clock.nextID(), author, body}, Path: path, Line: line})
}

// Reply answers in a thread as a person.
func (s *Server) Reply(number int, threadID int64, author, body string) {
	defer s.lock()()
	p := s.pulls.all[number-1]
	thread, reply := p.thread(threadID), Comment{s.clock.nextID(), author, body}
	thread.Replies = append(thread.Replies, reply)
	s.events.emit("pull_request_review_comment", "created", object{"pull_request": s.pulls.describe(p), "comment": thread.describe(reply)})
}

// Enqueue puts a pull request in the merge queue, and returns the commit to be checked.
func (s *Server) Enqueue(number int) string {
	defer s.lock()()
	base := s.git.run("", "rev-parse", "main")
	ref := fmt.Sprintf("refs/heads/gh-readonly-queue/main/pr-%d-%s", number, base)
	head := s.git.merge(ref, s.pulls.all[number-1].head)
	s.events.emit("merge_group", "checks_requested", object{
		"merge_group": object{"head_sha": head, "head_ref": ref, "base_sha": base, "base_ref": "refs/heads/main"},
	})
	return head
}

// Rerun asks for a check run again: by its own button if one is named, else by GitHub's link.
func (s *Server) Rerun(check Check, button string) {
	defer s.lock()()
	if button == "" {
		s.events.emit("check_run", "rerequested", object{"check_run": check.describe()})
		return
	}
	s.events.emit("check_run", "requested_action", object{"check_run": check.describe(), "requested_action": object{"identifier": button}})
}

// RerunAll asks for all of a commit's checks again. As for a fork, the event names no pull request.
func (s *Server) RerunAll(head string) {
	defer s.lock()()
	s.events.emit("check_suite", "rerequested", object{
		"check_suite": object{"head_sha": head, "head_branch": nil, "pull_requests": []object{}, "app": object{"id": AppID}},
	})
}

// Deliver sends a delivery once, logs the attempt, and returns its status: 0 if nobody answered.
func (s *Server) Deliver(url string, d Delivery) (status int) {
	if response, err := http.DefaultClient.Do(d.Request(url, WebhookSecret)); err == nil {
		status = response.StatusCode
		_ = response.Body.Close()
	}
	defer s.lock()()
	s.events.attempts = append(s.events.attempts, attempt{d, status, s.clock.now()})
	return status
}

// Miss logs a delivery as one that found nobody listening.
func (s *Server) Miss(d Delivery) {
	defer s.lock()()
	s.events.attempts = append(s.events.attempts, attempt{d, 0, s.clock.now()})
}
