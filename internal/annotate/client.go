package annotate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/google/go-github/v62/github"
)

// Access says where GitHub's API is and who calls it.
type Access struct {
	APIURL, GraphQLURL string
	// Token is left empty when Transport authenticates.
	Token     string
	Transport http.RoundTripper
	// Pace is the time between writes, and the first pause after a failure. 0 is the second that GitHub asks for.
	Pace time.Duration
}

// Client talks to GitHub as one caller. It is safe for concurrent use.
type Client struct {
	// API keeps to the same pace and limits as the methods here.
	API *github.Client

	graphQLURL string
	pace       time.Duration

	mu    sync.Mutex
	login string
}

// NewClient makes no request.
func NewClient(access Access) (*Client, error) {
	base, err := url.Parse(strings.TrimSuffix(access.APIURL, "/") + "/")
	if err != nil || base.Host == "" {
		return nil, fmt.Errorf("%q is not the URL of GitHub's API; it looks like https://api.github.com", access.APIURL)
	}
	c := &Client{
		// Enterprise Server has it beside /api/v3, not under it.
		graphQLURL: cmp.Or(access.GraphQLURL, strings.TrimSuffix(base.String(), "v3/")+"graphql"),
		pace:       cmp.Or(access.Pace, time.Second),
	}
	next := cmp.Or(access.Transport, http.DefaultTransport)
	c.API = github.NewClient(&http.Client{Transport: &politeTransport{next: next, pace: c.pace, graphQLURL: c.graphQLURL}})
	if access.Token != "" {
		c.API = c.API.WithAuthToken(access.Token)
	}
	c.API.BaseURL, c.API.UserAgent = base, "kalku"
	return c, nil
}

// Pull names a pull request.
type Pull struct {
	Owner, Repo string
	Number      int
}

// Status is the HTTP status with which GitHub refused, or 0 for any other error.
func Status(err error) int {
	if refusal, ok := errors.AsType[*github.ErrorResponse](err); ok {
		return refusal.Response.StatusCode
	}
	return 0
}

// Denied reports whether the caller lacks a permission. GitHub says "not found" for some.
func Denied(err error) bool {
	refusal, ok := errors.AsType[*graphQLError](err)
	return Status(err) == http.StatusForbidden || Status(err) == http.StatusNotFound || (ok && refusal.Type == "FORBIDDEN")
}

// mostTries bounds every loop that tries again.
const mostTries = 5

// Persist repeats step while it fails in a way that may pass. A failed write may still have
// taken effect, so step must look at what is there before it writes.
func (c *Client) Persist(ctx context.Context, step func() error) error {
	for try := 1; ; try++ {
		err := step()
		if !mayPass(err) || try == mostTries || sleep(ctx, c.pace<<try) != nil {
			return err
		}
	}
}

func mayPass(err error) bool {
	if _, limited := errors.AsType[*RateLimitError](err); limited {
		return false
	}
	_, unanswered := errors.AsType[*url.Error](err)
	refusal, ok := errors.AsType[*graphQLError](err)
	return unanswered || Status(err) >= http.StatusInternalServerError || (ok && refusal.Type == "RATE_LIMITED")
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}

// everyPage gathers a list to its end.
func everyPage[T any](list func(github.ListOptions) ([]T, *github.Response, error)) ([]T, error) {
	var all []T
	for page := 1; page != 0; {
		items, response, err := list(github.ListOptions{Page: page, PerPage: 100})
		if err != nil {
			return nil, err
		}
		all, page = append(all, items...), response.NextPage
	}
	return all, nil
}
