//go:build linux

package bot_test

import (
	"os/exec"
	"strings"
	"testing"
)

func TestAGoProjectIsMeasuredInTheSandbox(t *testing.T) {
	printed, err := exec.Command("go", "env", "GOROOT").Output()
	must(t, err)
	goRoot := strings.TrimSpace(string(printed))
	w := newWorld(t)
	// run.confine must not ask for a sandbox inside the sandbox.
	w.PushMain(files{".kalku.toml": withSetup("true") + "confine = true\n"})
	head := w.Head(w.OpenPull(files{
		"go.mod":       "module shop\n\ngo 1.24\n",
		"gate.go":      "package shop\n\nfunc Allow(count, limit int) bool { return count >= limit }\n",
		"gate_test.go": "package shop\n\nimport \"testing\"\n\nfunc TestLimit(t *testing.T) {\n\tif !Allow(3, 3) {\n\t\tt.Fail()\n\t}\n}\n",
	}))
	w.startBot("--sandbox-read="+goRoot, "--sandbox-env=PATH="+goRoot+"/bin:/usr/bin:/bin").deliverUntilIdle()
	wantText(t, w.wantChecks(head, "success").Title, "noticed every change")
}
