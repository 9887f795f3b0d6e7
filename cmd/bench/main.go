//go:build linux

// Command bench measures kalku on a checkout, beside patching the source and beside a peer.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/kalku/action/internal/bench"
	"github.com/kalku/action/internal/selfexec"
)

func main() {
	selfexec.Dispatch()
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	err := bench.Command().ExecuteContext(ctx)
	stop()
	if err != nil {
		os.Exit(1)
	}
}
