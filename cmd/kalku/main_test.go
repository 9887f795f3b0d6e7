//go:build linux || darwin

package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/kalku/action/internal/gittest"
	"github.com/kalku/action/internal/report"
)

// TestMain puts this binary on PATH as kalku.
func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"kalku": main}) }

// shop is a repository that holds the bundled example, committed on main.
func shop(t *testing.T) *gittest.Repo {
	t.Helper()
	repo := gittest.New(t)
	must(t, os.CopyFS(repo.Root, os.DirFS("../../examples/shop")))
	repo.Commit(nil)
	return repo
}

// kalku is the command in a repository, with a cache and a temporary directory of its own.
func kalku(t *testing.T, repo *gittest.Repo, args ...string) (cmd *exec.Cmd, temp string) {
	t.Helper()
	temp = t.TempDir()
	cmd = exec.Command("kalku", args...)
	cmd.Dir, cmd.Env = repo.Root, append(os.Environ(), "TMPDIR="+temp, "KALKU_CACHE_DIR="+t.TempDir())
	return cmd, temp
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// TestScripts runs each script in a repository of the example. The script's own files are in $WORK.
func TestScripts(t *testing.T) {
	goCache, err := exec.Command("go", "env", "GOCACHE").Output()
	must(t, err)
	schema, err := filepath.Abs("../../docs/report.schema.json")
	must(t, err)
	scripts, err := filepath.Glob("testdata/*.txtar")
	must(t, err)
	if testing.Short() {
		// These build nothing.
		scripts = []string{"testdata/bad_input.txtar", "testdata/hidden.txtar"}
	}
	testscript.Run(t, testscript.Params{
		Files:               scripts,
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Cd = shop(t).Root
			env.Vars = append(env.Vars,
				"SHOP="+env.Cd, "SCHEMA="+schema,
				"HOME="+env.WorkDir, "GOCACHE="+strings.TrimSpace(string(goCache)), "KALKU_CACHE_DIR="+filepath.Join(env.WorkDir, "cache"),
				"TOOLS="+filepath.Join(cmp.Or(os.Getenv("KALKU_TOOLS"), "/KALKU_TOOLS-is-not-set"), "cli"),
				"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com",
			)
			return nil
		},
		Condition: func(name string) (bool, error) {
			if name != "root" {
				return false, fmt.Errorf("unknown condition %q", name)
			}
			return os.Geteuid() == 0, nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "replace": replace, "conforms": conforms, "samereport": sameReport, "idof": idOf,
		},
	})
}

// exits CODE PROGRAM ARG... is exec with an exact exit code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit %d, want %s", code, args[0])
	}
}

// replace FILE OLD NEW edits a file.
func replace(ts *testscript.TestScript, _ bool, args []string) {
	text := ts.ReadFile(args[0])
	if !strings.Contains(text, args[1]) {
		ts.Fatalf("%s does not hold %q", args[0], args[1])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.Replace(text, args[1], args[2], 1)), 0o644))
}

// conforms SCHEMA FILE validates JSON against a published schema. It can be negated.
func conforms(ts *testscript.TestScript, negated bool, args []string) {
	schema, err := jsonschema.NewCompiler().Compile(args[0])
	ts.Check(err)
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(ts.ReadFile(args[1])))
	ts.Check(err)
	if err := schema.Validate(document); (err != nil) != negated {
		ts.Fatalf("validation gave: %v", err)
	}
}

func savedReport(ts *testscript.TestScript, file string) *report.Report {
	r, err := report.Read(strings.NewReader(ts.ReadFile(file)))
	ts.Check(err)
	return r
}

// samereport A B compares all but the timing of two reports.
func sameReport(ts *testscript.TestScript, _ bool, args []string) {
	a, b := savedReport(ts, args[0]), savedReport(ts, args[1])
	a.Timing = b.Timing
	if !reflect.DeepEqual(a, b) {
		ts.Fatalf("the reports differ:\n%s\n%s", ts.ReadFile(args[0]), ts.ReadFile(args[1]))
	}
}

// idof REPORT OUTCOME sets $ID and $WAIVER to those of the first wekufe with that outcome.
func idOf(ts *testscript.TestScript, _ bool, args []string) {
	found := savedReport(ts, args[0]).Open(report.Outcome(args[1]))
	if len(found) == 0 {
		ts.Fatalf("nothing in %s is %s", args[0], args[1])
	}
	ts.Setenv("ID", found[0].ID)
	ts.Setenv("WAIVER", found[0].WaiverLine())
}
