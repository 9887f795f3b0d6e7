package githubtest

import (
	"fmt"
	"net/http"
	"strings"
	"time"
)

// pulls is the repository's pull requests, with their comments and threads.
type pulls struct {
	url    string
	git    *gitRepo
	clock  *clock
	events *events
	all    []*pull
}

type pull struct {
	number       int
	branch, head string
	base         string
	fork, closed bool
	reviews      int
	reviewBody   string
	threads      []*Thread
	comments     []*Comment
	updated      time.Time
	// lagging is what the next reads of the pull request get in place of its present state.
	lagging []object
}

func (ps *pulls) open(files map[string]string, fork bool) int {
	p := &pull{number: len(ps.all) + 1, fork: fork, base: ps.git.run("", "rev-parse", "main")}
	p.branch, p.head = fmt.Sprintf("topic/%d", p.number), p.base
	ps.all = append(ps.all, p)
	ps.moveHead(p, files)
	ps.emit("opened", p)
	return p.number
}

func (ps *pulls) push(p *pull, files map[string]string) {
	before := p.head
	ps.moveHead(p, files)
	for _, thread := range p.threads {
		thread.follow(ps.git.hunks(thread.Path, "--unified=0", before, p.head))
	}
	ps.emit("synchronize", p)
}

func (ps *pulls) moveHead(p *pull, files map[string]string) {
	p.head, p.updated = ps.git.commit(p.branch, p.head, files), ps.clock.nextTime()
	ps.git.run("", "update-ref", fmt.Sprintf("refs/pull/%d/head", p.number), p.head)
}

// withPull finds the pull request that the path names.
func (ps *pulls) withPull(handle func(*call, *pull) (int, any)) func(*call) (int, any) {
	return func(c *call) (int, any) {
		number := int(max(c.number("pull_number"), c.number("issue_number")))
		if number < 1 || number > len(ps.all) {
			return notFound()
		}
		return handle(c, ps.all[number-1])
	}
}

func (ps *pulls) describe(p *pull) object {
	state, from := "open", describeRepository(ps.url)
	if p.closed {
		state = "closed"
	}
	if p.fork {
		from = object{"id": forkID, "name": Repo, "full_name": Outsider + "/" + Repo, "owner": object{"login": Outsider}, "fork": true}
	}
	return object{
		"number": p.number, "state": state, "updated_at": p.updated,
		"head": object{"sha": p.head, "ref": p.branch, "repo": from},
		"base": object{"sha": p.base, "ref": "main", "repo": describeRepository(ps.url)},
	}
}

func (ps *pulls) getPull(_ *call, p *pull) (int, any) {
	if len(p.lagging) > 0 {
		old := p.lagging[0]
		p.lagging = p.lagging[1:]
		return http.StatusOK, old
	}
	return http.StatusOK, ps.describe(p)
}

// maxPatchBytes stands for GitHub's unpublished limit, past which it lists a file without its patch.
const maxPatchBytes = 20_000

func (ps *pulls) listFiles(c *call, p *pull) (int, any) {
	names := strings.FieldsFunc(ps.git.run("", "diff", "--name-only", "-z", "main..."+p.head), func(r rune) bool { return r == 0 })
	files := []object{}
	for _, name := range page(c, names) {
		file := object{"filename": name, "status": "modified"}
		if patch := ps.git.patch(name, "main..."+p.head); len(patch) <= maxPatchBytes {
			file["patch"] = patch
		}
		files = append(files, file)
	}
	return http.StatusOK, files
}

func (ps *pulls) emit(action string, p *pull) {
	ps.events.emit("pull_request", action, object{"number": p.number, "pull_request": ps.describe(p)})
}

func (ps *pulls) putContent(c *call) (int, any) {
	var change struct {
		Content     []byte
		SHA, Branch string
	}
	c.decode(&change)
	path := c.PathValue("path")
	for _, p := range ps.all {
		if p.branch != change.Branch || p.fork {
			continue
		}
		if ps.git.blobID(p.head, path) != change.SHA {
			return refuse(http.StatusConflict, path+" does not match "+change.SHA)
		}
		ps.push(p, map[string]string{path: string(change.Content)})
		return http.StatusOK, object{"commit": object{"sha": p.head}}
	}
	return refuse(http.StatusNotFound, "Branch "+change.Branch+" not found")
}

func describeRepository(serverURL string) object {
	return object{
		"id": repoID, "name": Repo, "full_name": Owner + "/" + Repo, "owner": object{"login": Owner},
		"default_branch": "main", "clone_url": serverURL + "/" + Owner + "/" + Repo + ".git", "fork": false,
	}
}
