//go:build linux || darwin

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/kalku/action/internal/gittest"
	"github.com/kalku/action/internal/kalkutest"
)

type job struct {
	Strategy struct{ Matrix struct{ Shard []int } }
	Steps    []struct{ ID, Run string }
}

// runStep runs the script of one step as a runner would, and returns its exit code.
func (j job) runStep(t *testing.T, id, dir string, env ...string) int {
	t.Helper()
	for _, step := range j.Steps {
		if step.ID == id {
			cmd := exec.Command("bash", "-e", "-c", step.Run)
			cmd.Dir, cmd.Env = dir, append(append(os.Environ(), "KALKU_CACHE_DIR="+t.TempDir()), env...)
			output, err := cmd.CombinedOutput()
			t.Logf("%s: %s%v", id, output, err)
			return cmd.ProcessState.ExitCode()
		}
	}
	t.Fatalf("no step has the id %s", id)
	return 0
}

func TestTheShardedWorkflowGatesOnTheWhole(t *testing.T) {
	kalkutest.SkipIfShort(t)
	content, err := os.ReadFile("../../examples/sharded.yml")
	must(t, err)
	var workflow struct{ Jobs struct{ Shard, Gate job } }
	must(t, yaml.Unmarshal(content, &workflow))
	repo, artifacts := shop(t), t.TempDir()
	repo.Commit(gittest.Files{".kalku.toml": "run.spells = ['compare', 'connect']"})
	summary := filepath.Join(t.TempDir(), "summary")

	shards := workflow.Jobs.Shard.Strategy.Matrix.Shard
	for i, shard := range shards {
		env := []string{fmt.Sprint("SHARD=", shard), fmt.Sprint("SHARDS=", len(shards)), "RUNNER_TEMP=" + artifacts}
		if code := workflow.Jobs.Shard.runStep(t, "measure", repo.Root, env...); code != 0 {
			t.Fatalf("shard %d exited %d", shard, code)
		}
		wantCode, want := 2, "missing"
		if i == len(shards)-1 {
			wantCode, want = 1, "caught 1 of 2 changes"
		}
		code := workflow.Jobs.Gate.runStep(t, "merge", artifacts, "GITHUB_STEP_SUMMARY="+summary)
		if text, _ := os.ReadFile(summary); code != wantCode || !strings.Contains(string(text), want) {
			t.Errorf("with %d shards done, the gate exited %d with:\n%s", i+1, code, text)
		}
	}
	if len(shards) < 2 {
		t.Errorf("the matrix has %d shards", len(shards))
	}
}
