//go:build linux

// Package bot is the GitHub App. A webhook only stores its event. A job then works out which run
// the pull request should have, and another job measures it in a sandbox and posts the result.
// Any job may be cut short and repeated, on any machine, without posting anything twice.
package bot

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os/signal"
	"syscall"

	"github.com/spf13/pflag"

	"github.com/kalku/action/internal/version"
)

// Exit codes.
const (
	exitFailure = 1
	exitUsage   = 2
)

// Main runs the bot until SIGINT or SIGTERM, and returns the exit code.
func Main(args []string, stdout, stderr io.Writer) int {
	s, err := readSettings(args)
	switch {
	case errors.Is(err, pflag.ErrHelp):
		fmt.Fprint(stdout, usage())
		return 0
	case err != nil:
		fmt.Fprintf(stderr, "kalku-bot: %v\nkalku-bot --help lists every setting.\n", err)
		return exitUsage
	case s.version:
		fmt.Fprintln(stdout, "kalku-bot", version.String())
		return 0
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	log := slog.New(slog.NewJSONHandler(stderr, &slog.HandlerOptions{Level: s.logLevel}))
	if err := serve(ctx, s, log); err != nil && !errors.Is(err, context.Canceled) {
		log.Error("stopped", "error", err)
		return exitFailure
	}
	log.Info("stopped")
	return 0
}
