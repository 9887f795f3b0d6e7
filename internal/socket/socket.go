// Package socket carries runs between kalku serve and its clients. docs/session.md has the protocol.
package socket

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/kalku/action/internal/timeouts"
)

// Version is that of the protocol.
const Version = 1

const (
	typeRun      = "run"
	typeStop     = "stop"
	typeStopped  = "stopped"
	typeReport   = "report"
	typeDeclined = "declined"
)

// Request is a client's request for a run.
type Request struct {
	Version int `json:"version"`
	// Args are those of kalku run, as if it were started in Dir.
	Dir  string   `json:"dir"`
	Args []string `json:"args"`
	// EnvironmentKey, if given, must equal the server's.
	EnvironmentKey string `json:"surroundings,omitempty"`
}

type answer struct {
	Report json.RawMessage `json:"report"`
}

// Tests shorten these.
var maxSilence, heartbeat = timeouts.SocketSilence, timeouts.SocketHeartbeat

// boundedConn fails a read or a write that the other end keeps waiting for longer than limit.
type boundedConn struct {
	conn  net.Conn
	limit time.Duration
}

func (c boundedConn) Read(p []byte) (int, error) {
	if err := c.conn.SetReadDeadline(time.Now().Add(c.limit)); err != nil {
		return 0, err
	}
	return c.conn.Read(p)
}

// Write closes the connection when it fails, so that later writes do not each wait again.
func (c boundedConn) Write(p []byte) (int, error) {
	if err := c.conn.SetWriteDeadline(time.Now().Add(c.limit)); err != nil {
		return 0, err
	}
	n, err := c.conn.Write(p)
	if err != nil {
		_ = c.conn.Close()
	}
	return n, err
}

// Address is where the session of the checkout at root listens.
func Address(root string) string {
	sum := sha256.Sum256([]byte(root))
	folder := filepath.Join(cmp.Or(os.Getenv("XDG_RUNTIME_DIR"), os.TempDir()), fmt.Sprint("kalku-", os.Getuid()))
	return filepath.Join(folder, fmt.Sprintf("%x.sock", sum[:6]))
}

// checkPrivate refuses a folder where another user could listen, or connect.
func checkPrivate(folder string) error {
	info, err := os.Lstat(folder)
	if err != nil {
		return err
	}
	if !info.IsDir() || info.Mode().Perm()&0o077 != 0 || int(info.Sys().(*syscall.Stat_t).Uid) != os.Getuid() {
		return fmt.Errorf("%s is not a folder of yours alone; remove it, or set XDG_RUNTIME_DIR to one that is", folder)
	}
	return nil
}
