package javascript_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kalku/action/internal/kalkutest"
	"github.com/kalku/action/internal/report"
)

func TestAProjectThatCannotBeRunIsToldWhyAndWhatToDo(t *testing.T) {
	for manifest, words := range map[string][]string{
		`{"scripts": {"test": "vitest"}}`:          {"no node_modules", "npm install"},
		`{"scripts": {"test": "nyc mocha"}}`:       {"mocha", "[foreign]"},
		`{"scripts": {"test": "playwright test"}}`: {"playwright", "[foreign]"},
		`{}`:           {"no test script", "test_script"},
		`{"scripts": `: {"cannot read package.json"},
	} {
		root := kalkutest.Project(t, "why/javascript")
		must(t, os.WriteFile(filepath.Join(root, "package.json"), []byte(manifest), 0o644))
		r := kalkutest.Run(t, root, oneWorker)
		for _, word := range words {
			if r.Exit != report.ExitUnmeasured || !strings.Contains(strings.Join(r.Errors, "\n"), word) {
				t.Errorf("%s: want %q, got exit %d and %q", manifest, word, r.Exit, r.Errors)
			}
		}
	}
}

func TestAFileThatDoesNotParseIsListedWithThePlace(t *testing.T) {
	root := kalkutest.Project(t, "why/javascript")
	must(t, os.WriteFile(filepath.Join(root, "shop.js"), []byte("export const a = 1;\nif (a {\n"), 0o644))
	r := kalkutest.Run(t, root, oneWorker)
	if len(r.Unmeasured) != 1 || !strings.Contains(r.Unmeasured[0].Reason, "does not parse") || !strings.Contains(r.Unmeasured[0].Reason, "(2:6)") {
		t.Errorf("unmeasured %+v, errors %q", r.Unmeasured, r.Errors)
	}
}
