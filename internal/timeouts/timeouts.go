// Package timeouts holds the bound of every wait, so that no run can go on for ever.
package timeouts

import (
	"context"
	"fmt"
	"time"
)

// Waits for a worker and for the project's own commands.
const (
	// Hello is for a worker's process to start and answer.
	Hello = 5 * time.Minute
	// ToolQuery is for a tool to say its version, or where it keeps something.
	ToolQuery = time.Minute
	// ProjectCommand is for a step whose length the project decides: setup, installing, building, the
	// baseline or another mutation tester. It is as long as a hosted CI job may last.
	ProjectCommand = 6 * time.Hour
	// MinCompile and CompileFactor, times the first build, bound the compiling of one wekufe.
	MinCompile    = time.Minute
	CompileFactor = 5
	// PlainControl, and ten times the tests' usual time, is for the project's own commands with no wekufe, which may have
	// everything to build. With one they get PlainRun and three times what that took, or until it is known, MinCompile more.
	PlainControl = 10 * time.Minute
	PlainRun     = 10 * time.Second
	// WitnessSearch, and some runs of its first test, is for the search of one survivor's witness.
	// All of a project's get a third of its time so far, or LeastWitnessSearch if that is more.
	WitnessSearch      = 500 * time.Millisecond
	LeastWitnessSearch = 5 * time.Second
	// Refresh is for a reset, reload or adopt request, before the worker is replaced.
	Refresh = time.Minute
	// Follower is for a session's workers that the last run left starting.
	Follower = 10 * time.Second
	// KillerSearch, and three times the tests' usual time, is for finding a test that fails with a wekufe that hung or crashed another.
	KillerSearch = 5 * time.Second
	// RetryDelay is how long a cast that must be repeated alone waits for others to share the pause.
	RetryDelay = 10 * time.Second
	// LeastAdvice, or a third of the run's own time, is for the check of weakened tests when it does not gate.
	// AdviceAlone takes its place in a run that has no wekufe.
	LeastAdvice = 10 * time.Second
	AdviceAlone = time.Minute
	// Abort is for a worker to answer abort, and then again reset.
	Abort = 2 * time.Second
	// Shutdown is for an idle worker to exit by itself.
	Shutdown = 100 * time.Millisecond
	// Cleanup replaces Shutdown for a worker that has something to remove first, such as a test database.
	Cleanup = 15 * time.Second
	// LastOutput is for the output of a process that has ended.
	LastOutput = time.Second
	// Kill is for killed processes to go. One that kalku may not signal is left behind.
	Kill = 3 * time.Second
)

// Waits of the Action and the bot.
const (
	// GitHubRequest is for one request and its reply.
	GitHubRequest = time.Minute
	// RateLimit is how long a request waits for GitHub's rate limit to lift.
	RateLimit = 3 * time.Minute
	// ActionReview is for posting the review, so that trouble at GitHub does not hold up a known verdict.
	ActionReview = 5 * time.Minute
	// FileCommand is for the Action to copy the checkout, or to change the owner of a cache.
	FileCommand = 30 * time.Minute
	// Download is for installing one toolchain, and for fetching or saving one archive of the Action's cache.
	Download = 15 * time.Minute
	// BotJob is what a job of the bot gets for talking to GitHub, besides the time limit of its run.
	BotJob = 15 * time.Minute
	// DatabaseQuery is for one query, DatabaseOpen for connecting and migrating, and DatabaseClose for saying goodbye.
	DatabaseClose = time.Second
	DatabaseQuery = 30 * time.Second
	DatabaseOpen  = 10 * time.Minute
	// HealthQuery is for the queries behind /readyz and /metrics.
	HealthQuery = 5 * time.Second
	// QueueStop is for cancelled jobs to return, when the bot stops.
	QueueStop = time.Minute
	// HTTPRead is for a client to send its request, and HTTPIdle for it to send the next.
	HTTPRead = 30 * time.Second
	HTTPIdle = 2 * time.Minute
	// SandboxProbe is for the trial sandbox that the bot starts with.
	SandboxProbe = time.Minute
	// SandboxOutput is for the output of a sandbox that has ended, should a process in it have been left behind.
	SandboxOutput = time.Minute
)

// Waits for git, and on the socket of kalku serve.
const (
	// Git is for one git command, which may be the fetch of a whole history.
	Git = 30 * time.Minute
	// GitHelper is for a process that git started to let go of git's output, once git has ended.
	GitHelper = 5 * time.Second
	// SocketSilence is for the other end of the socket to send or take one message.
	SocketSilence = time.Minute
	// SocketHeartbeat is how often a session at work repeats its progress, so that it is never silent for that long.
	SocketHeartbeat = 15 * time.Second
	// SocketFarewell is for a client to take its last message when the session ends.
	SocketFarewell = time.Second
)

// Within returns a context that ends after limit, with an error that says what took too long.
func Within(ctx context.Context, limit time.Duration, what string) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, limit, fmt.Errorf("%s did not end within %v", what, limit))
}
