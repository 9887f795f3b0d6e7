package annotate

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"strconv"
	"sync"
	"time"
)

const (
	// longestWait is how long a request waits for a rate limit to lift.
	longestWait     = 3 * time.Minute
	longestExchange = time.Minute
)

// RateLimitError says that GitHub takes no request for longer than is worth waiting.
type RateLimitError struct{ Until time.Time }

func (e *RateLimitError) Error() string {
	return "GitHub's rate limit is used up until " + e.Until.UTC().Format(time.RFC3339)
}

// politeTransport spaces writes, waits as GitHub's headers ask, and repeats what is safe to repeat.
type politeTransport struct {
	next       http.RoundTripper
	pace       time.Duration
	graphQLURL string

	mu                    sync.Mutex
	nextWrite, limitedTil time.Time
}

func (t *politeTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	// Every GraphQL operation in this package can be repeated.
	repeatable := request.Method == http.MethodGet || request.URL.String() == t.graphQLURL
	for try := 1; ; try++ {
		if err := t.awaitTurn(request); err != nil {
			return nil, err
		}
		response, body, err := t.exchange(request)
		if err == nil && t.noteLimit(response, body, try) {
			if try == mostTries {
				return nil, &RateLimitError{time.Now().Add(longestWait)}
			}
			continue
		}
		failed := err != nil || response.StatusCode >= http.StatusInternalServerError
		if !failed || !repeatable || try == mostTries {
			return response, err
		}
		if err := sleep(request.Context(), t.pace<<(try-1)); err != nil {
			return nil, err
		}
	}
}

func (t *politeTransport) awaitTurn(request *http.Request) error {
	t.mu.Lock()
	turn := t.limitedTil
	if time.Until(turn) > longestWait {
		t.mu.Unlock()
		return &RateLimitError{turn}
	}
	if request.Method != http.MethodGet {
		turn = later(time.Now(), later(turn, t.nextWrite))
		t.nextWrite = turn.Add(t.pace)
	}
	t.mu.Unlock()
	return sleep(request.Context(), time.Until(turn))
}

// exchange sends a copy of the request and reads the whole reply.
func (t *politeTransport) exchange(request *http.Request) (response *http.Response, body []byte, err error) {
	ctx, cancel := context.WithTimeout(request.Context(), longestExchange)
	defer cancel()
	request = request.Clone(ctx)
	if request.GetBody != nil {
		if request.Body, err = request.GetBody(); err != nil {
			return nil, nil, err
		}
	}
	if response, err = t.next.RoundTrip(request); err != nil {
		return nil, nil, err
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); err != nil {
		return nil, nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, body, nil
}

// noteLimit records when the next request may go, and reports whether this one was turned away by a limit.
func (t *politeTransport) noteLimit(response *http.Response, body []byte, try int) (turnedAway bool) {
	header, status := response.Header, response.StatusCode
	refused := status == http.StatusForbidden || status == http.StatusTooManyRequests
	var wait time.Duration
	if seconds, err := strconv.Atoi(header.Get("Retry-After")); err == nil {
		wait = time.Duration(seconds) * time.Second
	} else if header.Get("X-Ratelimit-Remaining") == "0" {
		reset, _ := strconv.ParseInt(header.Get("X-Ratelimit-Reset"), 10, 64)
		wait = max(time.Until(time.Unix(reset, 0)), t.pace)
		// Left in, it would make go-github fail the next call at once instead of letting it wait.
		header.Del("X-Ratelimit-Reset")
	} else if status == http.StatusTooManyRequests || (refused && bytes.Contains(body, []byte("rate limit"))) {
		wait = time.Duration(try) * time.Minute
	} else {
		return false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.limitedTil = later(t.limitedTil, time.Now().Add(wait))
	return refused
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
