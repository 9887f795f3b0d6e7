package socket

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/timeouts"
)

// Server answers clients, one run at a time.
type Server struct {
	// EnvironmentKey is a digest of the server's environment. A client that gives another is declined.
	EnvironmentKey string
	// Idle is how long the server waits for a run before it exits.
	Idle time.Duration
	Run  func(context.Context, Request, func(engine.Progress)) (*report.Report, error)

	busy      sync.Mutex
	idleTimer *time.Timer
}

// Listen opens the socket at address, replacing one that a dead session left.
func Listen(ctx context.Context, address string) (net.Listener, error) {
	if err := os.MkdirAll(filepath.Dir(address), 0o700); err != nil {
		return nil, fmt.Errorf("%w; set XDG_RUNTIME_DIR, or else TMPDIR, to a folder that you can write in", err)
	}
	if err := checkPrivate(filepath.Dir(address)); err != nil {
		return nil, err
	}
	if line, err := dial(ctx, address); err == nil {
		return nil, errors.Join(errors.New("a session is already running here; end it with kalku serve --stop"), line.Close())
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", address)
	if err != nil {
		return nil, fmt.Errorf("%w; set XDG_RUNTIME_DIR, or else TMPDIR, to a folder with a short path", err)
	}
	return listener, nil
}

// Serve returns when ctx ends, a client stops it, or it has been idle. It closes the listener.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	ctx, cancel := context.WithCancel(ctx)
	stop := func() {
		cancel()
		_ = listener.Close()
	}
	var clients sync.WaitGroup
	defer clients.Wait()
	defer stop()
	context.AfterFunc(ctx, stop)
	s.idleTimer = time.AfterFunc(s.Idle, stop)
	for {
		line, err := listener.Accept()
		if ctx.Err() != nil {
			return nil
		} else if err != nil {
			return err
		}
		clients.Go(func() { s.serveClient(ctx, line, stop) })
	}
}

// serveClient answers one connection. It ignores a failure to send, which means that the client has gone.
func (s *Server) serveClient(ctx context.Context, line net.Conn, stop func()) {
	defer line.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// A client that neither asks nor reads must not hold the session's end up.
	context.AfterFunc(ctx, func() { time.AfterFunc(timeouts.SocketFarewell, func() { _ = line.Close() }) })
	conn := protocol.NewConn(line, boundedConn{line, maxSilence})
	var ask Request
	// Only the request is due in time: a client says nothing more while its run lasts.
	silent := time.AfterFunc(maxSilence, func() { _ = line.Close() })
	message, err := conn.Receive()
	silent.Stop()
	if err == nil {
		err = message.Decode(&ask)
	}
	switch {
	case err != nil:
	case message.Type == typeStop:
		stop()
		_ = conn.Send(typeStopped, nil)
	case message.Type != typeRun || ask.Version != Version:
		err = fmt.Errorf(`the session takes "run" in version %d, and "stop"; it got %q in version %d`, Version, message.Type, ask.Version)
	case ask.EnvironmentKey != "" && ask.EnvironmentKey != s.EnvironmentKey:
		_ = conn.Send(typeDeclined, nil)
	default:
		go func() {
			// The client hangs up to end its run.
			_, _ = conn.Receive()
			cancel()
		}()
		err = s.run(ctx, conn, ask)
	}
	if err != nil {
		_ = conn.Send(protocol.TypeError, protocol.Note{Message: err.Error()})
	}
}

func (s *Server) run(ctx context.Context, conn *protocol.Conn, ask Request) error {
	tell, stopTelling := withHeartbeat(func(step engine.Progress) { _ = conn.Send(protocol.TypeProgress, step) })
	s.busy.Lock()
	defer s.busy.Unlock()
	s.idleTimer.Stop()
	defer s.idleTimer.Reset(s.Idle)
	r, err := s.Run(ctx, ask, tell)
	stopTelling()
	if err != nil {
		return err
	}
	encoded, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return conn.Send(typeReport, answer{encoded})
}

// withHeartbeat passes progress on to send, and repeats the latest until stop, so that a client can tell a long step from a stuck session.
func withHeartbeat(send func(engine.Progress)) (tell func(engine.Progress), stop func()) {
	var (
		mutex   sync.Mutex
		latest  = engine.Progress{Message: "waiting for the session"}
		beating sync.WaitGroup
	)
	done := make(chan struct{})
	beating.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(heartbeat):
				mutex.Lock()
				send(latest)
				mutex.Unlock()
			}
		}
	})
	tell = func(step engine.Progress) {
		mutex.Lock()
		defer mutex.Unlock()
		latest = step
		send(step)
	}
	return tell, func() {
		close(done)
		beating.Wait()
	}
}
