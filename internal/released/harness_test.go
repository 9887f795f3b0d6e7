//go:build linux || darwin

package released_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/kalku/action/internal/cli"
	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/gittest"
	"github.com/kalku/action/internal/kalkutest"
	"github.com/kalku/action/workers"
)

const frozenDir = "../../testdata/released/"

type object = map[string]any

// The test binary is also the kalku command, and the released worker.
func TestMain(m *testing.M) {
	switch {
	case len(os.Args) > 1 && os.Args[1] == "kalku":
		os.Exit(cli.Main(os.Args[2:], workers.All, cli.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}))
	case len(os.Args) > 2 && os.Args[1] == "replay":
		os.Exit(replayWorker(os.Args[2]))
	}
	kalkutest.Main(m)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func frozen(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(frozenDir + name)
	must(t, err)
	return string(content)
}

func decode(t *testing.T, text string) (value object) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %q", err, text)
	}
	return value
}

func projectFiles(t *testing.T, name string) gittest.Files {
	files := gittest.Files{}
	for _, file := range txtar.Parse([]byte(frozen(t, "projects/"+name+".txtar"))).Files {
		files[file.Name] = string(file.Data)
	}
	return files
}

func project(t *testing.T, name string) *gittest.Repo {
	repo := gittest.New(t)
	repo.Commit(projectFiles(t, name))
	return repo
}

func command(t *testing.T, dir string, args ...string) *exec.Cmd {
	self, err := os.Executable()
	must(t, err)
	cmd := exec.CommandContext(t.Context(), self, append([]string{"kalku"}, args...)...)
	cmd.Dir = dir
	return cmd
}

// kalku runs a command that must end with the given exit code, and returns its standard output.
func kalku(t *testing.T, dir string, exit any, args ...string) string {
	t.Helper()
	var messages strings.Builder
	cmd := command(t, dir, args...)
	cmd.Stderr = &messages
	output, _ := cmd.Output()
	if got := cmd.ProcessState.ExitCode(); fmt.Sprint(got) != fmt.Sprint(exit) {
		t.Fatalf("kalku %s: exit %d, want %v\n%s%s", strings.Join(args, " "), got, exit, output, &messages)
	}
	return string(output)
}

// wantKept fails unless got has all that the release had; it may have more fields. The fields that
// may vary must still be there, with any value.
func wantKept(t *testing.T, released, got any, mayVary ...string) {
	t.Helper()
	for _, difference := range differences("", released, got, mayVary) {
		t.Error(difference)
	}
}

func differences(path string, released, got any, mayVary []string) (found []string) {
	switch released := released.(type) {
	case object:
		fields, _ := got.(object)
		for name, value := range released {
			if _, present := fields[name]; !present {
				found = append(found, fmt.Sprintf("%s.%s is gone; it was %v", path, name, value))
			} else if !slices.Contains(mayVary, name) {
				found = append(found, differences(path+"."+name, value, fields[name], mayVary)...)
			}
		}
		return found
	case []any:
		if items, isList := got.([]any); isList && len(items) == len(released) {
			for i := range released {
				found = append(found, differences(fmt.Sprintf("%s[%d]", path, i), released[i], items[i], mayVary)...)
			}
			return found
		}
	default:
		if released == got {
			return nil
		}
	}
	return []string{fmt.Sprintf("%s is %v; it was %v", path, got, released)}
}

// wantSameRun compares a new run's report with the release's. Wording, timing, commits and the order
// of the wekufe may differ.
func wantSameRun(t *testing.T, released, got object) {
	t.Helper()
	wantKept(t, keyedByID(released), keyedByID(got), "timing_ms", "toolchain", "hint", "why", "slow_path", "base", "head")
	warnings, _ := got["warnings"].([]any)
	if warnings = slices.DeleteFunc(warnings, func(w any) bool { return w == engine.RootWarning }); len(warnings) > 0 || got["errors"] != nil {
		t.Errorf("the run has the warnings %v and the errors %v", warnings, got["errors"])
	}
}

func keyedByID(report object) object {
	list, _ := report["wekufe"].([]any)
	byID := object{}
	for _, wekufe := range list {
		byID[wekufe.(object)["id"].(string)] = wekufe
	}
	report["wekufe"] = byID
	return report
}

// exchange is a request of a transcript, with the lines that came before the next request.
type exchange struct {
	request object
	replies []object
}

func (e exchange) lastReply() object { return e.replies[len(e.replies)-1] }

func readTranscript(text string) (exchanges []exchange, err error) {
	for line := range strings.Lines(text) {
		var message object
		if err := json.Unmarshal([]byte(line[len("> "):]), &message); err != nil {
			return nil, err
		}
		if last := len(exchanges) - 1; line[0] == '<' {
			exchanges[last].replies = append(exchanges[last].replies, message)
		} else {
			exchanges = append(exchanges, exchange{request: message})
		}
	}
	return exchanges, nil
}
