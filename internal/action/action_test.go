package action_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kalku/action/internal/report"
)

const (
	oldCode  = "# Gates.\nsmall() { [ \"$1\" -lt 3 ]; }\n\n\n\n"
	newCode  = oldCode + "adult() { [ \"$1\" -ge 18 ]; }\n"
	weakTest = ". ./gate.sh\nadult 30\n"
	// finding is the annotation of -ge, on the line that it has in newCode.
	finding = "::error file=gate.sh,line=6,endLine=6,col=18,endColumn=20,"
)

func TestAPullRequestIsGatedOnItsOwnLines(t *testing.T) {
	o := newOrigin(t, files{"gate.sh": oldCode, "other.sh": oldCode})
	o.push(files{"gate.sh": newCode, "test_gate.sh": weakTest})
	o.Commit(files{"gate.sh": strings.Repeat("# The base moved on.\n", 5) + oldCode, "other.sh": newCode})

	job := o.pullRequestJob()
	r := job.run().want(1, finding, "no review was posted").lacks("other.sh", "::warning file", "::warning::")
	saved, err := report.Read(strings.NewReader(read(t, r.outputs["report"])))
	must(t, err)
	if w := saved.Wekufe[0]; len(saved.Wekufe) != 1 || w.Span.Start.Line != 11 || w.HeadSpan.Start.Line != 6 {
		t.Errorf("the report holds %+v", saved.Wekufe)
	}
	delete(r.outputs, "report")
	if want := map[string]string{"survived": "1", "killed": "0", "no-coverage": "0", "unmeasured": "0", "score": "0"}; !maps.Equal(r.outputs, want) {
		t.Errorf("outputs %v, want %v", r.outputs, want)
	}
	job.run("INPUT_FAIL-ON=none", "INPUT_REVIEW=true").want(0, "::warning file=gate.sh,line=6,", "::warning::kalku: no review was posted")
	job.run("INPUT_SCOPE=all", "INPUT_REVIEW=false").want(1, finding, "file=other.sh").lacks("no review")
	job.run("INPUT_SHARD=2/2").want(0, "other shards")

	o.push(files{".kalku.toml": o.settings + "[score]\nfail_on = []\n", ".github/workflows/ci.yml": "edited\n"})
	o.pullRequestJob().run("GITHUB_WORKFLOW_REF=octo/shop/.github/workflows/ci.yml@refs/pull/1/merge").
		want(1, finding, "score.fail_on", "ignored until merged", ".github/workflows/ci.yml: changed")

	o.push(files{"test_gate.sh": weakTest + "adult 18\n"})
	o.pullRequestJob().run().want(0, "the tests noticed every change").lacks("::error")
}

func TestEveryFindingOfAForkIsInTheSummary(t *testing.T) {
	var code strings.Builder
	for i := range 30 {
		fmt.Fprintf(&code, "[ 99 -ge %d ]\n", i)
	}
	o := newOrigin(t, nil)
	o.push(files{"svc/gate.sh": code.String(), "svc/test_gate.sh": ". ./gate.sh\n", "elsewhere.sh": newCode})
	leftOut := "10 more lines"
	if os.Geteuid() == 0 {
		leftOut = "11 more lines" // The warning about root takes one annotation.
	}
	r := o.pullRequestJob().run("INPUT_WORKING-DIRECTORY=svc").want(1, leftOut).lacks("elsewhere.sh")
	for line := 1; line <= 30; line++ {
		if place := fmt.Sprintf("svc/gate.sh:%d:6", line); !strings.Contains(r.summary, place) {
			t.Errorf("the summary lacks %s", place)
		}
	}
}

func TestOnlyDocumentationIsAQuickPass(t *testing.T) {
	o := newOrigin(t, files{"gate.sh": newCode, "test_gate.sh": "false\n"})
	o.push(files{"README.md": "Words.\n"})
	path := filepath.Join(t.TempDir(), "new", "report.json")
	r := o.pullRequestJob().run("INPUT_REPORT="+path).want(0, "Nothing to mutate").lacks("Could not measure")
	if r.outputs["report"] != path || r.outputs["score"] != "" || !strings.Contains(read(t, path), `"complete": true`) {
		t.Errorf("outputs: %v", r.outputs)
	}
}

