package githubtest

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/sourcegraph/go-diff/diff"
)

type pull struct {
	number       int
	branch, head string
	base         string
	fork, closed bool
	reviews      int
	reviewBody   string
	threads      []*Thread
	comments     []*Comment
}

// OpenPull opens a pull request that writes the files, and returns its number.
func (s *Server) OpenPull(files map[string]string) int { return s.open(files, false) }

// OpenFork is OpenPull from an outsider's fork.
func (s *Server) OpenFork(files map[string]string) int { return s.open(files, true) }

func (s *Server) open(files map[string]string, fork bool) int {
	defer s.lock()()
	p := &pull{number: len(s.pulls) + 1, fork: fork, base: s.git("", "rev-parse", "main")}
	p.branch, p.head = fmt.Sprintf("topic/%d", p.number), p.base
	s.pulls = append(s.pulls, p)
	s.moveHead(p, files)
	s.emitPull("opened", p)
	return p.number
}

// Push commits files to a pull request's branch and returns the new head.
func (s *Server) Push(number int, files map[string]string) string {
	defer s.lock()()
	s.push(s.pulls[number-1], files)
	return s.pulls[number-1].head
}

// Close closes a pull request.
func (s *Server) Close(number int) {
	defer s.lock()()
	s.pulls[number-1].closed = true
	s.emitPull("closed", s.pulls[number-1])
}

// Head is a pull request's newest commit.
func (s *Server) Head(number int) string {
	defer s.lock()()
	return s.pulls[number-1].head
}

func (s *Server) push(p *pull, files map[string]string) {
	before := p.head
	s.moveHead(p, files)
	for _, thread := range p.threads {
		thread.follow(s.hunks(thread.Path, "--unified=0", before, p.head))
	}
	s.emitPull("synchronize", p)
}

func (s *Server) moveHead(p *pull, files map[string]string) {
	p.head = s.commit(p.branch, p.head, files)
	s.git("", "update-ref", fmt.Sprintf("refs/pull/%d/head", p.number), p.head)
}

// patch is a file's diff as the API gives it: hunks with no file header.
func (s *Server) patch(path string, diffArgs ...string) string {
	text := s.git("", append(append([]string{"diff"}, diffArgs...), "--", path)...)
	if start := strings.Index(text, "\n@@"); start >= 0 {
		return text[start+1:]
	}
	return ""
}

func (s *Server) hunks(path string, diffArgs ...string) []*diff.Hunk {
	hunks, err := diff.ParseHunks([]byte(s.patch(path, diffArgs...)))
	if err != nil {
		s.t.Error(err)
	}
	return hunks
}

func withPull(handle func(*Server, *call, *pull) (int, any)) func(*Server, *call) (int, any) {
	return func(s *Server, c *call) (int, any) {
		number := int(max(c.number("pull_number"), c.number("issue_number")))
		if number < 1 || number > len(s.pulls) {
			return notFound()
		}
		return handle(s, c, s.pulls[number-1])
	}
}

func (s *Server) repository() object {
	return object{
		"id": repoID, "name": Repo, "full_name": Owner + "/" + Repo, "owner": object{"login": Owner},
		"default_branch": "main", "clone_url": s.URL + "/" + Owner + "/" + Repo + ".git", "fork": false,
	}
}

func (s *Server) describePull(p *pull) object {
	state, from := "open", s.repository()
	if p.closed {
		state = "closed"
	}
	if p.fork {
		from = object{"id": forkID, "name": Repo, "full_name": Outsider + "/" + Repo, "owner": object{"login": Outsider}, "fork": true}
	}
	return object{
		"number": p.number, "state": state,
		"head": object{"sha": p.head, "ref": p.branch, "repo": from},
		"base": object{"sha": p.base, "ref": "main", "repo": s.repository()},
	}
}

func (s *Server) getPull(_ *call, p *pull) (int, any) { return http.StatusOK, s.describePull(p) }

// longestPatch stands for GitHub's unpublished limit, past which it lists a file without its patch.
const longestPatch = 20_000

func (s *Server) listFiles(c *call, p *pull) (int, any) {
	names := strings.FieldsFunc(s.git("", "diff", "--name-only", "-z", "main..."+p.head), func(r rune) bool { return r == 0 })
	files := []object{}
	for _, name := range page(c, names) {
		file := object{"filename": name, "status": "modified"}
		if patch := s.patch(name, "main..."+p.head); len(patch) <= longestPatch {
			file["patch"] = patch
		}
		files = append(files, file)
	}
	return http.StatusOK, files
}
