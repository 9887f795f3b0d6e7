package config_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/kalku/action/internal/config"
	"github.com/kalku/action/internal/language"
)

var languages = []language.Language{{Name: "go", Settings: []language.Setting{
	{Key: "tags", Kind: language.TextList, ChoosesSites: true},
	{Key: "test_args", Kind: language.TextList},
}}}

func load(content string) (config.Config, error) {
	return config.Load(fstest.MapFS{config.FileName: {Data: []byte(content)}}.ReadFile, "", languages)
}

func mustLoad(t *testing.T, content string) config.Config {
	t.Helper()
	c, err := load(content)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestTheNearestFileWins(t *testing.T) {
	files := fstest.MapFS{
		"a/.kalku.toml":   {Data: []byte("run.workers = 1")},
		"a/b/.kalku.toml": {Data: []byte("run.workers = 2")},
	}
	for dir, want := range map[string]int{"": 0, ".": 0, "x": 0, "a": 1, "a/x": 1, "a/b/c": 2} {
		if c, err := config.Load(files.ReadFile, dir, nil); err != nil || c.Run.Workers != want {
			t.Errorf("%q: got %d, %v", dir, c.Run.Workers, err)
		}
	}
}

func TestSetupRunsBesideTheFile(t *testing.T) {
	c, err := config.Load(fstest.MapFS{"a/.kalku.toml": {}}.ReadFile, "a/b", nil)
	if err != nil || c.Run.SetupDir != "a" {
		t.Errorf("got %q, %v", c.Run.SetupDir, err)
	}
}

func TestAFileLiesOverTheDefaultsHoweverItWasSaved(t *testing.T) {
	const clean = `[run]
spells = ["arm"]
memory_limit_mb = 0
[score]
fail_on = []
threshold = 1
[go]
tags = ["café"]
[workers.lua]
command = ["lua"]
extensions = [".lua"]
[lua]
depth = 3
`
	want := config.Default()
	want.Run.Spells, want.Run.MemoryLimitMB, want.Run.SetupDir = []string{"arm"}, new(0), "."
	want.Score.FailOn, want.Score.Threshold = []string{}, new(1.0)
	want.Workers = map[string]config.Worker{"lua": {Command: []string{"lua"}, Extensions: []string{".lua"}}}
	want.Languages = map[string]map[string]any{"go": {"tags": []any{"café"}}, "lua": {"depth": int64(3)}}
	for _, content := range []string{clean, "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n")} {
		if got := mustLoad(t, content); !reflect.DeepEqual(got, want) {
			t.Errorf("got  %+v\nwant %+v", got, want)
		}
	}
}

func TestAFaultIsNamedWithItsLine(t *testing.T) {
	for content, want := range map[string]string{
		"[run]\n\nspels = []":                               `:3: unknown key "run.spels"; the nearest known key is "run.spells"`,
		"[run]\nthreshold = 0.5":                            `:2: unknown key "run.threshold"; the nearest known key is "score.threshold"`,
		"\nfail-on = []":                                    `:2: unknown key "fail-on"; the nearest known key is "score.fail_on"`,
		"[run]\n[scores]\nratchet = true":                   `:2: unknown key "scores"; the nearest known key is "score"`,
		"\ngo = {tag = []}":                                 `:2: unknown key "go.tag"; the nearest known key is "go.tags"`,
		"[workers.a]\ncomand = []":                          `:2: unknown key "workers.a.comand"; the nearest known key is "workers.a.command"`,
		"[go]\ntags = 'a'":                                  ":2: go.tags must be a list of strings",
		"[go]\ntags = [1]":                                  ":2: go.tags must be a list of strings",
		"[run]\nworkers = 1.5":                              ":2: run.workers must be a whole number",
		"[run]\nworkers = -1":                               ":2: run.workers must be from 1",
		"workers = 4":                                       ":1: workers holds tables such as [workers.lua]; the number of workers",
		"[[run]]":                                           ":1: run must be a table",
		"[run]\nspells = []":                                ":2: run.spells is empty",
		"[run]\nspells = ['swap']":                          `:2: run.spells: unknown spell "swap"`,
		"[run]\nexclude = ['a/[']":                          `:2: run.exclude: "a/[" is not a valid glob`,
		"[run]\ntimeout_floor_ms = 0":                       ":2: run.timeout_floor_ms must be at least 1",
		"[run]\nmemory_limit_mb = -1":                       ":2: run.memory_limit_mb must be at least 0",
		"[score]\nthreshold = 80":                           ":2: score.threshold must be from 0 to 1",
		"[score]\nthreshold = nan":                          ":2: score.threshold must be from 0 to 1",
		"[score]\nfail_on = ['killed']":                     `:2: score.fail_on: "killed" cannot gate`,
		"\n[workers.a]\ncommand = ['a']":                    ":2: workers.a.extensions must list",
		"[workers.'../a']\ncommand = ['a']":                 ":1: workers.../a needs another name",
		"[foreign]\ncommand = 'a'":                          ":2: foreign.command belongs in a table with a name",
		"[foreign.a]\ncommand = 'a'\nreport = '../a'":       ":3: foreign.a.report must be the relative path",
		"[score]\nthreshold = 1.5":                          ":2: score.threshold must be from 0 to 1",
		"[review]\nmax_comments = -1":                       ":2: review.max_comments must be at least 0",
		"[run]\nexclude_calls = ['']":                       `:2: run.exclude_calls: "" is not a valid glob`,
		"[run]\nexclude_calls = []\nexclude = 1":            ":3: run.exclude must be a list",
		"[workers.a]\ncommand = []":                         ":2: workers.a.command must name",
		"workers.a = {command = ['a'], extensions = ['a']}": ":1: workers.a.extensions must list",
		"[run]\nsetup = make":                               ":2: not valid TOML",
		"[run]\nworkers = 1\nworkers = 2\n\n":               ":3: not valid TOML",
	} {
		if _, err := load(content); err == nil || !strings.HasPrefix(err.Error(), config.FileName+want) {
			t.Errorf("%q:\ngot  %v\nwant %s", content, err, want)
		}
	}
}

