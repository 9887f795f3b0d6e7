package githubtest

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"strings"
)

// commitDate is fixed so that the same steps give the same commits, which stored jobs name.
const commitDate = "1700000000 +0000"

var gitEnv = []string{
	"GIT_AUTHOR_DATE=" + commitDate, "GIT_COMMITTER_DATE=" + commitDate,
	"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1",
	"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com",
	"GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com",
}

func runGit(dir, input string, args ...string) (string, error) {
	cmd := exec.Command("git", args...)
	var stderr strings.Builder
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stderr = dir, append(os.Environ(), gitEnv...), strings.NewReader(input), &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", strings.Join(args, " "), err, &stderr)
	}
	return string(out), nil
}

func (s *Server) git(input string, args ...string) string {
	out, err := runGit(s.gitDir, input, args...)
	if err != nil {
		s.t.Error(err)
	}
	return strings.TrimSuffix(out, "\n")
}

// commit writes files on top of parent, which may be empty, and moves the branch there.
func (s *Server) commit(branch, parent string, files map[string]string) string {
	var script strings.Builder
	fmt.Fprintf(&script, "commit refs/heads/%s\nmark :1\ncommitter test <test@example.com> %s\n", branch, commitDate)
	fmt.Fprintf(&script, "data <<END\nChange %s\nEND\n", branch)
	if parent != "" {
		fmt.Fprintf(&script, "from %s\n", parent)
	}
	for path, content := range files {
		fmt.Fprintf(&script, "M 100644 inline %s\ndata %d\n%s\n", path, len(content), content)
	}
	script.WriteString("\nget-mark :1\n")
	return s.git(script.String(), "fast-import", "--quiet")
}

// merge makes the commit that GitHub tests: the head merged into main.
func (s *Server) merge(ref, head string) string {
	tree := s.git("", "merge-tree", "--write-tree", "main", head)
	commit := s.git("", "commit-tree", "-m", "Merge "+head, "-p", "main", "-p", head, tree)
	s.git("", "update-ref", ref, commit)
	return commit
}

// PushMain commits files to the default branch.
func (s *Server) PushMain(files map[string]string) string {
	defer s.lock()()
	return s.commit("main", s.git("", "rev-parse", "main"), files)
}

// File returns a file as it is at a commit, or "" if it is not there.
func (s *Server) File(commit, path string) string {
	content, _ := runGit(s.gitDir, "", "cat-file", "blob", commit+":"+path)
	return content
}

// Checkout does what a bare actions/checkout does for a pull request: one commit, the merge.
func (s *Server) Checkout(number int) (dir, mergeCommit string) {
	defer s.lock()()
	ref := fmt.Sprintf("refs/pull/%d/merge", number)
	mergeCommit, dir = s.merge(ref, s.pulls[number-1].head), s.t.TempDir()
	for _, args := range [][]string{
		{"init", "--quiet"},
		{"remote", "add", "origin", s.URL + "/" + Owner + "/" + Repo},
		{"fetch", "--quiet", "--depth=1", "file://" + s.gitDir, ref},
		{"checkout", "--quiet", "--detach", mergeCommit},
	} {
		if _, err := runGit(dir, "", args...); err != nil {
			s.t.Fatal(err)
		}
	}
	return dir, mergeCommit
}

// serveGit serves fetches of the repository, which is private.
func (s *Server) serveGit(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	s.calls["git"]++
	status, message := s.authorize(readContents, &call{Request: r})
	s.mu.Unlock()
	if status != 0 {
		w.Header().Set("WWW-Authenticate", `Basic realm="GitHub"`)
		http.Error(w, message, status)
		return
	}
	// CGI takes no chunked body.
	body, _ := io.ReadAll(r.Body)
	r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
	r.URL.Path = strings.TrimPrefix(strings.TrimPrefix(r.URL.Path, "/"+Owner+"/"+Repo), ".git")
	git, _ := exec.LookPath("git")
	backend := cgi.Handler{
		Path: git, Args: []string{"http-backend"}, Stderr: io.Discard,
		Env: append([]string{"GIT_PROJECT_ROOT=" + s.gitDir, "GIT_HTTP_EXPORT_ALL=1"}, gitEnv...),
	}
	backend.ServeHTTP(w, r)
}

func (s *Server) compare(c *call) (int, any) {
	base, head, _ := strings.Cut(c.PathValue("basehead"), "...")
	mergeBase, err := runGit(s.gitDir, "", "merge-base", base, head)
	if err != nil {
		return notFound()
	}
	return http.StatusOK, object{"merge_base_commit": object{"sha": strings.TrimSpace(mergeBase)}}
}

func (s *Server) blobID(ref, path string) string {
	id, _ := runGit(s.gitDir, "", "rev-parse", "--verify", ref+":"+path)
	return strings.TrimSpace(id)
}

func (s *Server) getContent(c *call) (int, any) {
	ref, path := c.URL.Query().Get("ref"), c.PathValue("path")
	id := s.blobID(ref, path)
	if id == "" {
		return notFound()
	}
	content := base64.StdEncoding.EncodeToString([]byte(s.File(ref, path)))
	return http.StatusOK, object{"type": "file", "path": path, "sha": id, "encoding": "base64", "content": content}
}

func (s *Server) putContent(c *call) (int, any) {
	var change struct {
		Content     []byte
		SHA, Branch string
	}
	c.decode(&change)
	path := c.PathValue("path")
	for _, p := range s.pulls {
		if p.branch != change.Branch || p.fork {
			continue
		}
		if s.blobID(p.head, path) != change.SHA {
			return refuse(http.StatusConflict, path+" does not match "+change.SHA)
		}
		s.push(p, map[string]string{path: string(change.Content)})
		return http.StatusOK, object{"commit": object{"sha": p.head}}
	}
	return refuse(http.StatusNotFound, "Branch "+change.Branch+" not found")
}
