//go:build linux || darwin

// Command action is kalku as a step of a GitHub workflow.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/kalku/action/internal/action"
	"github.com/kalku/action/internal/selfexec"
	"github.com/kalku/action/workers"
)

func main() {
	selfexec.Dispatch()
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	exit := action.Run(ctx, os.Stdout, workers.All)
	stop()
	os.Exit(exit)
}
