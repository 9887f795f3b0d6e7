package github

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	api "github.com/google/go-github/v62/github"

	"github.com/kalku/action/internal/timeouts"
)

const (
	// maxTries is how often one request is sent, whatever went wrong.
	maxTries = 5
	// maxLooks, with pauses that double, waits half a minute for a write to appear.
	maxLooks = 5
)

// RateLimitError says that GitHub takes no request for longer than is worth waiting.
type RateLimitError struct{ Until time.Time }

func (e *RateLimitError) Error() string {
	return "GitHub's rate limit is used up until " + e.Until.UTC().Format(time.RFC3339)
}

type request struct {
	send    func(context.Context) error
	isWrite bool
	// tookEffect, if set, is asked before a failed write is sent again: GitHub may have applied it and lost the reply.
	tookEffect func() (bool, error)
}

// sender is the only code that sends a request again. It keeps one caller's requests within GitHub's limits.
type sender struct {
	pace time.Duration
	// renewsToken says that the transport gets a new token after a 401.
	renewsToken bool

	mu                      sync.Mutex
	nextWrite, limitedUntil time.Time
}

func (s *sender) do(ctx context.Context, r request) error {
	for try := 1; ; try++ {
		if err := s.awaitTurn(ctx, r.isWrite); err != nil {
			return err
		}
		oneTry, cancel := context.WithTimeout(ctx, timeouts.GitHubRequest)
		err := r.send(oneTry)
		cancel()

		if wait, limited := rateLimit(err, try); limited {
			s.holdBack(max(wait, s.pace))
			if try == maxTries {
				return &RateLimitError{time.Now().Add(max(wait, timeouts.RateLimit))}
			}
			continue
		}
		if !s.isTransient(err) {
			return err
		}
		mayArrive := r.tookEffect != nil && Status(err) != http.StatusUnauthorized
		if mayArrive {
			if done, err := s.awaitEffect(ctx, r.tookEffect); done || err != nil {
				return err
			}
		}
		if try == maxTries {
			return err
		}
		if !mayArrive {
			if err := sleep(ctx, s.pace<<(try-1)); err != nil {
				return err
			}
		}
	}
}

// awaitEffect looks for a write whose reply was lost. GitHub goes on working after its gateway has given up,
// so a large review can appear many seconds later.
func (s *sender) awaitEffect(ctx context.Context, tookEffect func() (bool, error)) (bool, error) {
	for look := range maxLooks {
		if err := sleep(ctx, s.pace<<look); err != nil {
			return false, err
		}
		if done, err := tookEffect(); done || err != nil {
			return done, err
		}
	}
	return false, nil
}

func (s *sender) isTransient(err error) bool {
	_, unanswered := errors.AsType[net.Error](err)
	refusal, isGraphQL := errors.AsType[*graphQLError](err)
	return unanswered || errors.Is(err, io.ErrUnexpectedEOF) || Status(err) >= http.StatusInternalServerError ||
		(isGraphQL && refusal.Type == "RATE_LIMITED") || (s.renewsToken && Status(err) == http.StatusUnauthorized)
}

// rateLimit reports whether a limit turned the request away, and how long GitHub asks to wait. go-github
// returns its own two errors also without sending, while a limit that it has seen still holds.
func rateLimit(err error, try int) (wait time.Duration, limited bool) {
	unstated := time.Duration(try) * time.Minute
	if primary, ok := errors.AsType[*api.RateLimitError](err); ok {
		return time.Until(primary.Rate.Reset.Time), true
	}
	if secondary, ok := errors.AsType[*api.AbuseRateLimitError](err); ok {
		if secondary.RetryAfter == nil {
			return unstated, true
		}
		return *secondary.RetryAfter, true
	}
	refusal, ok := errors.AsType[*api.ErrorResponse](err)
	if !ok || (Status(err) != http.StatusForbidden && Status(err) != http.StatusTooManyRequests) {
		return 0, false
	}
	header := refusal.Response.Header
	if seconds, err := strconv.Atoi(header.Get("Retry-After")); err == nil {
		return time.Duration(seconds) * time.Second, true
	}
	if header.Get("X-Ratelimit-Remaining") == "0" {
		reset, _ := strconv.ParseInt(header.Get("X-Ratelimit-Reset"), 10, 64)
		return time.Until(time.Unix(reset, 0)), true
	}
	return unstated, Status(err) == http.StatusTooManyRequests || strings.Contains(refusal.Message, "rate limit")
}

// holdBack delays every request of this caller.
func (s *sender) holdBack(wait time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.limitedUntil = later(s.limitedUntil, time.Now().Add(wait))
}

func (s *sender) awaitTurn(ctx context.Context, isWrite bool) error {
	s.mu.Lock()
	turn := s.limitedUntil
	if time.Until(turn) > timeouts.RateLimit {
		s.mu.Unlock()
		return &RateLimitError{turn}
	}
	if isWrite {
		turn = later(time.Now(), later(turn, s.nextWrite))
		s.nextWrite = turn.Add(s.pace)
	}
	s.mu.Unlock()
	return sleep(ctx, time.Until(turn))
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return context.Cause(ctx)
}
