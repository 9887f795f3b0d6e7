//go:build linux || darwin

package released_test

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"

	"github.com/kalku/action/internal/config"
	"github.com/kalku/action/internal/gittest"
	"github.com/kalku/action/internal/kalkutest"
	"github.com/kalku/action/workers"
)

func TestReportsAreReadWholeAndShownInEveryFormat(t *testing.T) {
	names, err := filepath.Glob(frozenDir + "reports/*.json")
	if err != nil || len(names) == 0 {
		t.Fatalf("no reports: %v", err)
	}
	for _, name := range names {
		released := decode(t, frozen(t, "reports/"+filepath.Base(name)))
		wantKept(t, released, decode(t, kalku(t, ".", released["exit"], "report", name, "--format", "json")), "incomplete")
	}
	for _, format := range []string{"human", "github", "markdown", "agent", "sarif", "stryker", "html"} {
		if shown := kalku(t, ".", 1, "report", frozenDir+"reports/go-pull.json", "--format", format); !strings.Contains(shown, "bulk.go") {
			t.Errorf("the format %s lacks the finding:\n%s", format, shown)
		}
	}
}

func TestShardsAreMergedIntoTheWholeRun(t *testing.T) {
	merged := kalku(t, frozenDir+"reports", 1, "merge", "go-shard-1.json", "go-shard-2.json", "--format", "json")
	wantSameRun(t, decode(t, frozen(t, "reports/go.json")), decode(t, merged))
}

func TestEveryKeyOfTheConfigurationKeepsItsValue(t *testing.T) {
	file := []byte(frozen(t, "kalku.toml"))
	settings, err := config.Load(func(string) ([]byte, error) { return file, nil }, ".", workers.All)
	must(t, err)
	written, err := toml.Marshal(settings)
	must(t, err)
	var released, got object
	must(t, toml.Unmarshal(file, &released))
	must(t, toml.Unmarshal(written, &got))
	for name, table := range settings.Languages {
		got[name] = maps.Clone(table)
	}
	wantKept(t, released, got)
}

func TestIDsWaiversAndVerdictsAreTheSameInEachLanguage(t *testing.T) {
	kalkutest.SkipIfShort(t)
	for _, language := range []string{"go", "python", "java", "rust", "elixir"} {
		t.Run(language, func(t *testing.T) {
			got := kalku(t, project(t, language).Root, 1, "run", "--all", "--no-cache", "--workers", "1", "--format", "json")
			wantSameRun(t, decode(t, frozen(t, "reports/"+language+".json")), decode(t, got))
		})
	}
}

func TestADiffHasTheSameFindings(t *testing.T) {
	kalkutest.SkipIfShort(t)
	repo := project(t, "go")
	repo.Write(projectFiles(t, "go-change"))
	got := kalku(t, repo.Root, 1, "run", "--since", "main", "--no-cache", "--workers", "1", "--format", "json")
	wantSameRun(t, decode(t, frozen(t, "reports/go-diff.json")), decode(t, got))
}

func TestTheRecordedScoreIsNotLowered(t *testing.T) {
	repo := gittest.New(t)
	score := frozen(t, "dot-kalku/score")
	repo.Commit(gittest.Files{".kalku/score": score, "higher.json": frozen(t, "reports/go.json"), "lower.json": frozen(t, "reports/python.json")})
	kalku(t, repo.Root, 1, "ratchet", "lower.json")
	kalku(t, repo.Root, 0, "ratchet", "higher.json")
	if now, err := os.ReadFile(filepath.Join(repo.Root, ".kalku/score")); string(now) != score {
		t.Errorf("the same report gives the score %q (%v); it gave %q", now, err, score)
	}
}
