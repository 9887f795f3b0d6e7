package githubtest_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/kalku/action/internal/githubtest"
)

// Tests that lean on the simulation prove nothing unless it can refuse.
func TestRefusesAsGitHubDoes(t *testing.T) {
	hub := githubtest.New(t, map[string]string{"README": "old\n"})
	head := hub.Head(hub.OpenPull(map[string]string{"a.go": "one\ntwo\n"}))
	writer := githubtest.Permissions{"checks": githubtest.Write, "pull_requests": githubtest.Write}
	expired := hub.Token(writer)
	hub.Advance(2 * time.Hour)
	token, readOnly := hub.Token(writer), hub.Token(githubtest.Permissions{"pull_requests": githubtest.Read})

	review := func(line int) string {
		return fmt.Sprintf(`{"event":"COMMENT","body":"x","comments":[{"path":"a.go","line":%d,"body":"x"}]}`, line)
	}
	check := func(annotations int, level string) string {
		one := fmt.Sprintf(`,{"path":"a.go","start_line":1,"end_line":1,"annotation_level":%q,"message":"x"}`, level)
		return fmt.Sprintf(`{"name":"x","head_sha":%q,"output":{"title":"x","summary":"x","annotations":[%s]}}`, head, strings.Repeat(one, annotations)[1:])
	}
	for _, c := range []struct {
		name, token, path, body string
		want                    int
	}{
		{"a line in the diff", token, "pulls/1/reviews", review(2), http.StatusOK},
		{"a line outside the diff", token, "pulls/1/reviews", review(3), http.StatusUnprocessableEntity},
		{"an expired token", expired, "pulls/1/reviews", review(2), http.StatusUnauthorized},
		{"a read-only token", readOnly, "pulls/1/reviews", review(2), http.StatusForbidden},
		{"50 annotations", token, "check-runs", check(50, "failure"), http.StatusCreated},
		{"51 annotations", token, "check-runs", check(51, "failure"), http.StatusUnprocessableEntity},
		{"a level that the description lacks", token, "check-runs", check(1, "error"), http.StatusUnprocessableEntity},
		{"a comment that is too long", token, "issues/1/comments", `{"body":"` + strings.Repeat("x", 65537) + `"}`, http.StatusUnprocessableEntity},
	} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, hub.APIURL+"/repos/octo/shop/"+c.path, strings.NewReader(c.body))
		if err != nil {
			t.Fatal(err)
		}
		request.Header = http.Header{"Authorization": {"Bearer " + c.token}, "Content-Type": {"application/json"}}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		_ = response.Body.Close()
		if response.StatusCode != c.want {
			t.Errorf("%s: status %d, want %d", c.name, response.StatusCode, c.want)
		}
	}
}
