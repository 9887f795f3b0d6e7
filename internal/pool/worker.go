package pool

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/kalku/action/internal/protocol"
)

// Worker is a running worker. It takes one request at a time.
type Worker struct {
	process *Process
	family  family
	conn    *protocol.Conn
	pipes   []*os.File
	// inbox is closed after the last message; garbled then says if the line broke rather than ended.
	inbox   chan protocol.Message
	garbled error
	closed  bool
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
		process: process,
		family:  family{root: process.keeper.Process.Pid},
		conn:    protocol.NewConn(replies, requests),
		pipes:   []*os.File{requests, replies},
		inbox:   make(chan protocol.Message, 16),
	}
	go w.listen()
	go func() {
		// A child of the dead worker may hold the pipes open; its last words are in them by now.
		<-process.ended
		for _, pipe := range w.pipes {
			_ = pipe.SetDeadline(time.Now().Add(time.Second))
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
				w.garbled = err
			}
			return
		}
		w.inbox <- message
	}
}

// Call sends a request and decodes the reply of type want into reply, which may be nil.
// Messages before it go to event, which may be nil too. After an error the worker is closed.
func (w *Worker) Call(ctx context.Context, kind string, request any, want string, reply any, event func(protocol.Message) error) (err error) {
	defer w.closeOn(&err)
	if err := w.send(ctx, kind, request); err != nil {
		return err
	}
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case message, ok := <-w.inbox:
			if err := w.vet(message, ok); err != nil {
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

// send leaves a broken pipe to the reading side, which can say why the worker went.
func (w *Worker) send(ctx context.Context, kind string, request any) error {
	defer context.AfterFunc(ctx, func() { _ = w.pipes[0].SetDeadline(time.Now()) })()
	if err := w.conn.Send(kind, request); err != nil && !errors.As(err, new(*os.PathError)) {
		return err
	}
	return nil
}

// vet handles what any request may get: the end of the line, an error or progress.
func (w *Worker) vet(message protocol.Message, ok bool) error {
	if !ok {
		if w.garbled != nil {
			return fmt.Errorf("the worker broke the protocol: %w", w.garbled)
		}
		w.awaitEnd(time.Second)
		w.Close()
		return fmt.Errorf("%w: %s", errDied, w.process.obituary())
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

// Weigh notes the memory that the worker holds while no test runs.
func (w *Worker) Weigh() { w.idle = resident(w.family.members()) }

// KillOrphans ends the processes that tests left behind.
func (w *Worker) KillOrphans() { w.family.killOrphans(w.process.pid) }

// Alive reports whether the worker can take another request.
func (w *Worker) Alive() bool { return !w.closed }

// Shutdown asks an idle worker to leave, and closes it.
func (w *Worker) Shutdown() {
	if w.Alive() && w.conn.Send(protocol.TypeShutdown, nil) == nil {
		w.awaitEnd(100 * time.Millisecond)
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

func (w *Worker) awaitEnd(patience time.Duration) {
	select {
	case <-w.process.ended:
	case <-time.After(patience):
	}
}
