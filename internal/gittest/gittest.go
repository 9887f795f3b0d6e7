// Package gittest makes real git repositories for tests.
package gittest

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Files is contents by path.
type Files map[string]string

// Repo is a repository whose path has a space and an accent.
type Repo struct {
	Root string
	t    testing.TB
}

// New makes a repository on the branch main. Options go to git init.
func New(t testing.TB, options ...string) *Repo {
	t.Helper()
	parent, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	r := &Repo{filepath.Join(parent, "my café"), t}
	if err := os.Mkdir(r.Root, 0o755); err != nil {
		t.Fatal(err)
	}
	r.Git(append([]string{"init", "--quiet", "--initial-branch=main"}, options...)...)
	return r
}

// Git runs git, untouched by the test's environment, and returns its output less the last line ending.
func (r *Repo) Git(args ...string) string {
	r.t.Helper()
	cmd := exec.CommandContext(r.t.Context(), "git", args...)
	cmd.Dir = r.Root
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com",
	}
	var complaint strings.Builder
	cmd.Stderr = &complaint
	out, err := cmd.Output()
	if err != nil {
		r.t.Fatalf("git %s: %v\n%s", strings.Join(args, " "), err, &complaint)
	}
	return strings.TrimSuffix(string(out), "\n")
}

// Write puts files in the working tree.
func (r *Repo) Write(files Files) {
	r.t.Helper()
	for name, content := range files {
		path := filepath.Join(r.Root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			r.t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			r.t.Fatal(err)
		}
	}
}

// Commit writes files, commits the whole working tree and returns the commit.
func (r *Repo) Commit(files Files) string {
	r.t.Helper()
	r.Write(files)
	r.Git("add", "--all")
	r.Git("commit", "--quiet", "--allow-empty", "--message=change")
	return r.Git("rev-parse", "HEAD")
}

// Merge makes the test merge commit of a pull request from branch into main, as GitHub does, and returns it.
func (r *Repo) Merge(branch string) string {
	r.t.Helper()
	r.Git("switch", "--quiet", "--detach", "main")
	r.Git("merge", "--quiet", "--no-ff", "--message=merge", branch)
	r.Git("update-ref", "refs/pull/1/merge", "HEAD")
	return r.Git("rev-parse", "HEAD")
}

// Checkout fetches one commit at depth 1 into a new repository, as actions/checkout does. Options go to git fetch.
func (r *Repo) Checkout(commit string, options ...string) *Repo {
	r.t.Helper()
	r.Git("config", "uploadpack.allowFilter", "true")
	clone := New(r.t)
	clone.Git("remote", "add", "origin", "file://"+r.Root)
	clone.Git(append(append([]string{"fetch", "--quiet", "--depth=1"}, options...), "origin", commit)...)
	clone.Git("switch", "--quiet", "--detach", commit)
	return clone
}

// Serve offers the repository on loopback, under any owner and name, to those who send the token.
// It returns the server's address.
func (r *Repo) Serve(token string) string {
	r.t.Helper()
	backend := &cgi.Handler{
		Path: filepath.Join(r.Git("--exec-path"), "git-http-backend"),
		Env:  []string{"GIT_PROJECT_ROOT=" + r.Root, "GIT_HTTP_EXPORT_ALL=1"},
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		parts := strings.SplitN(request.URL.Path, "/", 4)
		if _, password, _ := request.BasicAuth(); password != token || len(parts) < 4 {
			http.Error(w, "not for you", http.StatusForbidden)
			return
		}
		request.URL.Path = "/.git/" + parts[3]
		backend.ServeHTTP(w, request)
	}))
	r.t.Cleanup(server.Close)
	return server.URL
}

// Snapshot describes every file, those in .git too, by content and time of writing.
func (r *Repo) Snapshot() string {
	r.t.Helper()
	var lines strings.Builder
	err := filepath.Walk(r.Root, func(path string, info fs.FileInfo, err error) error {
		if err != nil || !info.Mode().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		fmt.Fprintf(&lines, "%s %x %d\n", path, sha256.Sum256(content), info.ModTime().UnixNano())
		return err
	})
	if err != nil {
		r.t.Fatal(err)
	}
	return lines.String()
}
