package engine_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/tools/txtar"

	"github.com/kalku/action/internal/analysis"
	"github.com/kalku/action/internal/analysis/foreign"
	"github.com/kalku/action/internal/analysis/weakened"
	"github.com/kalku/action/internal/config"
	"github.com/kalku/action/internal/diffscope"
	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/gittest"
	"github.com/kalku/action/internal/goldentest"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/stryker"
)

// toyProject is the toy project of one script.
type toyProject struct {
	*testing.T
	repo    *gittest.Repo
	home    string
	session *engine.Session
}

// play follows testdata/<the test's name>.txtar. A section is a file to write, or a command over what it must print:
//
//	$ sh COMMAND
//	$ commit
//	$ env NAME=VALUE
//	$ run OPTION... JSON  # remark
//
// The JSON is laid over the request. The options are since (the last commit), cache, warm, import, doctor, impatient,
// optional (the language near is) and interrupted (at the first verdict), and for more output trace (what the lead was asked), detail and alive (workers).
func play(t *testing.T) {
	t.Helper()
	file := filepath.Join("testdata", strings.TrimPrefix(t.Name(), "Test")+".txtar")
	script, err := txtar.ParseFile(file)
	must(t, err)
	self, err := os.Executable()
	must(t, err)
	toy := newToyProject(t)
	for i, section := range script.Files {
		command, isCommand := strings.CutPrefix(section.Name, "$ ")
		if !isCommand {
			toy.repo.Write(gittest.Files{section.Name: strings.ReplaceAll(string(section.Data), "$SELF", self)})
			continue
		}
		got := strings.NewReplacer(toy.repo.Root, "$ROOT", toy.home, "$HOME").Replace(toy.perform(command))
		if script.Files[i].Data = []byte(got); got != string(section.Data) && !*goldentest.Update {
			t.Fatalf("%s: $ %s\ngot:\n%s\nwant:\n%s", file, command, got, section.Data)
		}
	}
	if *goldentest.Update {
		must(t, os.WriteFile(file, txtar.Format(script), 0o644))
	}
}

func newToyProject(t *testing.T) *toyProject {
	t.Helper()
	toy := &toyProject{t, gittest.New(t), t.TempDir(), engine.NewSession(toys, analysis.All...)}
	must(t, os.RemoveAll(filepath.Join(toy.repo.Root, ".git")))
	must(t, os.Mkdir(filepath.Join(toy.home, "tmp"), 0o700))
	t.Setenv("TMPDIR", filepath.Join(toy.home, "tmp"))
	t.Setenv(journalVariable, filepath.Join(toy.home, "journals"))
	t.Cleanup(func() {
		must(t, toy.session.Close())
		if left, _ := os.ReadDir(os.TempDir()); len(left)+living("../workers") > 0 {
			t.Errorf("left behind: %v, and %d workers", left, living("../workers"))
		}
	})
	toy.repo.Write(gittest.Files{"toy.mod": ""})
	must(t, os.Mkdir(journalPath(""), 0o700))
	return toy
}

func (toy *toyProject) perform(command string) string {
	switch verb, rest, _ := strings.Cut(command, " "); verb {
	case "sh":
		shell := exec.CommandContext(toy.Context(), "sh", "-c", rest)
		shell.Dir, shell.Env = toy.repo.Root, append(os.Environ(), "HOME="+toy.home)
		out, err := shell.Output()
		must(toy.T, err)
		return string(out)
	case "env":
		name, value, _ := strings.Cut(rest, "=")
		toy.Setenv(name, value)
		return ""
	case "commit":
		toy.repo.Git("init", "--quiet", "--template=")
		toy.repo.Commit(nil)
		return ""
	default:
		rest, _, _ = strings.Cut(rest, "#")
		options := wordOf(rest, 0)
		return toy.run(strings.Fields(options.text), options)
	}
}

func (toy *toyProject) request(options []string, changes word) engine.Request {
	root := toy.repo.Root
	settings, err := config.Load(func(path string) ([]byte, error) { return os.ReadFile(filepath.Join(root, path)) }, ".", toys)
	must(toy.T, err)
	settings.Run.Workers = max(1, settings.Run.Workers)
	req := engine.Request{
		Root: root, Scope: report.Scope{Kind: report.ScopeAll}, Config: settings,
		CacheDir: filepath.Join(toy.home, "cache"), NoCache: !slices.Contains(options, "cache"),
	}
	if slices.Contains(options, "since") {
		change, err := diffscope.Since(toy.Context(), root, "HEAD", nil)
		must(toy.T, err)
		req.Scope.Kind, req.Changed, req.Past = report.ScopeDiff, change.Scope, change.Past
	}
	changes.layOver(&req)
	return req
}

