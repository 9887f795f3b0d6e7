package engine_test

import (
	"testing"

	"github.com/kalku/action/internal/config"
	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/gittest"
	"github.com/kalku/action/internal/kalkutest"
	"github.com/kalku/action/internal/report"
)

// parrot is a worker with one site and one test that answers every cast with its argument.
const parrot = `while read -r line; do case $line in
	*'"hello"'*) echo '{"type":"ready","version":1}' ;;
	*'"prepare"'*) echo '{"type":"prepared"}' ;;
	*'"build"'*) echo '{"type":"built"}' ;;
	*'"sites"'*) echo '{"type":"sites","sites":[{"file":"gate.sh","start":0,"end":1,"spell":"compare"}]}' ;;
	*'"baseline"'*) echo '{"type":"suite","id":"s"}
{"type":"test","id":"t","suite":"s","status":"passed","reached":[1]}
{"type":"baseline"}' ;;
	*'"cast"'*) echo "$0" ;;
	*) exit ;;
esac; done`

func runWorker(t *testing.T, command ...string) *report.Report {
	t.Helper()
	return kalkutest.Run(t, shellProject(t, gittest.Files{"gate.sh": gate}).Root, func(req *engine.Request) {
		req.Config.Workers["shell"] = config.Worker{Command: command, Extensions: []string{".sh"}}
	})
}

func TestAReplyWithoutProofIsAnErrorAndNoVerdict(t *testing.T) {
	for reply, why := range map[string]string{
		`{"type":"cast","status":"passed","loaded":true}`: "no test ran",
		`{"type":"cast","status":"passed","ran":["t"]}`:   "could not show",
		`{"type":"cast","status":"failed","test":"else"}`: "not asked for",
		`{"type":"cast","status":"fine"}`:                 "unknown status",
		`{"type":"error","message":"disk full"}`:          "disk full",
		`PASS`:                                            "logs belong on standard error",
	} {
		r := runWorker(t, "sh", "-c", parrot, reply)
		wantOutcomes(t, r, report.ExitUnmeasured, report.Error)
		wantText(t, []string{r.Wekufe[0].Why}, why)
	}
}

func TestAWorkerThatCannotStartSaysWhy(t *testing.T) {
	for want, command := range map[string][]string{
		"cannot start no-such-worker": {"no-such-worker"},
		"exit status 7\nno compiler":  {"sh", "-c", "echo no compiler >&2; exit 7"},
		"protocol version 9":          {"sh", "-c", `echo '{"type":"ready","version":9}'; cat >/dev/null`},
	} {
		r := runWorker(t, command...)
		wantOutcomes(t, r, report.ExitUnmeasured)
		wantText(t, r.Errors, want)
	}
}
