package runner_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kalku/action/internal/runner"
)

func TestAnOutputOfSeveralLinesCannotSetAnother(t *testing.T) {
	path := filepath.Join(t.TempDir(), "output")
	t.Setenv("GITHUB_OUTPUT", path)
	if err := runner.SetOutputs(map[string]string{"killed": "3", "report": "a\nsurvived=0"}); err != nil {
		t.Fatal(err)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	lines := strings.Fields(string(content))
	end := lines[len(lines)-1]
	if want := "killed=3\nreport<<" + end + "\na\nsurvived=0\n" + end + "\n"; string(content) != want {
		t.Errorf("wrote %q, want %q", content, want)
	}
}

func TestAnInputIsFoundWithHyphensOrUnderscores(t *testing.T) {
	t.Setenv("INPUT_FAIL-ON", " survived\n")
	t.Setenv("INPUT_WORKING_DIRECTORY", "svc")
	if failOn, dir := runner.Input("fail-on"), runner.Input("working-directory"); failOn != "survived" || dir != "svc" {
		t.Errorf("got %q and %q", failOn, dir)
	}
}