func (toy *toyProject) run(options []string, changes word) string {
	must(toy.T, os.RemoveAll(journalPath("")))
	must(toy.T, os.Mkdir(journalPath(""), 0o700))
	req, detail := toy.request(options, changes), slices.Contains(options, "detail")
	ctx, interrupt := context.WithCancel(toy.Context())
	defer interrupt()
	var progress func(engine.Progress)
	var alerts string
	switch {
	case detail:
		progress = func(p engine.Progress) {
			appendTo("journal", fmt.Sprintf("progress {%s %d %d}", p.Message, p.Done, p.Total))
		}
	case slices.Contains(options, "alerts"):
		progress = func(p engine.Progress) {
			if p.Alert {
				alerts += "alert: " + p.Message + "\n"
			}
		}
	case slices.Contains(options, "interrupted"):
		progress = func(p engine.Progress) {
			if p.Done > 0 {
				interrupt()
			}
		}
	}
	analyses := analysis.All
	if slices.Contains(options, "impatient") {
		defer engine.EndWaitsAtOnce()()
		analyses = []engine.Analysis{weakened.Within(-time.Hour, -time.Hour)}
	}
	languages := slices.Clone(toys)
	languages[1].Optional = slices.Contains(options, "optional")
	var r *report.Report
	switch {
	case slices.Contains(options, "doctor"):
		return fmt.Sprintln(engine.Doctor(ctx, req, languages, nil))
	case slices.Contains(options, "import"):
		content, err := os.ReadFile(filepath.Join(req.Root, "found.json"))
		must(toy.T, err)
		document, err := stryker.Read([]byte(strings.ReplaceAll(string(content), "$ROOT", req.Root)))
		must(toy.T, err)
		r = foreign.Import(ctx, req, document)
	case slices.Contains(options, "warm"):
		r = toy.session.Run(ctx, req, progress)
	default:
		r = engine.Run(ctx, req, languages, progress, analyses...)
	}
	var journal []byte
	if detail || slices.Contains(options, "trace") {
		journal, _ = os.ReadFile(journalPath("journal"))
	}
	if slices.Contains(options, "alive") {
		journal = fmt.Appendln(journal, "alive:", living("../workers"))
	}
	return alerts + string(journal) + describe(r, detail)
}

func describe(r *report.Report, detail bool) string {
	var text strings.Builder
	say := func(name string, value any) {
		if written := fmt.Sprint(value); !slices.Contains([]string{"", "[]", "map[]", "false", "0"}, written) {
			fmt.Fprintf(&text, "%s: %s\n", name, written)
		}
	}
	slices.SortStableFunc(r.Wekufe, func(a, b report.Wekufe) int {
		return strings.Compare(fmt.Sprintf("%s %9d", a.File, a.Span.Start.Byte), fmt.Sprintf("%s %9d", b.File, b.Span.Start.Byte))
	})
	for _, w := range r.Wekufe {
		if _, kept := r.Sources[w.File]; !kept {
			say("no source", w.File)
		}
		if detail {
			encoded, _ := json.Marshal(w)
			say(w.Original, string(encoded))
		} else {
			say(w.Original, describeOne(w))
		}
	}
	if detail {
		say("projects", r.Projects)
		say("sources", len(r.Sources))
		say("time spent on", slices.Sorted(maps.Keys(r.Timing.Workers)))
	}
	say("failing", r.FailingTests)
	say("known", r.KnownFailures)
	say("flaky", r.FlakyTests)
	say("skipped", r.Skipped)
	say("unmeasured", r.Unmeasured)
	say("lacking", r.LackingSpells)
	say("noise", r.Noise)
	say("slow path", r.SlowPath)
	say("new waivers", r.Loosened.Waivers)
	say("spared", r.SparedTests)
	say("warm", r.Warm)
	say("empty", r.Empty)
	say("warnings", slices.DeleteFunc(r.Warnings, func(warning string) bool { return warning == engine.RootWarning }))
	say("errors", r.Errors)
	return fmt.Sprintf("%sexit %d\n", &text, r.Exit)
}

func describeOne(w report.Wekufe) string {
	text := string(w.Outcome)
	if w.KilledBy != nil {
		text += " by " + *w.KilledBy
	}
	if w.Cached {
		text += ", cached"
	}
	if len(w.UnsoundTests) > 0 {
		text += fmt.Sprint(", unsound ", w.UnsoundTests)
	}
	if w.Accepted != "" {
		text += ", accepted"
	}
	if w.Witness != nil {
		text += ", shown by " + w.Witness.Call
	} else if w.Searched {
		text += ", searched"
	}
	if w.OfferedTest != nil {
		text += ", offered " + w.OfferedTest.File
	}
	if w.SameAs != "" {
		text += ", a repeat"
	}
	if w.Weakened {
		text += fmt.Sprint(", weakened ", *w.WasKilledBy)
	}
	return strings.TrimSpace(fmt.Sprintf("%s %v %s", text, w.CoveringTests, w.Why))
}
