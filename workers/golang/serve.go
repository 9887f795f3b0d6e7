package golang

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/kalku/action/internal/protocol"
)

// request is a message, with a context that ends if it is aborted.
type request struct {
	protocol.Message
	ctx context.Context
}

// Serve speaks the worker protocol until it is told to stop, and returns an exit code.
func Serve(in io.Reader, out io.Writer) int {
	w := &worker{conn: protocol.NewConn(in, out)}
	requests := make(chan request, 1)
	var broken error
	go func() {
		defer close(requests)
		broken = listen(w.conn, requests)
	}()
	for r := range requests {
		if r.Type == protocol.TypeSuite || r.Type == protocol.TypeTest {
			w.incoming.add(w.plan, r.Message)
			continue
		}
		kind, reply, err := w.answer(r.ctx, r.Message)
		if err != nil {
			kind, reply = protocol.TypeError, protocol.Note{Message: explain(err).Error()}
		}
		if err := w.conn.Send(kind, reply); err != nil {
			fmt.Fprintln(os.Stderr, err)
			return 1
		}
	}
	if broken != nil {
		fmt.Fprintln(os.Stderr, broken)
		return 1
	}
	return 0
}

// listen reads on while a request is served, so that an abort or the end of the input can stop it.
func listen(conn *protocol.Conn, requests chan<- request) error {
	conversation, end := context.WithCancel(context.Background())
	defer end()
	abort := func() {}
	for {
		message, err := conn.Receive()
		switch {
		case errors.Is(err, io.EOF), message.Type == protocol.TypeShutdown:
			return nil
		case err != nil:
			return err
		case message.Type == protocol.TypeAbort:
			abort()
		case message.Type == protocol.TypeCast, message.Type == protocol.TypeWitness:
			abort()
			cast, cancel := context.WithCancel(conversation)
			abort = cancel
			requests <- request{message, cast}
		default:
			requests <- request{message, conversation}
		}
	}
}

func (w *worker) answer(ctx context.Context, message protocol.Message) (kind string, reply any, err error) {
	switch message.Type {
	case protocol.TypeHello:
		return serve(ctx, message, protocol.TypeReady, w.greet)
	case protocol.TypePrepare, protocol.TypeUpdate:
		return serve(ctx, message, protocol.TypePrepared, w.prepare)
	case protocol.TypeSites:
		return serve(ctx, message, protocol.TypeSites, w.analysis.findSites)
	case protocol.TypeBuild:
		return serve(ctx, message, protocol.TypeBuilt, w.build)
	case protocol.TypeBaseline:
		return serve(ctx, message, protocol.TypeBaseline, w.baseline)
	case protocol.TypeAdopt:
		return protocol.TypeAdopt, nil, w.adopt()
	case protocol.TypeCast:
		return serve(ctx, message, protocol.TypeCast, w.cast)
	case protocol.TypePlain:
		return serve(ctx, message, protocol.TypePlain, w.plain)
	case protocol.TypeWitness:
		return serve(ctx, message, protocol.TypeWitness, w.witness)
	case protocol.TypeReset, protocol.TypeReload:
		// Each cast is a new process, so there is nothing to undo.
		return message.Type, nil, nil
	}
	return "", nil, fmt.Errorf("the Go worker does not know the request %q", message.Type)
}

func serve[Body, Reply any](ctx context.Context, message protocol.Message, kind string, handle func(context.Context, Body) (Reply, error)) (string, any, error) {
	var body Body
	if err := message.Decode(&body); err != nil {
		return "", nil, err
	}
	reply, err := handle(ctx, body)
	return kind, reply, err
}
