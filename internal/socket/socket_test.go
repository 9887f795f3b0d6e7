package socket

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/report"
)

func listening(t *testing.T, silence time.Duration) (net.Listener, string) {
	t.Helper()
	usualSilence, usualHeartbeat := maxSilence, heartbeat
	maxSilence, heartbeat = silence, time.Millisecond
	// The path of t.TempDir can be too long for a socket.
	dir, err := os.MkdirTemp("", "socket")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		maxSilence, heartbeat = usualSilence, usualHeartbeat
		_ = os.RemoveAll(dir)
	})
	listener, err := Listen(t.Context(), filepath.Join(dir, "s"))
	if err != nil {
		t.Fatal(err)
	}
	return listener, filepath.Join(dir, "s")
}

func serve(t *testing.T, listener net.Listener, server *Server) {
	t.Helper()
	ended := make(chan error)
	go func() { ended <- server.Serve(t.Context(), listener) }()
	t.Cleanup(func() {
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
}

func TestAClientGivesUpOnASessionThatNeverAnswers(t *testing.T) {
	listener, address := listening(t, 10*time.Millisecond)
	defer listener.Close()
	if _, err := Run(t.Context(), address, Request{}, nil); !strings.Contains(fmt.Sprint(err), "has not answered") {
		t.Errorf("got %v", err)
	}
}

func TestASessionHangsUpOnAClientThatNeverAsks(t *testing.T) {
	listener, address := listening(t, 10*time.Millisecond)
	serve(t, listener, &Server{Idle: time.Hour})
	line, err := dial(t.Context(), address)
	if err != nil {
		t.Fatal(err)
	}
	defer line.Close()
	if _, err := line.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("got %v", err)
	}
}

func TestASessionAtWorkRepeatsItsProgress(t *testing.T) {
	listener, address := listening(t, time.Minute)
	repeated := make(chan struct{})
	serve(t, listener, &Server{Idle: time.Hour, Run: func(_ context.Context, _ Request, tell func(engine.Progress)) (*report.Report, error) {
		tell(engine.Progress{Message: "building"})
		<-repeated
		return report.Failure(report.Scope{}, errors.New("the end")), nil
	}})
	heard := 0
	r, err := Run(t.Context(), address, Request{}, func(step engine.Progress) {
		if step.Message != "building" {
			return
		}
		if heard++; heard == 3 {
			close(repeated)
		}
	})
	if err != nil || r.Errors[0] != "the end" {
		t.Errorf("got %v, %v", r, err)
	}
}
