//go:build linux

package bot

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"syscall"

	"github.com/kalku/action/internal/bot/store"
	"github.com/kalku/action/internal/sandbox"
	"github.com/kalku/action/internal/timeouts"
	"github.com/kalku/action/internal/version"
)

// serve starts the bot's parts, and stops them when ctx ends or one of them fails.
func serve(ctx context.Context, s settings, log *slog.Logger) error {
	claim, err := claimDir(s.dataDir)
	if err != nil {
		return err
	}
	defer claim.Close()
	box, err := sandbox.New(ctx, filepath.Join(s.dataDir, "sandbox"), s.sandbox)
	if err != nil {
		return fmt.Errorf("no sandbox, so no pull request is safe to run (--no-sandbox overrides this): %w", err)
	}
	if s.sandbox.Off {
		log.Warn("running without a sandbox: whoever can open a pull request that runs can take the App's key")
	}
	metrics := newMetrics()
	jobs := &jobRunner{settings: s, box: box, metrics: metrics, log: log}
	db, err := store.Open(ctx, s.databaseURL, filepath.Join(s.dataDir, "jobs.db"), jobs.config())
	if err != nil {
		return err
	}
	defer db.Close()
	metrics.watch(db)

	hook := &webhook{store: db, metrics: metrics, log: log}
	routes := newRoutes(hook, db, metrics)
	listener, err := net.Listen("tcp", s.listen)
	if err != nil {
		return err
	}
	server := &http.Server{Handler: routes, ReadTimeout: timeouts.HTTPRead, IdleTimeout: timeouts.HTTPIdle}
	defer server.Close()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	go func() { fail(server.Serve(listener)) }()
	log.Info("listening", "address", listener.Addr().String(), "version", version.String())

	app, err := findApp(ctx, s, metrics.countRequests(), routes, log)
	if err != nil {
		return err
	}
	jobs.store, jobs.app = db, app
	if err := db.Queue.Start(ctx); err != nil {
		return err
	}
	hook.app.Store(app)
	log.Info("ready", "app", app.ID)

	err = maintenance{store: db, app: app, box: box, metrics: metrics, log: log}.run(ctx, s.catchUpEvery, s.keepCaches)
	hook.app.Store(nil)
	if ctx.Err() == nil {
		stopping, cancel := context.WithTimeout(ctx, timeouts.QueueStop)
		defer cancel()
		return errors.Join(err, db.Queue.StopAndCancel(stopping))
	}
	log.Info("stopping", "grace", s.grace.String())
	return shutDown(ctx, s, server, db.Queue)
}

// shutDown waits for the queue, which began to stop when ctx ended.
func shutDown(ctx context.Context, s settings, server *http.Server, queue store.Queue) error {
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.grace)
	defer cancel()
	stopping, cancel := timeouts.Within(context.WithoutCancel(ctx), s.grace+timeouts.QueueStop, "the running jobs")
	defer cancel()
	_ = server.Shutdown(closing) // A delivery that is cut off is fetched from GitHub's log later.
	select {
	case <-queue.Stopped():
	case <-stopping.Done():
		return context.Cause(stopping)
	}
	if cause := context.Cause(ctx); errors.As(cause, new(*net.OpError)) {
		return cause
	}
	return nil
}

// claimDir locks the data directory against other processes until the result is closed.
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

func newRoutes(hook *webhook, db *store.Store, metrics *metrics) *http.ServeMux {
	routes := http.NewServeMux()
	routes.Handle("POST /webhook", hook)
	routes.Handle("GET /metrics", metrics.handler())
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	routes.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), timeouts.HealthQuery)
		defer cancel()
		if hook.app.Load() == nil || db.Ping(ctx) != nil {
			http.Error(w, "not ready", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	return routes
}