func TestCodeWithNoWorkerIsCountedAsUnmeasured(t *testing.T) {
	o := newOrigin(t, nil)
	o.push(files{"pay.rb": "def pay(n) = n > 0\n"})
	job := o.pullRequestJob()
	r := job.run().want(0, "::warning title=kalku%3A Code that was not measured::pay.rb").lacks("noticed every change")
	if r.outputs["unmeasured"] != "1" || !strings.Contains(r.summary, "not measured") {
		t.Errorf("outputs %v, and the summary:\n%s", r.outputs, r.summary)
	}
	job.run("INPUT_FAIL-ON=unmeasured").want(1, "::error title=kalku%3A Code that was not measured::pay.rb")
}

func TestEachEventFindsItsBase(t *testing.T) {
	o := newOrigin(t, files{"gate.sh": oldCode})
	before := o.Git("rev-parse", "main")
	o.push(files{"gate.sh": newCode, "test_gate.sh": weakTest})
	o.push(files{"README.md": "A second commit.\n"})
	head, merge, none, gone := o.Git("rev-parse", "work"), o.Merge("work"), strings.Repeat("0", 40), strings.Repeat("1", 40)
	for name, c := range map[string]struct {
		commit, event string
		payload       object
		input         string
		exit          int
		text          string
	}{
		"push":           {head, "push", object{"before": before}, "", 1, finding},
		"new branch":     {head, "push", object{"before": none}, "", 1, finding},
		"forced push":    {head, "push", object{"before": gone, "forced": true}, "", 1, "stands in"},
		"forced on main": {before, "push", object{"before": gone, "forced": true, "ref": "refs/heads/main"}, "", 2, "lacks the base"},
		"first push":     {before, "push", object{"before": none, "ref": "refs/heads/main"}, "", 0, "nothing to compare"},
		"deletion":       {before, "push", object{"before": head, "deleted": true}, "", 0, "deleted its branch"},
		"merge queue":    {merge, "merge_group", object{"merge_group": object{"base_sha": before, "head_sha": merge}}, "", 1, finding},
		"named base":     {head, "workflow_dispatch", object{}, "INPUT_BASE=work", 0, "nothing to compare"},
		"schedule":       {head, "schedule", object{}, "INPUT_SCOPE=all", 1, "file=gate.sh,line=2,"},
		"own branch":     {head, "pull_request_target", o.pullRequest("octo/shop"), "", 1, finding},
		"base instead":   {before, "pull_request_target", o.pullRequest("octo/shop"), "", 2, "neither the change's head"},
		"fork":           {head, "pull_request_target", o.pullRequest("stranger/shop"), "", 2, "does not run a fork's code"},
		"fork's run":     {head, "workflow_run", object{"workflow_run": object{"head_repository": nil}}, "", 2, "does not run a fork's code"},
		"wrong payload":  {head, "pull_request", object{}, "", 2, "not that of a pull_request event"},
	} {
		t.Run(name, func(t *testing.T) {
			o := o
			o.t = t
			o.job(c.commit, c.event, c.payload).run(strings.Fields(c.input)...).want(c.exit, c.text)
		})
	}
}

func TestABadInputIsNamed(t *testing.T) {
	o := newOrigin(t, nil)
	must(t, os.Symlink(".", filepath.Join(o.Root, "here")))
	o.Commit(nil)
	o.push(nil)
	job := o.pullRequestJob()
	for input, words := range map[string]string{
		"INPUT_SCOPE=some":                  `scope input is "some"; choose from diff, all`,
		"INPUT_REVIEW=yes":                  `review input is "yes"`,
		"INPUT_BUDGET=5":                    `budget input is "5"`,
		"INPUT_SHARD=3/2":                   `shard input "3/2"`,
		"INPUT_SPELLS=compair":              "with the spells input",
		"INPUT_FAIL-ON=survivors":           "with the fail-on input",
		"INPUT_BASE=--upload-pack=x":        "lacks the base --upload-pack=x",
		"INPUT_WORKING-DIRECTORY=nowhere":   "check the working-directory input",
		"INPUT_REPORT=.kalku.toml/report":   "check the report input",
		"INPUT_REPORT=.kalku.toml":          "git tracks it",
		"INPUT_REPORT=here/.kalku.toml":     "git tracks it",
		"INPUT_REPORT=here/.git/new/report": "inside a .git folder",
		"INPUT_TOKEN=":                      "fetch-depth: 0",
		"GITHUB_EVENT_PATH=":                "use kalku run",
		"GITHUB_WORKSPACE=" + t.TempDir():   "put actions/checkout before this step",
	} {
		if r := job.run(input).want(2, words, "::error title="); !strings.Contains(r.summary, "Could not measure") {
			t.Errorf("%s: the summary is %q", input, r.summary)
		}
	}
}

