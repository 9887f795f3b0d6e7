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

// theatre is the toy project of one script.
type theatre struct {
	*testing.T
	repo    *gittest.Repo
	home    string
	session *engine.Session
}

// play follows testdata/<the test's name>.txtar. A section is a file to write, or a command over what it must print:
//
//	$ sh COMMAND
//	$ commit
//	$ run OPTION... JSON  # remark
//
// The JSON is laid over the request. The options are since (the last commit), cache, warm, import, doctor, impatient
// and interrupted (at the first verdict), and for more output trace (what the lead was asked), detail and alive (workers).
func play(t *testing.T) {
	t.Helper()
	file := filepath.Join("testdata", strings.TrimPrefix(t.Name(), "Test")+".txtar")
	script, err := txtar.ParseFile(file)
	must(t, err)
	self, err := os.Executable()
	must(t, err)
	th := newTheatre(t)
	for i, section := range script.Files {
		command, isCommand := strings.CutPrefix(section.Name, "$ ")
		if !isCommand {
			th.repo.Write(gittest.Files{section.Name: strings.ReplaceAll(string(section.Data), "$SELF", self)})
			continue
		}
		got := strings.NewReplacer(th.repo.Root, "$ROOT", th.home, "$HOME").Replace(th.perform(command))
		if script.Files[i].Data = []byte(got); got != string(section.Data) && !*goldentest.Update {
			t.Fatalf("%s: $ %s\ngot:\n%s\nwant:\n%s", file, command, got, section.Data)
		}
	}
	if *goldentest.Update {
		must(t, os.WriteFile(file, txtar.Format(script), 0o644))
	}
}

func newTheatre(t *testing.T) *theatre {
	t.Helper()
	th := &theatre{t, gittest.New(t), t.TempDir(), engine.NewSession(toys, analysis.All...)}
	must(t, os.RemoveAll(filepath.Join(th.repo.Root, ".git")))
	must(t, os.Mkdir(filepath.Join(th.home, "tmp"), 0o700))
	t.Setenv("TMPDIR", filepath.Join(th.home, "tmp"))
	t.Setenv(stageVariable, filepath.Join(th.home, "stage"))
	t.Cleanup(func() {
		must(t, th.session.Close())
		if left, _ := os.ReadDir(os.TempDir()); len(left)+living("../workers") > 0 {
			t.Errorf("left behind: %v, and %d workers", left, living("../workers"))
		}
	})
	th.repo.Write(gittest.Files{"toy.mod": ""})
	must(t, os.Mkdir(onStage(""), 0o700))
	return th
}

func (th *theatre) perform(command string) string {
	switch verb, rest, _ := strings.Cut(command, " "); verb {
	case "sh":
		shell := exec.CommandContext(th.Context(), "sh", "-c", rest)
		shell.Dir, shell.Env = th.repo.Root, append(os.Environ(), "HOME="+th.home)
		out, err := shell.Output()
		must(th.T, err)
		return string(out)
	case "commit":
		th.repo.Git("init", "--quiet", "--template=")
		th.repo.Commit(nil)
		return ""
	default:
		rest, _, _ = strings.Cut(rest, "#")
		options := wordOf(rest, 0)
		return th.run(strings.Fields(options.text), options)
	}
}

func (th *theatre) request(options []string, changes word) engine.Request {
	root := th.repo.Root
	settings, err := config.Load(func(path string) ([]byte, error) { return os.ReadFile(filepath.Join(root, path)) }, ".", toys)
	must(th.T, err)
	settings.Run.Workers = max(1, settings.Run.Workers)
	req := engine.Request{
		Root: root, Scope: report.Scope{Kind: report.ScopeAll}, Config: settings,
		CacheDir: filepath.Join(th.home, "cache"), NoCache: !slices.Contains(options, "cache"),
	}
	if slices.Contains(options, "since") {
		change, err := diffscope.Since(th.Context(), root, "HEAD", nil)
		must(th.T, err)
		req.Scope.Kind, req.Changed, req.Past = report.ScopeDiff, change.Scope, change.Past
	}
	changes.layOver(&req)
	return req
}

func (th *theatre) run(options []string, changes word) string {
	must(th.T, os.RemoveAll(onStage("")))
	must(th.T, os.Mkdir(onStage(""), 0o700))
	req, detail := th.request(options, changes), slices.Contains(options, "detail")
	ctx, interrupt := context.WithCancel(th.Context())
	defer interrupt()
	var progress func(engine.Progress)
	switch {
	case detail:
		progress = func(p engine.Progress) { appendTo("journal", fmt.Sprintf("progress %v", p)) }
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
		analyses = []engine.Analysis{weakened.Within(-time.Hour)}
	}
	var r *report.Report
	switch {
	case slices.Contains(options, "doctor"):
		return fmt.Sprintln(engine.Doctor(ctx, req, toys))
	case slices.Contains(options, "import"):
		content, err := os.ReadFile(filepath.Join(req.Root, "found.json"))
		must(th.T, err)
		document, err := stryker.Read([]byte(strings.ReplaceAll(string(content), "$ROOT", req.Root)))
		must(th.T, err)
		r = foreign.Import(ctx, req, document)
	case slices.Contains(options, "warm"):
		r = th.session.Run(ctx, req, progress)
	default:
		r = engine.Run(ctx, req, toys, progress, analyses...)
	}
	var journal []byte
	if detail || slices.Contains(options, "trace") {
		journal, _ = os.ReadFile(onStage("journal"))
	}
	if slices.Contains(options, "alive") {
		journal = fmt.Appendln(journal, "alive:", living("../workers"))
	}
	return string(journal) + describe(r, detail)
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
	say("flaky", r.FlakyTests)
	say("skipped", r.Skipped)
	say("unmeasured", r.Unmeasured)
	say("lacking", r.LackingSpells)
	say("noise", r.Noise)
	say("slow path", r.SlowPath)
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
	if w.Weakened {
		text += fmt.Sprint(", weakened ", *w.WasKilledBy)
	}
	return strings.TrimSpace(fmt.Sprintf("%s %v %s", text, w.CoveringTests, w.Why))
}
