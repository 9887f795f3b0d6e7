package socket

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"syscall"

	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/timeouts"
)

var (
	// ErrAbsent says that the checkout has no session.
	ErrAbsent = errors.New("no session is running here")
	// ErrDeclined says that the session could give another result than a run by itself.
	ErrDeclined = errors.New("the session was started with other environment variables or another kalku")
	errStale    = errors.New("the session ended without cleaning up")
)

func dial(ctx context.Context, address string) (net.Conn, error) {
	if _, err := os.Lstat(address); err != nil {
		return nil, ErrAbsent
	}
	if err := checkPrivate(filepath.Dir(address)); err != nil {
		return nil, err
	}
	line, err := (&net.Dialer{Timeout: timeouts.SocketSilence}).DialContext(ctx, "unix", address)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, ErrAbsent
	case errors.Is(err, syscall.ECONNREFUSED):
		stale := fmt.Errorf("%w; its socket %s is now removed, so run again, or start kalku serve anew", errStale, address)
		return nil, errors.Join(stale, os.Remove(address))
	}
	return line, err
}

// call sends one request, and returns its last reply.
func call(ctx context.Context, address, kind string, request any, progress func(engine.Progress)) (protocol.Message, error) {
	line, err := dial(ctx, address)
	if err != nil {
		return protocol.Message{}, err
	}
	defer line.Close()
	defer context.AfterFunc(ctx, func() { _ = line.Close() })()
	bounded := boundedConn{line, maxSilence}
	conn := protocol.NewConn(bounded, bounded)
	var message protocol.Message
	for err = conn.Send(kind, request); err == nil; {
		if message, err = conn.Receive(); err != nil {
			break
		}
		var note engine.Progress
		switch message.Type {
		case protocol.TypeProgress:
			if err = message.Decode(&note); progress != nil {
				progress(note)
			}
		case protocol.TypeError:
			return message, errors.Join(message.Decode(&note), errors.New(note.Message))
		case typeDeclined:
			return message, ErrDeclined
		default:
			return message, nil
		}
	}
	if ctx.Err() != nil {
		return message, errors.New("the run was interrupted")
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return message, fmt.Errorf("the session has not answered for %v; end the process of kalku serve, and run again", maxSilence)
	}
	return message, fmt.Errorf("the session broke off (%w); see what kalku serve printed, and run again", err)
}

// Run has the session at address make a run.
func Run(ctx context.Context, address string, ask Request, progress func(engine.Progress)) (*report.Report, error) {
	ask.Version = Version
	message, err := call(ctx, address, typeRun, ask, progress)
	if err != nil {
		return nil, err
	}
	var reply answer
	if err := message.Decode(&reply); err != nil {
		return nil, err
	}
	return report.Read(bytes.NewReader(reply.Report))
}

// Stop ends the session at address.
func Stop(ctx context.Context, address string) error {
	_, err := call(ctx, address, typeStop, nil, nil)
	return err
}
