package python_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/gittest"
	"github.com/kalku/action/internal/goldentest"
	"github.com/kalku/action/internal/kalkutest"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/workers"
)

func TestFormsNoiseAndSkippedFiles(t *testing.T) {
	root := kalkutest.Project(t, "python/forms")
	r := kalkutest.Run(t, root)
	var lines []string
	slices.SortStableFunc(r.Wekufe, func(a, b report.Wekufe) int {
		return cmp.Or(a.Span.Start.Byte-b.Span.Start.Byte, a.Span.End.Byte-b.Span.End.Byte)
	})
	for _, w := range r.Wekufe {
		lines = append(lines, fmt.Sprintf("%s:%d:%d %s %s %q -> %q", w.File, w.Span.Start.Line, w.Span.Start.Col, w.Enclosing, w.Spell, w.Original, w.Replacement))
	}
	for _, rule := range slices.Sorted(maps.Keys(r.Noise)) {
		lines = append(lines, fmt.Sprintf("noise %s %d", rule, r.Noise[rule]))
	}
	for _, skipped := range r.Skipped {
		lines = append(lines, "skipped "+skipped.File+": "+skipped.Reason)
	}
	for _, part := range r.Unmeasured {
		lines = append(lines, fmt.Sprintf("unmeasured %s %v: %s", part.File, part.Lines, part.Reason))
	}
	goldentest.Want(t, "forms.golden", strings.Join(lines, "\n")+"\n")
	if t.Failed() {
		t.Logf("errors %q", r.Errors)
	}

	all := kalkutest.Run(t, root, func(req *engine.Request) { req.Config.Run.SkipNoise = false })
	source, patched := all.Sources["forms.py"], map[string]string{}
	for _, w := range all.Wekufe {
		patched[w.ID+".py"] = source[:w.Span.Start.Byte] + w.Replacement + source[w.Span.End.Byte:]
	}
	if len(patched) <= len(r.Wekufe) {
		t.Errorf("%d sites with noise, %d without", len(patched), len(r.Wekufe))
	}
	dir := t.TempDir()
	write(t, dir, patched)
	python(t, "-m", "compileall", "-q", dir)
}

func TestValuesInAnnotationsAndSourceNamedLikeTestsHaveSites(t *testing.T) {
	root := kalkutest.Project(t, "python/annotations")
	r := kalkutest.Run(t, root)
	kalkutest.Want(t, root, r)
	var unmeasured []string
	for _, part := range r.Unmeasured {
		unmeasured = append(unmeasured, fmt.Sprint(part.File, part.Lines, part.Reason))
	}
	if len(unmeasured) != 2 {
		t.Errorf("unmeasured: %q", unmeasured)
	}
	wantText(t, strings.Join(unmeasured, "\n"), "old/test_forgotten.py", "pytest does not collect", "shop/people.py[[17 17]]an annotation in quotes")
	kalkutest.Cold(t, root, r, coldPytest)
}

func TestFilesAsPeopleSaveThemGiveTheSameVerdicts(t *testing.T) {
	kalkutest.SkipIfShort(t)
	const source = "def gate(word, n):\n" +
		"\tlen(\n\t\tword\n\t)\n" +
		"\treturn n > 1 if word == 'é' else None\n"
	saved := map[string]string{
		"plain.py":   source,
		"marked.py":  "\ufeff" + strings.ReplaceAll(source, "\n", "\r\n"),
		"returns.py": strings.ReplaceAll(source, "\n", "\r"),
		"latin_1.py": "# coding: latin-1\n" + strings.ReplaceAll(source, "é", "\xe9"),
		"unended.py": strings.TrimSuffix(source, "\n"),
	}
	files := gittest.Files{"requirements.txt": "", "test_gate.py": `
import importlib, unittest
MODULES = [importlib.import_module(name) for name in "plain marked returns latin_1 unended".split()]
class GateTest(unittest.TestCase):
    def test_gate(self):
        for module in MODULES:
            self.assertIs(module.gate("é", 2), True)
`}
	maps.Copy(files, saved)
	repo := gittest.New(t)
	repo.Commit(files)
	r := engine.Run(t.Context(), kalkutest.Request(t, repo.Root), workers.All, nil)

	verdicts := map[string][]string{}
	for _, w := range r.Wekufe {
		content := saved[w.File][w.Span.Start.Byte:w.Span.End.Byte]
		original := strings.Join(strings.Fields(strings.ReplaceAll(content, "\xe9", "é")), "")
		verdicts[w.File] = append(verdicts[w.File], original+" "+string(w.Outcome))
	}
	want := []string{"'é' killed", "1 killed", "== killed", "> survived", "len(word) survived", "word=='é' killed"}
	for file := range saved {
		if slices.Sort(verdicts[file]); !slices.Equal(verdicts[file], want) {
			t.Errorf("%s: %q; errors %q", file, verdicts[file], r.Errors)
		}
	}
	if r.SlowPath != 0 {
		t.Errorf("%d wekufe took the slow path", r.SlowPath)
	}
}
