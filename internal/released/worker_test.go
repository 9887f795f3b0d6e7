//go:build linux || darwin

package released_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kalku/action/internal/gittest"
)

func TestTheReleasedWorkerGivesTheSameRun(t *testing.T) {
	self, err := os.Executable()
	must(t, err)
	transcript, err := filepath.Abs(frozenDir + "worker.transcript")
	must(t, err)
	repo := project(t, "go")
	repo.Commit(gittest.Files{
		".kalku.toml": fmt.Sprintf("[workers.go]\ncommand = [%q, 'replay', %q]\nextensions = ['.go']\nmanifests = ['go.mod']\n", self, transcript),
	})
	run := []string{"run", "--all", "--no-cache", "--workers", "2", "--format", "json"}
	got := decode(t, kalku(t, repo.Root, 1, run...))
	wantSameRun(t, decode(t, frozen(t, "reports/go.json")), got)

	// A proposed line is a waiver once a person has moved it. This one waives the only open finding.
	repo.Write(gittest.Files{".kalku/equivalent": projectFiles(t, "go")[".kalku/equivalent"] + frozen(t, "dot-kalku/equivalent.proposed")})
	kalku(t, repo.Root, 0, run...)
}

// replayed is a worker that answers from a transcript. It looks each request up, since an engine may
// send casts and controls in another order, or more of them.
type replayed struct {
	exchanges []exchange
	requests  *json.Decoder
	// keys gives each site's key in this run by its key in the transcript.
	keys map[any]any
}

func replayWorker(transcript string) int {
	text, err := os.ReadFile(transcript)
	worker := replayed{requests: json.NewDecoder(os.Stdin)}
	if err == nil {
		worker.exchanges, err = readTranscript(string(text))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	for {
		var request object
		if worker.requests.Decode(&request) != nil || request["type"] == "shutdown" {
			return 0
		}
		if err := worker.answer(request); err != nil {
			send(object{"type": "error", "message": err.Error()})
		}
	}
}

func send(message object) { _ = json.NewEncoder(os.Stdout).Encode(message) }

func (w *replayed) answer(request object) error {
	kind := request["type"]
	i := slices.IndexFunc(w.exchanges, func(e exchange) bool { return e.request["type"] == kind })
	switch {
	case kind == "abort":
		return nil
	case kind == "reset", kind == "reload":
		send(object{"type": kind})
		return nil
	case i < 0:
		return fmt.Errorf("the released worker knows no request %q", kind)
	}
	mayVary := []string{"worker", "lead", "tree", "scratch", "shared", "cache", "origin", "memory_limit_mb", "sites", "site", "tests", "in_order", "control"}
	if lost := differences(fmt.Sprint(kind), w.exchanges[i].request, request, mayVary); len(lost) > 0 {
		return fmt.Errorf("the request has changed: %s", strings.Join(lost, "; "))
	}
	switch kind {
	case "cast":
		return w.cast(request)
	case "build":
		w.matchKeys(w.exchanges[i].request, request)
	}
	for _, reply := range w.exchanges[i].replies {
		send(w.withNewKeys(reply))
	}
	return nil
}

func sameSite(released, site any) bool {
	return len(differences("", released, site, []string{"key"})) == 0
}

func (w *replayed) matchKeys(released, build object) {
	w.keys = map[any]any{}
	for _, old := range released["sites"].([]any) {
		for _, site := range build["sites"].([]any) {
			if sameSite(old, site) {
				w.keys[old.(object)["key"]] = site.(object)["key"]
			}
		}
	}
}

func (w *replayed) withNewKeys(reply object) object {
	reply = maps.Clone(reply)
	for _, field := range []string{"reached", "inert", "changed"} {
		old, _ := reply[field].([]any)
		delete(reply, field)
		var keys []any
		for _, key := range old {
			if w.keys[key] != nil {
				keys = append(keys, w.keys[key])
				reply[field] = keys
			}
		}
	}
	return reply
}

// cast relies on the project: one test reaches each site, so controls and all other tests pass.
func (w *replayed) cast(request object) error {
	i := slices.IndexFunc(w.exchanges, func(e exchange) bool {
		return e.request["control"] == false && sameSite(e.request["site"], request["site"])
	})
	if i < 0 {
		return fmt.Errorf("the release never cast %v", request["site"])
	}
	send(object{"type": "running"})
	tests := request["tests"].([]any)
	reaching := slices.Index(tests, w.exchanges[i].request["tests"].([]any)[0])
	if request["control"] == true || reaching < 0 {
		send(object{"type": "cast", "status": "passed", "ran": tests, "loaded": true})
		return nil
	}
	if w.exchanges[i+1].request["type"] == "abort" {
		i++
		if err := w.requests.Decode(new(object)); err != nil {
			return err
		}
	}
	reply := maps.Clone(w.exchanges[i].lastReply())
	if reply["status"] != "passed" {
		tests = tests[:reaching+1]
	}
	reply["ran"] = tests
	send(reply)
	return nil
}
