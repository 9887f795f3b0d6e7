package suite

import (
	"os"
	"slices"
	"strings"

	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/workers/golang/project"
)

// Choice is some tests of a suite: those in Run and not those in Skip, or else one that was Added after the build.
type Choice struct {
	Suite     *Suite
	Run, Skip []string
	Added     string
}

// filter returns the flags that pick the chosen tests. They follow the user's own, which they must narrow and not replace.
func (c Choice) filter(args []string) []string {
	pattern := func(names ...string) string { return "^(" + strings.Join(names, "|") + ")$" }
	switch skipped := flagValue(args, "test.skip"); {
	case c.Added != "":
		return []string{"-test.run=" + pattern(c.Added), "-test.skip="}
	case len(c.Skip) == 0:
		return nil
	case len(c.Run) <= len(c.Skip) && flagValue(args, "test.run") == "":
		return []string{"-test.run=" + pattern(c.Run...)}
	case skipped != "":
		return []string{"-test.skip=" + pattern(c.Skip...) + "|" + skipped}
	}
	return []string{"-test.skip=" + pattern(c.Skip...)}
}

// invocation is the packages that one go command can test.
type invocation struct {
	workspace        *project.Workspace
	packages, filter []string
}

// Plain returns the go commands that compile and run the chosen tests with nothing of kalku's in them.
// What the tests install goes to the folder installs.
func (r Runner) Plain(choices []Choice, installs string) (plain protocol.Plain, err error) {
	var invocations []*invocation
	for _, choice := range choices {
		next := &invocation{workspace: choice.Suite.Workspace, filter: choice.filter(r.Args)}
		i := slices.IndexFunc(invocations, func(other *invocation) bool {
			return other.workspace.Dir == next.workspace.Dir && slices.Equal(other.workspace.Env, next.workspace.Env) && slices.Equal(other.filter, next.filter)
		})
		if i < 0 {
			i, invocations = len(invocations), append(invocations, next)
		}
		invocations[i].packages = append(invocations[i].packages, choice.Suite.ID)
	}
	var builds, tests [][]string
	for _, in := range invocations {
		// The user's GOWORK leads to their checkout.
		command := func(verb string) []string {
			return slices.Concat([]string{"env", "GOWORK="}, in.workspace.Env, []string{"go", "-C", in.workspace.Dir, verb, "-buildvcs=false"}, r.Tool.Flags)
		}
		// This compiles the packages with their tests, and links nothing.
		builds = append(builds, slices.Concat(command("list"), []string{"-export", "-test", `-f={{""}}`}, in.packages))
		tests = append(tests, slices.Concat(command("test"), []string{"-vet=off", "-count=1"}, r.linkFlags(), in.packages, []string{"-args"}, r.Args, in.filter))
	}
	plain = protocol.Plain{Build: inTurn(builds), Test: inTurn(tests)}
	if len(r.Programs) > 0 && slices.ContainsFunc(choices, func(c Choice) bool { return c.Suite.StartsProcesses }) {
		plain.Env, err = redirectInstalls(r.Toolchain, installs, r.Programs)
	}
	if r.Toolchain.TempDir != "" {
		plain.Env = append(plain.Env, "GOTMPDIR="+os.TempDir())
	}
	return plain, err
}

// inTurn makes one command of several, which stops at the first that fails.
func inTurn(commands [][]string) []string {
	if len(commands) == 1 {
		return commands[0]
	}
	script := "set -e"
	for _, command := range commands {
		script += "\n"
		for _, word := range command {
			script += " '" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return []string{"sh", "-c", script}
}
