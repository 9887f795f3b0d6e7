package protocol

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"
)

func TestAMessageIsOneLineWithItsTypeAndFields(t *testing.T) {
	var line bytes.Buffer
	conn := NewConn(&line, &line)
	if err := errors.Join(conn.Send(TypeAbort, nil), conn.Send(TypeError, Note{Message: "a\nñ"})); err != nil {
		t.Fatal(err)
	}
	if want := `{"type":"abort"}` + "\n" + `{"type":"error","message":"a\nñ"}` + "\n"; line.String() != want {
		t.Errorf("got %q, want %q", &line, want)
	}
}

func TestUnknownFieldsAreIgnored(t *testing.T) {
	conn := NewConn(strings.NewReader(`{"later":[1],"type":"ready","version":1}`+"\r\n"), nil)
	var ready Ready
	message, err := conn.Receive()
	if err := errors.Join(err, message.Decode(&ready)); err != nil || message.Type != TypeReady || ready.Version != 1 {
		t.Errorf("got %q %+v, error %v", message.Type, ready, err)
	}
	if _, err := conn.Receive(); !errors.Is(err, io.EOF) {
		t.Errorf("got %v at the end", err)
	}
}

func TestALineOverTheLimitIsRefusedBothWays(t *testing.T) {
	long := strings.Repeat("x", MaxLine)
	conn := NewConn(strings.NewReader(long+long), io.Discard)
	_, received := conn.Receive()
	if sent := conn.Send(TypeError, Note{Message: long}); !errors.Is(sent, errTooLong) || !errors.Is(received, errTooLong) {
		t.Errorf("sending gave %v and receiving %v", sent, received)
	}
}
