package github_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kalku/action/internal/github"
)

// script is a GitHub that gives replies in turn, the last one ever after: "STATUS [Header=value…] [body]", "drop" or "hang".
// On synctest's clock, which starts at 946684800 and which only waiting moves, it notes when each request came.
type script struct {
	mu      sync.Mutex
	replies []string
	began   time.Time
	asked   []string
	last    *http.Request
}

func (s *script) RoundTrip(request *http.Request) (*http.Response, error) {
	s.mu.Lock()
	reply := s.replies[min(len(s.asked), len(s.replies)-1)]
	s.asked, s.last = append(s.asked, time.Since(s.began).String()), request
	s.mu.Unlock()
	if request.Body != nil {
		if sent, _ := io.ReadAll(request.Body); len(sent) == 0 {
			return nil, errors.New("the body was used up")
		}
	}
	head, body := reply, "null"
	if start := strings.IndexAny(reply, "{["); start >= 0 {
		head, body = reply[:start], reply[start:]
	}
	words := strings.Fields(head)
	response := &http.Response{Request: request, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(body))}
	if _, err := fmt.Sscan(words[0], &response.StatusCode); err != nil {
		if reply == "hang" {
			<-request.Context().Done()
		}
		return nil, errors.New(reply)
	}
	for _, header := range words[1:] {
		name, value, _ := strings.Cut(header, "=")
		response.Header.Set(name, value)
	}
	return response, nil
}

func scripted(t *testing.T, access github.Access, replies ...string) (*github.Client, *script) {
	t.Helper()
	hub := &script{replies: replies, began: time.Now()}
	access.APIURL, access.Transport = cmp.Or(access.APIURL, "https://api.example.com"), hub
	client, err := github.NewClient(access)
	if err != nil {
		t.Fatal(err)
	}
	return client, hub
}

type action = func(context.Context, *github.Client) error

func pull(c *github.Client) github.Pull { return c.Repo("o", "r").Pull(1) }

func read(ctx context.Context, c *github.Client) error {
	_, err := pull(c).State(ctx)
	return err
}

func edit(ctx context.Context, c *github.Client) error { return pull(c).EditComment(ctx, 1, "text") }

// create, after a failure, asks GraphQL who it is and then lists the comments.
func create(ctx context.Context, c *github.Client) error {
	return pull(c).CreateComment(ctx, "mark\ntext")
}

func query(ctx context.Context, c *github.Client) error {
	_, err := pull(c).ThreadNodes(ctx)
	return err
}

func atOnce(steps ...action) action {
	return func(ctx context.Context, c *github.Client) error {
		var running sync.WaitGroup
		failures := make([]error, len(steps))
		for i, step := range steps {
			running.Go(func() { failures[i] = step(ctx, c) })
		}
		running.Wait()
		return errors.Join(failures...)
	}
}

func inTurn(steps ...action) action {
	return func(ctx context.Context, c *github.Client) (err error) {
		for _, step := range steps {
			err = step(ctx, c)
		}
		return err
	}
}

func within(limit time.Duration, step action) action {
	return func(ctx context.Context, c *github.Client) error {
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		return step(ctx, c)
	}
}

