// Package github is kalku's one client of GitHub's API. It spaces writes, waits for rate limits and
// repeats failed requests, so callers do none of that. No write takes effect twice.
package github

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

	api "github.com/google/go-github/v62/github"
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
	api        *api.Client
	graphQLURL string
	sender     sender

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
		api: api.NewClient(&http.Client{Transport: access.Transport}),
		// Enterprise Server has it beside /api/v3, not under it.
		graphQLURL: cmp.Or(access.GraphQLURL, strings.TrimSuffix(base.String(), "v3/")+"graphql"),
		sender:     sender{pace: cmp.Or(access.Pace, time.Second)},
	}
	if access.Token != "" {
		c.api = c.api.WithAuthToken(access.Token)
	}
	c.api.BaseURL, c.api.UserAgent = base, "kalku"
	return c, nil
}

// Status is the HTTP status with which GitHub refused, or 0 for any other error.
func Status(err error) int {
	if refusal, ok := errors.AsType[*api.ErrorResponse](err); ok {
		return refusal.Response.StatusCode
	}
	return 0
}

// Denied reports whether the caller lacks a permission.
func Denied(err error) bool {
	refusal, ok := errors.AsType[*graphQLError](err)
	return Status(err) == http.StatusForbidden || (ok && refusal.Type == "FORBIDDEN")
}

// NotFound reports whether the thing asked for is gone, or hidden from the caller. GitHub does not say which.
func NotFound(err error) bool {
	refusal, ok := errors.AsType[*graphQLError](err)
	return Status(err) == http.StatusNotFound || (ok && refusal.Type == "NOT_FOUND")
}

// Rejected reports whether GitHub understood a write and found its content invalid.
func Rejected(err error) bool { return Status(err) == http.StatusUnprocessableEntity }

type graphQLError struct{ Type, Message string }

func (e *graphQLError) Error() string { return "GitHub's GraphQL API: " + e.Message }

// graphQL takes only operations that can be repeated.
func (c *Client) graphQL(ctx context.Context, query string, variables map[string]any, data any) error {
	return c.sender.do(ctx, request{isWrite: strings.HasPrefix(query, "mutation"), send: func(ctx context.Context) error {
		reply := struct {
			Data   any
			Errors []*graphQLError
		}{Data: data}
		if err := c.post(ctx, c.graphQLURL, map[string]any{"query": query, "variables": variables}, &reply); err != nil {
			return err
		}
		if len(reply.Errors) > 0 {
			return reply.Errors[0]
		}
		return nil
	}})
}

// post is one try at an endpoint that go-github has no method for.
func (c *Client) post(ctx context.Context, endpoint string, body, reply any) error {
	request, err := c.api.NewRequest(http.MethodPost, endpoint, body)
	if err == nil {
		_, err = c.api.Do(ctx, request, reply)
	}
	return err
}

// self is the author of this client's comments. REST's /user does not answer an App or a workflow.
func (c *Client) self(ctx context.Context) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.login != "" {
		return c.login, nil
	}
	var data struct{ Viewer struct{ Login string } }
	err := c.graphQL(ctx, `query { viewer { login } }`, map[string]any{}, &data)
	c.login = data.Viewer.Login
	return c.login, err
}

// call is one try at a method of go-github.
type call[T any] func(context.Context) (T, *api.Response, error)

func read[T any](ctx context.Context, c *Client, get call[T]) (value T, response *api.Response, err error) {
	err = c.sender.do(ctx, request{send: func(ctx context.Context) (err error) {
		value, response, err = get(ctx)
		return err
	}})
	return value, response, err
}

// write takes a nil tookEffect for a request that does no harm when it arrives twice.
func write[T any](ctx context.Context, c *Client, tookEffect func() (bool, error), put call[T]) (value T, err error) {
	err = c.sender.do(ctx, request{isWrite: true, tookEffect: tookEffect, send: func(ctx context.Context) (err error) {
		value, _, err = put(ctx)
		return err
	}})
	return value, err
}

// everyPage reads a list to its end.
func everyPage[T any](ctx context.Context, c *Client, list func(context.Context, api.ListOptions) ([]T, *api.Response, error)) ([]T, error) {
	var all []T
	for page := 1; page != 0; {
		items, response, err := read(ctx, c, func(ctx context.Context) ([]T, *api.Response, error) {
			return list(ctx, api.ListOptions{Page: page, PerPage: 100})
		})
		if err != nil {
			return nil, err
		}
		all, page = append(all, items...), response.NextPage
	}
	return all, nil
}

// dateOf is the time on GitHub's clock, which also dates comments and deliveries.
func dateOf(response *api.Response) time.Time {
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		return date
	}
	return time.Now()
}
