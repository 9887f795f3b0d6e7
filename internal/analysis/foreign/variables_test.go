package foreign

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/kalku/action/internal/config"
	"github.com/kalku/action/internal/diffscope"
	"github.com/kalku/action/internal/engine/discover"
	"github.com/kalku/action/internal/report"
)

func variablesFor(t *testing.T, files ...string) (globs, ranges, list string) {
	t.Helper()
	scope := discover.Scope{Kind: report.ScopeDiff, Changed: diffscope.Scope{}}
	for _, file := range files {
		scope.Changed[file] = diffscope.Lines{Ranges: []diffscope.Range{{First: 10, Last: 12}}}
	}
	variables, err := scopeVariables(driver{Driver: config.Driver{Dir: ".", Files: []string{"src/**/*.js"}}}, files, scope, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for i := range variables {
		_, variables[i], _ = strings.Cut(variables[i], "=")
	}
	content, _ := os.ReadFile(variables[2])
	return variables[0], variables[1], string(content)
}

func TestAPathIsNeverTakenForAGlob(t *testing.T) {
	for file, want := range map[string]string{
		"src/a b.js":           "src/a b.js:10-12",
		"src/[id]/(shop)/a.js": "src/[[]id]/(shop)/a.js:10-12",
		"src/@(x)/what?*.js":   "src/@[(]x)/what[?][*].js:10-12",
		"!a.js":                "./!a.js:10-12",
		"src/{one,another}.js": "src/?one?another?.js",
	} {
		if _, ranges, list := variablesFor(t, file); ranges != want || list != file+"\n" {
			t.Errorf("%s: got %s and %q", file, ranges, list)
		}
	}
}

func TestAListThatIsTooLongForAVariableIsWidened(t *testing.T) {
	var files []string
	for i := range 10_000 {
		files = append(files, fmt.Sprintf("src/%06d.js", i))
	}
	for count, want := range map[int][]string{100: {"src/000000.js", "src/000000.js:10-12"}, 8000: {"src/000000.js", "src/000000.js"}, 10_000: {"src/**/*.js", "src/**/*.js"}} {
		globs, ranges, list := variablesFor(t, files[:count]...)
		if got := []string{strings.Split(globs, ",")[0], strings.Split(ranges, ",")[0]}; !slices.Equal(got, want) || strings.Count(list, "\n") != count {
			t.Errorf("%d files: the variables start with %q", count, got)
		}
	}
}
