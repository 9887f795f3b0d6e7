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
	"testing"

	"github.com/sourcegraph/go-diff/diff"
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

// gitRepo is the bare repository behind the server.
type gitRepo struct {
	t   testing.TB
	dir string
}

func newGitRepo(t testing.TB, files map[string]string) *gitRepo {
	g := &gitRepo{t, t.TempDir()}
	g.run("", "init", "--quiet", "--bare", "--initial-branch=main")
	g.run("", "config", "uploadpack.allowAnySHA1InWant", "true")
	g.run("", "config", "uploadpack.allowFilter", "true")
	g.commit("main", "", files)
	return g
}

func (g *gitRepo) file(commit, path string) string {
	content, _ := runGit(g.dir, "", "cat-file", "blob", commit+":"+path)
	return content
}

func (g *gitRepo) run(input string, args ...string) string {
	out, err := runGit(g.dir, input, args...)
	if err != nil {
		g.t.Error(err)
	}
	return strings.TrimSuffix(out, "\n")
}

// commit writes files on top of parent, which may be empty, and moves the branch there.
func (g *gitRepo) commit(branch, parent string, files map[string]string) string {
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
	return g.run(script.String(), "fast-import", "--quiet")
}

// merge makes the commit that GitHub tests: the head merged into main.
func (g *gitRepo) merge(ref, head string) string {
	tree := g.run("", "merge-tree", "--write-tree", "main", head)
	commit := g.run("", "commit-tree", "-m", "Merge "+head, "-p", "main", "-p", head, tree)
	g.run("", "update-ref", ref, commit)
	return commit
}

func (g *gitRepo) compare(c *call) (int, any) {
	base, head, _ := strings.Cut(c.PathValue("basehead"), "...")
	mergeBase, err := runGit(g.dir, "", "merge-base", base, head)
	if err != nil {
		return notFound()
	}
	return http.StatusOK, object{"merge_base_commit": object{"sha": strings.TrimSpace(mergeBase)}}
}

func (g *gitRepo) blobID(ref, path string) string {
	id, _ := runGit(g.dir, "", "rev-parse", "--verify", ref+":"+path)
	return strings.TrimSpace(id)
}

func (g *gitRepo) getContent(c *call) (int, any) {
	ref, path := c.URL.Query().Get("ref"), c.PathValue("path")
	id := g.blobID(ref, path)
	if id == "" {
		return notFound()
	}
	content := base64.StdEncoding.EncodeToString([]byte(g.file(ref, path)))
	return http.StatusOK, object{"type": "file", "path": path, "sha": id, "encoding": "base64", "content": content}
}

// patch is a file's diff as the API gives it: hunks with no file header.
func (g *gitRepo) patch(path string, diffArgs ...string) string {
	text := g.run("", append(append([]string{"diff"}, diffArgs...), "--", path)...)
	if start := strings.Index(text, "\n@@"); start >= 0 {
		return text[start+1:]
	}
	return ""
}

func (g *gitRepo) hunks(path string, diffArgs ...string) []*diff.Hunk {
	hunks, err := diff.ParseHunks([]byte(g.patch(path, diffArgs...)))
	if err != nil {
		g.t.Error(err)
	}
	return hunks
}

func (g *gitRepo) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// CGI takes no chunked body.
	body, _ := io.ReadAll(r.Body)
	r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
	r.URL.Path = strings.TrimPrefix(strings.TrimPrefix(r.URL.Path, "/"+Owner+"/"+Repo), ".git")
	git, _ := exec.LookPath("git")
	backend := cgi.Handler{
		Path: git, Args: []string{"http-backend"}, Stderr: io.Discard,
		Env: append([]string{"GIT_PROJECT_ROOT=" + g.dir, "GIT_HTTP_EXPORT_ALL=1"}, gitEnv...),
	}
	backend.ServeHTTP(w, r)
}
