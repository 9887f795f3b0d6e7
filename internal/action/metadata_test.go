package action_test

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/kalku/action/workers"
)

func TestTheActionDeclaresAndDocumentsWhatItReads(t *testing.T) {
	var root struct{ Inputs, Outputs map[string]any }
	must(t, yaml.Unmarshal([]byte(read(t, "../../action.yml")), &root))
	manual := read(t, "../../docs/action.md")
	var used []string
	for _, match := range regexp.MustCompile(`(?:Input|choice)\("([a-z-]+)"`).FindAllStringSubmatch(read(t, "inputs.go"), -1) {
		used = append(used, match[1])
	}
	slices.Sort(used)
	if declared := slices.Sorted(maps.Keys(root.Inputs)); !slices.Equal(declared, used) {
		t.Errorf("action.yml declares %v, and the step reads %v", declared, used)
	}
	for _, name := range slices.AppendSeq(used, maps.Keys(root.Outputs)) {
		if !strings.Contains(manual, "`"+name+"`") {
			t.Errorf("the manual lacks %s", name)
		}
	}
}

func TestTheDockerfileHasATargetForEveryVariant(t *testing.T) {
	dockerfile := read(t, "../../Dockerfile")
	for _, known := range workers.All {
		if !strings.Contains(dockerfile, " AS "+known.VariantName()+"\n") {
			t.Errorf("the Dockerfile has no target %s", known.Name)
		}
	}
	if !strings.HasSuffix(dockerfile, " AS action\n") {
		t.Error("the runner builds the Dockerfile's last stage, which is not the Action")
	}
}

func TestTheHostTakesAReleaseOnlyWithItsSum(t *testing.T) {
	if testing.Short() {
		t.Skip("needs bash and curl")
	}
	const program = "the program"
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, program) }))
	defer server.Close()
	for released, accepted := range map[string]bool{program: true, "another program": false} {
		dir := t.TempDir()
		sums := fmt.Sprintf("0  %[2]s/kalku-action-plan9-386\n%[1]x  %[2]s/kalku-action-%[3]s-%[4]s\n", sha256.Sum256([]byte(released)), server.URL, runtime.GOOS, runtime.GOARCH)
		must(t, os.WriteFile(dir+"/release.sums", []byte(sums), 0o644))
		must(t, os.WriteFile(dir+"/install.sh", []byte(read(t, "../../host/install.sh")), 0o644))
		cmd := exec.CommandContext(t.Context(), "bash", dir+"/install.sh")
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "RUNNER_TEMP=" + dir, "GITHUB_OUTPUT=" + dir + "/output"}
		log, err := cmd.CombinedOutput()
		if !accepted {
			if err == nil || !strings.Contains(string(log), "does not have the sum") {
				t.Errorf("a wrong sum: %v: %s", err, log)
			}
			continue
		}
		must(t, err)
		if path := strings.TrimPrefix(strings.TrimSpace(read(t, dir+"/output")), "program="); read(t, path) != program {
			t.Errorf("%s is not the program", path)
		}
	}
}
