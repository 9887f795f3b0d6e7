//go:build linux || darwin

package released_test

import (
	"bufio"
	"encoding/json"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/kalku/action/internal/kalkutest"
)

func TestASessionAnswersTheReleasedClient(t *testing.T) {
	kalkutest.SkipIfShort(t)
	exchanges, err := readTranscript(frozen(t, "session.transcript"))
	must(t, err)
	root := project(t, "go").Root
	server := command(t, root, "serve")
	server.Stderr = os.Stderr
	output, err := server.StdoutPipe()
	must(t, err)
	must(t, server.Start())
	address, err := bufio.NewReader(output).ReadString('\n')
	must(t, err)

	for _, released := range exchanges {
		if released.request["dir"] != nil {
			released.request["dir"] = root
		}
		got, want := ask(t, strings.TrimSpace(address), released.request), released.lastReply()
		if report, isReport := got["report"].(object); isReport && want["type"] == "report" {
			wantSameRun(t, want["report"].(object), report)
		} else {
			wantKept(t, want, got, "message")
		}
	}
	must(t, server.Wait())
}

// ask returns the first reply that is not progress.
func ask(t *testing.T, address string, request object) object {
	conn, err := net.Dial("unix", address)
	must(t, err)
	defer conn.Close()
	must(t, json.NewEncoder(conn).Encode(request))
	for replies := json.NewDecoder(conn); ; {
		var reply object
		must(t, replies.Decode(&reply))
		if reply["type"] != "progress" {
			return reply
		}
	}
}
