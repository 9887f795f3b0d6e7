package process

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/internal/timeouts"
)

// Worker is a running worker. It takes one request at a time.
type Worker struct {
	process     *Process
	processTree processTree
	conn        *protocol.Conn
	pipes       []*os.File
	// inbox is closed after the last message; protocolErr then says if the line broke rather than ended.
	inbox       chan protocol.Message
	protocolErr error
	closed      bool
	// idle is the memory it holds between casts, which the ceiling allows for.
	idle int64
	// OnProgress, if set, gets the worker's progress messages.
	OnProgress func(message string)
}

// errDied is wrapped by the error of a request whose worker's process ended.
var errDied = errors.New("the worker died")

// Start starts a worker. Its first request must be hello.
func Start(spec Spec) (*Worker, error) {
	theirInput, requests, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirInput.Close()
	replies, theirOutput, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, requests.Close())
	}
	defer theirOutput.Close()
	process, err := start(spec, theirInput, theirOutput)
	if err != nil {
		return nil, errors.Join(err, requests.Close(), replies.Close())
	}
	w := &Worker{
		process:     process,
		processTree: processTree{root: process.subreaper.Process.Pid},
		conn:        protocol.NewConn(replies, requests),
		pipes:       []*os.File{requests, replies},
		inbox:       make(chan protocol.Message, 16),
	}
	go w.listen()
	go func() {
		// A child of the dead worker may hold the pipes open; its output is in them by now.
		<-process.ended
		for _, pipe := range w.pipes {
			_ = pipe.SetDeadline(time.Now().Add(timeouts.LastOutput))
		}
	}()
	return w, nil
}

func (w *Worker) listen() {
	defer close(w.inbox)
	for {
		message, err := w.conn.Receive()
		if err != nil {
			if !errors.Is(err, io.EOF) && !errors.Is(err, os.ErrDeadlineExceeded) {
				w.protocolErr = err
			}
			return
		}
		w.inbox <- message
	}
}

// Call sends a request and decodes the reply of type want into reply, which may be nil.
// Messages before it go to event, which may be nil too. After an error the worker is closed.
func (w *Worker) Call(ctx context.Context, kind string, request any, want string, reply any, event func(protocol.Message) error) (err error) {
	ctx, cancel := timeouts.Within(ctx, limitFor(kind), "the worker's "+kind+" step")
	defer cancel()
	defer w.closeOn(&err)
	if err := w.send(ctx, kind, request); err != nil {
		return err
	}
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case message, ok := <-w.inbox:
			if err := w.intercept(message, ok); err != nil {
				return err
			}
			switch {
			case message.Type == want && reply == nil:
				return nil
			case message.Type == want:
				return message.Decode(reply)
			case event != nil:
				if err := event(message); err != nil {
					return err
				}
			}
		}
	}
}

func limitFor(request string) time.Duration {
	switch request {
	case protocol.TypeHello:
		return timeouts.Hello
	case protocol.TypeReset, protocol.TypeReload, protocol.TypeAdopt:
		return timeouts.Refresh
	}
	return timeouts.ProjectCommand
}

// Notify sends a message that has no reply.
func (w *Worker) Notify(ctx context.Context, kind string, body any) error {
	ctx, cancel := timeouts.Within(ctx, timeouts.Refresh, "sending to the worker")
	defer cancel()
	return w.send(ctx, kind, body)
}

// send leaves a broken pipe to the reading side, which can say why the worker went.
func (w *Worker) send(ctx context.Context, kind string, request any) error {
	defer context.AfterFunc(ctx, func() { _ = w.pipes[0].SetDeadline(time.Now()) })()
	if err := w.conn.Send(kind, request); err != nil && !errors.As(err, new(*os.PathError)) {
		return err
	}
	return nil
}

// intercept handles what any request may get: the end of the line, an error or progress.
func (w *Worker) intercept(message protocol.Message, ok bool) error {
	if !ok {
		if w.protocolErr != nil {
			return fmt.Errorf("the worker broke the protocol: %w", w.protocolErr)
		}
		w.awaitEnd(timeouts.LastOutput)
		w.Close()
		return fmt.Errorf("%w: %s", errDied, w.process.exitSummary())
	}
	if message.Type != protocol.TypeError && message.Type != protocol.TypeProgress {
		return nil
	}
	var note protocol.Note
	if err := message.Decode(&note); err != nil {
		return err
	}
	if message.Type == protocol.TypeError {
		return errors.New(note.Message)
	}
	if w.OnProgress != nil {
		w.OnProgress(note.Message)
	}
	return nil
}

// RecordIdleMemory notes the memory that the worker holds while no test runs.
func (w *Worker) RecordIdleMemory() { w.idle = resident(w.processTree.members()) }

// KillOrphans ends the processes that tests left behind.
func (w *Worker) KillOrphans() { w.processTree.killOrphans(w.process.pid) }

// Alive reports whether the worker can take another request.
func (w *Worker) Alive() bool { return !w.closed }

// Shutdown asks an idle worker to leave, waits up to limit for that, and closes it.
func (w *Worker) Shutdown(limit time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), timeouts.LastOutput)
	defer cancel()
	if w.Alive() && w.send(ctx, protocol.TypeShutdown, nil) == nil {
		w.awaitEnd(limit)
	}
	w.Close()
}

// Close kills the worker with all its descendants.
func (w *Worker) Close() {
	if w.closed {
		return
	}
	w.closed = true
	w.process.Close()
	for _, pipe := range w.pipes {
		_ = pipe.Close()
	}
	for range w.inbox { // Drained, so that listen can end.
	}
}

func (w *Worker) closeOn(err *error) {
	if *err != nil {
		w.Close()
	}
}

func (w *Worker) awaitEnd(limit time.Duration) {
	select {
	case <-w.process.ended:
	case <-time.After(limit):
	}
}