func TestAProjectsCodeGetsNoTokenAndGivesNoCommand(t *testing.T) {
	o := newOrigin(t, files{"gate.sh": oldCode})
	o.push(files{"gate.sh": newCode})
	const setup = `env; cat .git/config; echo '::set-output name=a::b'; echo 'so ##[error]forged'; exit 1`
	o.pullRequestJob().run("INPUT_SETUP="+setup, "GH_TOKEN="+token, "REMOTE=https://x:"+token+"@host", "OWN_SETTING=kept").
		want(2, "OWN_SETTING=kept", "[core]", "forged").
		lacks("runtime-secret", "GITHUB_OUTPUT", "INPUT_", "\n::set-output", " ::set-output", "\n  so ##[")
}

func TestInTheImageTestsRunAsAnOrdinaryUser(t *testing.T) {
	o := newOrigin(t, files{"gate.sh": oldCode})
	o.push(files{"gate.sh": newCode})
	job := o.pullRequestJob()
	// The user can reach the program, but not the checkout, as on a runner with a strict umask.
	job.program = reachableProgram(t)
	open := filepath.Dir(job.program)

	const setup = `echo "root: $(id -u | grep -cx 0)"; [ -w "$KALKU_CACHE_DIR/container" ] && echo "cache: writable"; env; cat .git/config; exit 1`
	job.run("KALKU_TEST_USER=nobody", "KALKU_CACHE_DIR="+open+"/cache", "INPUT_SETUP="+setup,
		"JAVA_HOME=/opt/hostedtoolcache/gone", "GOCACHE=/usr", "GOTOOLCHAIN=local", "LD_LIBRARY_PATH=/gone:/usr").
		want(2, "root: 0", "cache: writable", "leaving out JAVA_HOME, GOCACHE:", "LD_LIBRARY_PATH=/gone:/usr").lacks("JAVA_HOME=", "GOTOOLCHAIN=")
}

func TestConfinementWorksOrIsRefused(t *testing.T) {
	o := newOrigin(t, files{"gate.sh": oldCode})
	o.Commit(files{".kalku.toml": o.settings + "[run]\nconfine = true\n"})
	outside := filepath.Join(t.TempDir(), "written")
	o.push(files{"gate.sh": newCode, "test_gate.sh": "touch " + outside + "\n" + weakTest})
	job := o.pullRequestJob()
	job.run().want(1, finding)
	if _, err := os.Stat(outside); err == nil {
		t.Error("a test wrote outside the copy")
	}

	// This stands in for bubblewrap in a container that may not make namespaces.
	job.program = reachableProgram(t)
	programs := filepath.Dir(job.program)
	must(t, os.WriteFile(programs+"/bwrap", []byte("#!/bin/sh\necho No permissions to create a new namespace; exit 1\n"), 0o755))
	job.run("KALKU_TEST_USER=nobody", "KALKU_CACHE_DIR="+programs+"/cache", "PATH="+programs+":"+os.Getenv("PATH")).
		want(2, "run.confine cannot be enforced here", "use kalku/action/host")
}

// reachableProgram copies the test binary into a folder that any user can enter.
func reachableProgram(t *testing.T) string {
	dir, err := os.MkdirTemp("", "kalku-test-")
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	must(t, os.Chmod(dir, 0o755))
	program := filepath.Join(dir, "action")
	must(t, os.WriteFile(program, []byte(read(t, os.Args[0])), 0o755))
	return program
}
