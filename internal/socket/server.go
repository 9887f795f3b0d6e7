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
)

// Server answers clients, one run at a time.
type Server struct {
	// Surroundings is what a client's must equal, if it gives any.
	Surroundings string
	// Idle is how long it stays with nothing to do.
	Idle time.Duration
	Run  func(context.Context, Ask, func(engine.Progress)) (*report.Report, error)

	busy    sync.Mutex
	leaving *time.Timer
}

// Listen takes an address, from a session that died too.
func Listen(ctx context.Context, address string) (net.Listener, error) {
	if err := os.MkdirAll(filepath.Dir(address), 0o700); err != nil {
		return nil, err
	}
	if err := checkPrivate(filepath.Dir(address)); err != nil {
		return nil, err
	}
	if line, err := dial(ctx, address); err == nil {
		return nil, errors.Join(errors.New("a session is already running here; end it with kalku serve --stop"), line.Close())
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", address)
	if err != nil {
		return nil, fmt.Errorf("%w; set XDG_RUNTIME_DIR to a folder with a short path", err)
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
	s.leaving = time.AfterFunc(s.Idle, stop)
	for {
		line, err := listener.Accept()
		if ctx.Err() != nil {
			return nil
		} else if err != nil {
			return err
		}
		clients.Go(func() { s.attend(ctx, line, stop) })
	}
}

// attend leaves unreported what cannot be sent: that client has gone.
func (s *Server) attend(ctx context.Context, line net.Conn, stop func()) {
	defer line.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// A client that neither asks nor reads must not hold the session's end up.
	context.AfterFunc(ctx, func() { _ = line.SetDeadline(time.Now().Add(time.Second)) })
	conn := protocol.NewConn(line, line)
	var ask Ask
	message, err := conn.Receive()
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
	case ask.Surroundings != "" && ask.Surroundings != s.Surroundings:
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

func (s *Server) run(ctx context.Context, conn *protocol.Conn, ask Ask) error {
	s.busy.Lock()
	defer s.busy.Unlock()
	s.leaving.Stop()
	defer s.leaving.Reset(s.Idle)
	r, err := s.Run(ctx, ask, func(step engine.Progress) { _ = conn.Send(protocol.TypeProgress, step) })
	if err != nil {
		return err
	}
	encoded, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return conn.Send(typeReport, answer{encoded})
}
