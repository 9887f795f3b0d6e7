package golang

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/workers/golang/suite"
)

// plainCommands names the go commands that run some tests on the tree as it is on disk.
func plainCommands(p *plan, runner suite.Runner, scratch string, req protocol.AskPlain) (protocol.Plain, error) {
	choices := chooseTests(p, req)
	if len(choices) == 0 && (req.Offered != nil || len(req.Only) > 0) {
		return protocol.Plain{}, fmt.Errorf("no package of this build has the tests that were asked for: %q", req.Only)
	}
	installs := filepath.Join(scratch, "plain-gopath")
	if err := os.RemoveAll(installs); err != nil {
		return protocol.Plain{}, err
	}
	return runner.Plain(choices, installs)
}

// chooseOffered finds the package of an offered test, which may have had no tests until now.
func chooseOffered(p *plan, offered *protocol.OfferedTest) []suite.Choice {
	dir := path.Dir(offered.File)
	for _, s := range p.Suites {
		if s.Dir == dir {
			return []suite.Choice{{Suite: s.Suite, Added: offered.Name}}
		}
	}
	for _, f := range p.Functions {
		if path.Dir(f.File) == dir {
			return []suite.Choice{{Suite: &suite.Suite{ID: f.Package, Dir: dir, Workspace: f.Workspace}, Added: offered.Name}}
		}
	}
	return nil
}

func chooseTests(p *plan, req protocol.AskPlain) (choices []suite.Choice) {
	if req.Offered != nil {
		return chooseOffered(p, req.Offered)
	}
	for _, s := range p.Suites {
		choice := suite.Choice{Suite: s.Suite}
		for _, test := range s.Tests {
			if id := s.ID + "." + test.Name; slices.Contains(req.Skip, id) || len(req.Only) > 0 && !slices.Contains(req.Only, id) {
				choice.Skip = append(choice.Skip, test.Name)
			} else {
				choice.Run = append(choice.Run, test.Name)
			}
		}
		if len(choice.Run) > 0 || len(req.Only) == 0 && len(choice.Skip) == 0 {
			choices = append(choices, choice)
		}
	}
	return choices
}
