package javascript_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/kalkutest"
	"github.com/kalku/action/internal/report"
)

func TestMain(m *testing.M) { kalkutest.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func tool(t *testing.T, name ...string) string {
	t.Helper()
	path := filepath.Join(append([]string{os.Getenv("KALKU_TOOLS")}, name...)...)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("%v; run .ci/test once, and then source .ci/lib.sh", err)
	}
	return path
}

// installed gives a fixture one of the sets of packages in .ci/install.d/javascript.
func installed(t *testing.T, fixture, packages string) string {
	t.Helper()
	root := kalkutest.Project(t, fixture)
	modules := tool(t, packages, "node_modules")
	entries, err := os.ReadDir(modules)
	must(t, err)
	must(t, os.Mkdir(filepath.Join(root, "node_modules"), 0o755))
	for _, entry := range entries {
		must(t, os.Symlink(filepath.Join(modules, entry.Name()), filepath.Join(root, "node_modules", entry.Name())))
	}
	return root
}

func edit(t *testing.T, root, file string, oldNew ...string) {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(root, file))
	must(t, err)
	must(t, os.WriteFile(filepath.Join(root, file), []byte(strings.NewReplacer(oldNew...).Replace(string(content))), 0o644))
}

func oneWorker(req *engine.Request) { req.Config.Run.Workers, req.Config.Run.TimeoutFloorMS = 1, 4000 }

func want(t *testing.T, root string, changes ...func(*engine.Request)) *report.Report {
	t.Helper()
	r := kalkutest.Run(t, root, append([]func(*engine.Request){oneWorker}, changes...)...)
	kalkutest.Want(t, root, r)
	if r.Exit != report.ExitGated || len(r.Warnings) > 0 {
		t.Errorf("exit %d, incomplete %q, warnings %q, failing %q", r.Exit, r.Incomplete, r.Warnings, r.FailingTests)
	}
	return r
}

func TestVitestAndJestGiveTheVerdictsOfTheConformanceProject(t *testing.T) {
	for runner, script := range map[string]string{"vitest": "vitest run --globals --coverage", "jest": "jest --coverage -u"} {
		t.Run(runner, func(t *testing.T) {
			root := installed(t, "conformance/javascript", "javascript")
			edit(t, root, "package.json", "node --test", script)
			edit(t, root, "shop.test.js", `const { test } = require("node:test");`, "")
			if runner == "vitest" {
				edit(t, root, "shop.test.js", `const shop = require("./shop");`, `import * as shop from "./shop";`)
				edit(t, root, "shop.js", "module.exports =", "export")
			}
			want(t, root, func(req *engine.Request) { req.Config.Run.Workers = 2 })
		})
	}
}

func TestTypeScriptUnderTheOldestAndNewestRunners(t *testing.T) {
	for _, runner := range []struct{ name, packages, script, unchecked string }{
		{"vitest3", "javascript-old", "vitest --globals", "survived"},
		{"vitest5", "javascript-new", "vitest run --globals --pool threads", "survived"},
		// By hand, ts-jest refuses a value that is not of its type.
		{"jest29", "javascript-old", "jest", "compile_error"},
	} {
		t.Run(runner.name, func(t *testing.T) {
			root := installed(t, "javascript/typescript", runner.packages)
			edit(t, root, "package.json", "RUNNER", runner.script)
			edit(t, root, "src/rate.ts", "UNCHECKED", runner.unchecked, "export type", "\ufeffexport type")
			if runner.name == "vitest5" {
				t.Setenv("PATH", tool(t, "node", "bin")+string(os.PathListSeparator)+os.Getenv("PATH"))
			}
			r := kalkutest.Run(t, root, oneWorker)
			kalkutest.Want(t, root, r)
		})
	}
}

func TestAWorkspaceWithMocksSnapshotsADOMAndAChildProcess(t *testing.T) {
	root := installed(t, "javascript/workspace", "javascript")
	must(t, os.Mkdir(filepath.Join(root, "node_modules/@shop"), 0o755))
	must(t, os.Symlink("../../packages/core", filepath.Join(root, "node_modules/@shop/core")))
	if r := want(t, root); r.Noise["class-name"] != 1 {
		t.Errorf("noise %v", r.Noise)
	}
}

func TestTestsOfBuiltOutputMeetTheWekufe(t *testing.T) {
	want(t, installed(t, "javascript/built", "javascript-old"))
}

func TestAWekufeThatKeepsJestFromExitingIsATimeout(t *testing.T) {
	want(t, installed(t, "javascript/open_timer", "javascript"), func(req *engine.Request) { req.Config.Run.TimeoutFloorMS = 1000 })
}

func TestADisposableMachineInstallsByTheLockFile(t *testing.T) {
	want(t, kalkutest.Project(t, "javascript/install"), func(req *engine.Request) { req.Install = true })
}

func TestTheWorkersUnitTestsPass(t *testing.T) {
	kalkutest.SkipIfShort(t)
	if output, err := exec.CommandContext(t.Context(), "npm", "test", "--prefix", "worker").CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}