func TestValuesAtTheirLimitsAreTaken(t *testing.T) {
	mustLoad(t, `run = {workers = 1024, timeout_floor_ms = 1}
score.fail_on = ['survived', 'no_coverage', 'timeout', 'crashed', 'nondeterministic']
review.max_comments = 0`)
}

func TestEveryFieldIsAKnownKey(t *testing.T) {
	c := config.Default()
	c.Run.MemoryLimitMB, c.Score.Threshold = new(1), new(0.5)
	c.Workers = map[string]config.Worker{"a": {Command: []string{"a"}, Extensions: []string{".a"}}}
	c.Foreign = map[string]config.Driver{"b": {Command: "b", Report: "b.json", Files: []string{"*.b"}}}
	var content string
	for key, value := range c.Values() {
		content += key + " = " + value + "\n"
	}
	if got := mustLoad(t, content).Values(); !reflect.DeepEqual(got, c.Values()) {
		t.Errorf("got %v", got)
	}
}

func TestAPullRequestCannotLoosenItsOwnGate(t *testing.T) {
	base := mustLoad(t, "go.tags = ['a']")
	head := mustLoad(t, `run = {spells = ['arm'], exclude = ['**'], exclude_calls = ['*'], skip_noise = false, setup = 'make'}
score = {fail_on = [], threshold = 0, allow_partial = true}
go.test_args = ['-short']
foreign.js = {command = 'true', report = 'r.json', files = ['*']}
workers.lua = {command = ['true'], extensions = ['.go']}`)

	merged, changed := config.Guard(base, head, languages)

	if want := mustLoad(t, "run.setup = 'make'\ngo = {tags = ['a'], test_args = ['-short']}"); !reflect.DeepEqual(merged, want) {
		t.Errorf("got  %+v\nwant %+v", merged, want)
	}
	for _, want := range []string{
		"score.fail_on: ['survived', 'no_coverage'] -> [] (ignored until merged)",
		"go.tags: ['a'] -> unset (ignored until merged)",
		"run.setup: '' -> 'make' (in effect)",
	} {
		if !slices.Contains(changed, want) {
			t.Errorf("%s is not among %q", want, changed)
		}
	}
	if _, changed := config.Guard(head, head, languages); len(changed) > 0 {
		t.Errorf("nothing changed, yet %q", changed)
	}
}

func FuzzAFileIsSoundOrItsFaultIsPlaced(f *testing.F) {
	f.Add("\ufeff[run]\r\nspells = ['arm']\nworkers = 2\n[score]\nthreshold = 0.5\n[go]\ntags = ['a']\n[workers.x]\ncommand = ['x']\nextensions = ['.x']\n[x]\ny.z = 1\n")
	f.Fuzz(func(t *testing.T, content string) {
		c, err := load(content)
		if err != nil && !strings.HasPrefix(err.Error(), config.FileName+":") {
			t.Errorf("the error names no file: %v", err)
		}
		if _, changed := config.Guard(c, c, languages); err == nil && (c.Check() != nil || len(changed) > 0) {
			t.Errorf("it was taken, but gives %v and differs from itself in %q", c.Check(), changed)
		}
	})
}

func TestAPullRequestMayConfineItsTestsAndMayNotFreeThem(t *testing.T) {
	confined, free := mustLoad(t, "run.confine = true"), config.Default()
	if merged, changed := config.Guard(confined, free, nil); !merged.Run.Confine || changed[0] != "run.confine: true -> false (ignored until merged)" {
		t.Errorf("turned off: %v, %q", merged.Run.Confine, changed)
	}
	if merged, _ := config.Guard(free, confined, nil); !merged.Run.Confine {
		t.Error("it could not be turned on")
	}
}

func TestSourceIsWhatAWorkerOrADriverTakesAndIsNotExcluded(t *testing.T) {
	c := mustLoad(t, `run.exclude = ["gen"]
workers.lua = {command = ["w"], extensions = [".lua"]}
foreign.other = {command = "c", report = "r", files = ["src/*.q"]}`)
	for file, want := range map[string]bool{"a.toy": true, "a.lua": true, "src/a.q": true, "a.q": false, "gen/a.toy": false, "a.md": false} {
		if c.IsSource(file, []language.Language{{Extensions: []string{".toy"}}}) != want {
			t.Errorf("%s: want %t", file, want)
		}
	}
}
