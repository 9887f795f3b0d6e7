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
	"net"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/spf13/pflag"

	"github.com/kalku/action/internal/bot/store"
	"github.com/kalku/action/internal/sandbox"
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
	b := &bot{settings: s, log: log, metrics: newMetrics()}
	if err := b.serve(ctx); err != nil && !errors.Is(err, context.Canceled) {
		log.Error("stopped", "error", err)
		return exitFailure
	}
	log.Info("stopped")
	return 0
}

type bot struct {
	settings
	log     *slog.Logger
	metrics *metrics

	box   *sandbox.Sandbox
	store *store.Store
	// app may be read once ready is set.
	app   *app
	ready atomic.Bool
}

func (b *bot) serve(ctx context.Context) error {
	claim, err := claimDir(b.dataDir)
	if err != nil {
		return err
	}
	defer claim.Close()
	if b.box, err = sandbox.New(ctx, filepath.Join(b.dataDir, "sandbox"), b.sandbox); err != nil {
		return fmt.Errorf("no sandbox, so no pull request is safe to run (--no-sandbox overrides this): %w", err)
	}
	if b.sandbox.Off {
		b.log.Warn("running without a sandbox: whoever can open a pull request that runs can take the App's key")
	}
	if b.store, err = store.Open(ctx, b.databaseURL, filepath.Join(b.dataDir, "jobs.db"), b.jobs()); err != nil {
		return err
	}
	defer b.store.Close()
	b.metrics.watch(b.store)

	routes := b.routes()
	listener, err := net.Listen("tcp", b.listen)
	if err != nil {
		return err
	}
	server := &http.Server{Handler: routes, ReadTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute}
	defer server.Close()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	go func() { fail(server.Serve(listener)) }()
	b.log.Info("listening", "address", listener.Addr().String(), "version", version.String())

	if b.app, err = b.findApp(ctx, routes); err != nil {
		return err
	}
	if err := b.store.Queue.Start(ctx); err != nil {
		return err
	}
	b.ready.Store(true)
	b.log.Info("ready", "app", b.app.id)

	err = b.keepUp(ctx)
	b.ready.Store(false)
	if ctx.Err() == nil {
		return errors.Join(err, b.store.Queue.StopAndCancel(ctx))
	}
	b.log.Info("stopping", "grace", b.grace.String())
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), b.grace)
	defer cancel()
	_ = server.Shutdown(closing) // A delivery that is cut off is caught up.
	<-b.store.Queue.Stopped()
	if cause := context.Cause(ctx); errors.As(cause, new(*net.OpError)) {
		return cause
	}
	return nil
}

// claimDir makes the data directory this process's own for as long as the result is open.
func claimDir(dir string) (*os.File, error) {
	// Under root, the sandbox's user must be able to pass through.
	if err := os.MkdirAll(dir, 0o711); err != nil {
		return nil, fmt.Errorf("%w; set --data-dir to a folder that you can write to", err)
	}
	claim, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(claim.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		_ = claim.Close()
		return nil, fmt.Errorf("another bot uses %s; give each process its own --data-dir: %w", dir, err)
	}
	return claim, nil
}

func (b *bot) routes() *http.ServeMux {
	routes := http.NewServeMux()
	routes.HandleFunc("POST /webhook", b.webhook)
	routes.Handle("GET /metrics", b.metrics.handler())
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	routes.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		if !b.ready.Load() || b.store.Ping(r.Context()) != nil {
			http.Error(w, "not ready", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	return routes
}