func TestRequestsKeepToGitHubsPace(t *testing.T) {
	const usedUp = " X-Ratelimit-Remaining=0 X-Ratelimit-Reset="
	const viewer, secondary = `200 {"data":{"viewer":{"login":"me"}}}`, `{"documentation_url":"#secondary-rate-limits"}`
	listed := func(author, body string) string {
		return `200 [{"user":{"login":"` + author + `"},"body":"` + body + `"}]`
	}
	for name, c := range map[string]struct {
		do           action
		replies      string
		asked, fails string
	}{
		"writes are a second apart":       {inTurn(edit, edit, read, edit), "200", "0s 1s 1s 2s", ""},
		"also those of several jobs":      {atOnce(edit, edit, edit), "200", "0s 1s 2s", ""},
		"a read is repeated":              {read, "500|drop|200 {|200", "0s 1s 3s 7s", ""},
		"five times at most":              {read, "500", "0s 1s 3s 7s 15s", "500"},
		"whatever goes wrong":             {read, "500|429 Retry-After=1|drop|429 Retry-After=1|500", "0s 1s 2s 6s 7s", "500"},
		"not past its deadline":           {within(2*time.Second, read), "500", "0s 1s", "deadline"},
		"not when it is refused":          {read, "499", "0s", "499"},
		"not with a token that is bad":    {read, "401", "0s", "401"},
		"one that hangs is given up":      {read, "hang|200", "0s 1m1s", ""},
		"an edit is repeated":             {edit, "500|drop|200", "0s 1s 3s", ""},
		"a new comment if it is absent":   {create, "500|" + viewer + "|" + listed("me", "other") + "|200", "0s 1s 1s 3s 7s 15s 31s 31s", ""},
		"or is someone else's":            {create, "500|" + viewer + "|" + listed("you", "mark") + "|200", "0s 1s 1s 3s 7s 15s 31s 31s", ""},
		"not if it arrives late":          {create, "502|" + viewer + "|200|200|" + listed("me", "mark"), "0s 1s 1s 3s 7s", ""},
		"but not if it arrived":           {create, "500|" + viewer + "|" + listed("me", `mark\r\nedited`), "0s 1s 1s", ""},
		"nor if that cannot be told":      {create, "500|" + viewer + "|404", "0s 1s 1s", "404"},
		"Retry-After is kept":             {create, "403 Retry-After=7|200", "0s 7s", ""},
		"for three minutes at most":       {read, "429 Retry-After=180|429 Retry-After=181", "0s 3m0s", "used up until 2000-01-01T00:06:01Z"},
		"and five times":                  {read, "429 Retry-After=1", "0s 1s 2s 3s 4s", "used up until 2000-01-01T00:03:04Z"},
		"a limit is waited out":           {read, "403" + usedUp + "946684809|200", "0s 9s", ""},
		"with either status":              {read, "429" + usedUp + "946684809|200", "0s 9s", ""},
		"for a second at least":           {read, "403" + usedUp + "1|200", "0s 1s", ""},
		"also when the last one got in":   {inTurn(read, read), "200" + usedUp + "946684809|200", "0s 9s", ""},
		"a secondary limit takes minutes": {read, `429|403 {"message":"a secondary rate limit"}|403 ` + secondary + "|200", "0s 1m0s 3m0s 6m0s", ""},
		"unless it says how long":         {read, "403 Retry-After=7 " + secondary + "|200", "0s 7s", ""},
		"a reply may speak of one":        {inTurn(read, read), `200 {"title":"rate limit"}`, "0s 0s", ""},
		"another refusal is final":        {read, "403", "0s", "403"},
		"a query is repeated":             {query, `500|200 {"errors":[{"message":"no"}]}`, "0s 1s", "GitHub's GraphQL API: no"},
		"and when it came too early":      {query, `200 {"errors":[{"type":"RATE_LIMITED"}]}|404`, "0s 1s", "404"},
	} {
		synctest.Test(t, func(t *testing.T) {
			client, hub := scripted(t, github.Access{}, strings.Split(c.replies, "|")...)
			err := c.do(t.Context(), client)
			if asked := strings.Join(hub.asked, " "); asked != c.asked || (err == nil) != (c.fails == "") || !strings.Contains(fmt.Sprint(err), c.fails) {
				t.Errorf("%s: asked at %s, and got %v", name, asked, err)
			}
		})
	}
}

func TestAClientFindsGraphQLBesideItsAPI(t *testing.T) {
	for want, access := range map[string]github.Access{
		"https://api.example.com/graphql kalku Bearer t": {APIURL: "https://api.example.com", Token: "t"},
		"https://example.com/api/graphql kalku ":         {APIURL: "https://example.com/api/v3/"},
		"https://example.com/other kalku ":               {GraphQLURL: "https://example.com/other"},
	} {
		client, hub := scripted(t, access, "404")
		err := query(t.Context(), client)
		if got := fmt.Sprint(hub.last.URL, " ", hub.last.UserAgent(), " ", hub.last.Header.Get("Authorization")); got != want || !github.NotFound(err) || github.Denied(err) {
			t.Errorf("got %q and %v, want %q", got, err, want)
		}
	}
	for _, address := range []string{"api.example.com", "https://a b"} {
		if _, err := github.NewClient(github.Access{APIURL: address}); err == nil {
			t.Errorf("%q was taken", address)
		}
	}
	if status := github.Status(io.EOF); status != 0 {
		t.Errorf("an error with no reply has the status %d", status)
	}
}
