package protocol

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
)

// MaxLine is the longest line either side accepts, in bytes.
const MaxLine = 64 << 20

// Message is a received line whose body is decoded once its type is known.
type Message struct {
	Type string
	line []byte
}

// Decode fills body from the message.
func (m Message) Decode(body any) error {
	if err := json.Unmarshal(m.line, body); err != nil {
		return fmt.Errorf("malformed %q message: %w", m.Type, err)
	}
	return nil
}

// Conn is one end of the line. Send may be called from several goroutines, Receive from one.
type Conn struct {
	lines   *bufio.Scanner
	writing sync.Mutex
	out     io.Writer
}

// NewConn reads messages from in and writes them to out.
func NewConn(in io.Reader, out io.Writer) *Conn {
	lines := bufio.NewScanner(in)
	lines.Buffer(make([]byte, 64<<10), MaxLine)
	return &Conn{lines: lines, out: out}
}

// Send writes one message. The body is a struct of this package, or nil.
func (c *Conn) Send(kind string, body any) error {
	line := fmt.Appendf(nil, `{"type":%q`, kind)
	if body != nil {
		object, err := json.Marshal(body)
		if err != nil {
			return err
		}
		if fields := object[1 : len(object)-1]; len(fields) > 0 {
			line = append(append(line, ','), fields...)
		}
	}
	if len(line)+2 > MaxLine {
		return errTooLong
	}
	c.writing.Lock()
	defer c.writing.Unlock()
	_, err := c.out.Write(append(line, '}', '\n'))
	return err
}

var errTooLong = fmt.Errorf("a protocol line is over the limit of %d MiB; run kalku on fewer files at a time", MaxLine>>20)

// Receive returns the next message, or io.EOF when the other side has closed the line.
func (c *Conn) Receive() (Message, error) {
	if !c.lines.Scan() {
		switch err := c.lines.Err(); {
		case err == nil:
			return Message{}, io.EOF
		case errors.Is(err, bufio.ErrTooLong):
			return Message{}, errTooLong
		default:
			return Message{}, err
		}
	}
	line := bytes.Clone(c.lines.Bytes())
	var head struct {
		Type string `json:"type"`
	}
	if json.Unmarshal(line, &head) != nil || head.Type == "" {
		return Message{}, fmt.Errorf("expected a JSON object with a type, got %.120q; logs belong on standard error", line)
	}
	return Message{Type: head.Type, line: line}, nil
}
