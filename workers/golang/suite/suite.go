// Package suite builds test binaries and runs them.
package suite

import (
	"bytes"
	"go/ast"
	"os"
	"slices"
	"strings"

	"github.com/kalku/action/workers/golang/effects"
	"github.com/kalku/action/workers/golang/project"
)

// Suite is the tests of one package.
type Suite struct {
	// ID is its import path, and Dir its folder in the tree.
	ID, Dir   string
	Workspace *project.Workspace
	// Package is the package that the harness joins.
	Package string
	// Tests are in the order of go test: tests, fuzz targets, examples. It may hold
	// helpers with such names and examples without output, which never run.
	Tests   []Test
	HasMain bool
	// Hooked are the files whose tests are made to call the harness. Wrapped are the tests whose files cannot be changed.
	Hooked, Wrapped []string
	// UsesSourcePath says that its code can see the path it was compiled from, so each worker needs a build of its own.
	UsesSourcePath bool
	// UsesGinkgo says that its binary takes the flags of Ginkgo 2.
	UsesGinkgo bool
	// ParsesGo says that its code imports a package that reads Go source.
	ParsesGo bool
	// OpensSockets and StartsProcesses say that the linker kept code for that. Inspect sets them.
	OpensSockets, StartsProcesses bool
}

// Test is a test function.
type Test struct {
	Name    string
	Effects effects.Effects
}

var kinds = []string{"Test", "Fuzz", "Example"}

// Describe lists a package's tests.
func Describe(p *project.Project, pkg *project.Package, graph *effects.Graph) *Suite {
	s := &Suite{ID: pkg.ImportPath, Dir: pkg.Dir, Workspace: pkg.Workspace, Package: pkg.Name}
	if len(pkg.TestGoFiles) == 0 {
		s.Package += "_test"
	}
	for used := range pkg.Uses {
		s.UsesSourcePath = s.UsesSourcePath || slices.ContainsFunc(used.Files, func(f *project.File) bool {
			return (used == pkg || !f.Test) && p.CallsRuntimeCaller(f)
		})
		s.ParsesGo = s.ParsesGo || slices.ContainsFunc(used.Imports, parsesGo)
	}
	imports := slices.Concat(pkg.TestImports, pkg.XTestImports)
	s.ParsesGo, s.UsesGinkgo = s.ParsesGo || slices.ContainsFunc(imports, parsesGo), slices.Contains(imports, ginkgoPath)
	s.listTests(pkg, graph)
	return s
}

func parsesGo(importPath string) bool {
	return strings.HasPrefix(importPath, "go/") || strings.HasPrefix(importPath, "golang.org/x/tools/go/")
}

func (s *Suite) listTests(pkg *project.Package, graph *effects.Graph) {
	for _, kind := range kinds {
		for _, file := range pkg.Files {
			for _, declaration := range file.Syntax.Decls {
				function, ok := declaration.(*ast.FuncDecl)
				if !ok || !file.Test || function.Recv != nil {
					continue
				}
				name := function.Name.Name
				s.HasMain = s.HasMain || name == "TestMain"
				if !strings.HasPrefix(name, kind) {
					continue
				}
				s.noteHook(file, function)
				// A package and its external tests may each have a test of one name. They count as one.
				if i := slices.IndexFunc(s.Tests, func(t Test) bool { return t.Name == name }); i >= 0 {
					s.Tests[i].Effects |= graph.Of(pkg, function)
				} else {
					s.Tests = append(s.Tests, Test{name, graph.Of(pkg, function)})
				}
			}
		}
	}
}

func (s *Suite) noteHook(file *project.File, function *ast.FuncDecl) {
	switch {
	case !isWatchable(function):
	case file.Embedded || function.Body == nil:
		s.Wrapped = append(s.Wrapped, function.Name.Name)
	case !slices.Contains(s.Hooked, file.Path):
		s.Hooked = append(s.Hooked, file.Path)
	}
}

// Inspect learns from the suite's binary what its tests cannot do.
func (s *Suite) Inspect(binary Binary) error {
	content, err := os.ReadFile(binary.Path)
	// Even a stripped binary names its functions, and all sockets and processes come from functions with these names.
	s.OpensSockets = bytes.Contains(content, []byte(".socket\x00"))
	s.StartsProcesses = bytes.Contains(content, []byte("syscall.forkExec\x00"))
	return err
}

// IsSelfContained reports whether its tests can reach no service and no other program, and so may run beside those of other packages.
func (s *Suite) IsSelfContained() bool { return !s.OpensSockets && !s.StartsProcesses && !s.HasMain }

// binaryName is the name that go test gives the binary. Some code looks at it.
func (s *Suite) binaryName() string { return project.ProgramName(s.ID) + ".test" }
