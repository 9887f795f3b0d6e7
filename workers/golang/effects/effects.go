// Package effects works out what a function may touch beyond its arguments, from all the code that it refers to.
// In doubt it reports an effect. Most uses of files, the environment and child processes are observed at run time instead.
package effects

import (
	"go/ast"
	"go/types"

	"github.com/kalku/action/workers/golang/project"
)

// Effects is a set of things that code may touch.
type Effects uint64

// The effects.
const (
	// Memory is a package-level variable that can change in any way but a plain assignment, or a library that may have one.
	Memory Effects = 1 << iota
	// Files and Environment are uses of a file or a variable that the testing package does not log.
	Files
	Environment
	Network
	// Native is C code, or a direct system call.
	Native

	All = Memory | Files | Environment | Network | Native
)

// Groups is how many groups the variables that change only by plain assignments are put in, by their names.
// Each has one bit for reading it and one for writing it, and all of Effects stays exact as a number in JSON.
const Groups = 24

const (
	firstRead  = Native << 1
	firstWrite = firstRead << Groups
)

// Reads has a bit for each group of variables that the code refers to.
func (e Effects) Reads() uint32 { return uint32(e / firstRead % (1 << Groups)) }

// Writes has a bit for each group of variables that the code assigns to.
func (e Effects) Writes() uint32 { return uint32(e / firstWrite) }

// Graph links each package-level name and method to those that refer to it.
type Graph struct {
	project   *project.Project
	effects   map[types.Object]Effects
	referrers map[types.Object][]types.Object
	// thirdParty remembers the effects of each third-party package's own code.
	thirdParty map[string]Effects
	// startUp holds the functions and variables of each package that run before any test.
	startUp map[*project.Package][]types.Object
}

// Analyse builds the graph of a project's checked packages.
func Analyse(p *project.Project) *Graph {
	g := &Graph{
		project: p, effects: map[types.Object]Effects{}, thirdParty: map[string]Effects{},
		referrers: map[types.Object][]types.Object{}, startUp: map[*project.Package][]types.Object{},
	}
	for _, pkg := range p.Checked {
		for _, file := range pkg.Files {
			for _, declaration := range file.Syntax.Decls {
				g.declare(file, declaration)
			}
		}
	}
	for object, effects := range g.effects {
		g.propagate(object, effects)
	}
	return g
}

// Of returns the effects of a test. Network and Native also count when the suite's start-up code has them.
func (g *Graph) Of(suite *project.Package, test *ast.FuncDecl) Effects {
	effects := g.effects[g.project.Info.Defs[test.Name]]
	for pkg := range suite.Uses {
		if pkg.HasTypeErrors {
			return All
		}
		for _, object := range g.startUp[pkg] {
			effects |= g.effects[object] & (Network | Native)
		}
	}
	return effects
}

func (g *Graph) declare(file *project.File, declaration ast.Decl) {
	defined := g.project.Info.Defs
	switch d := declaration.(type) {
	case *ast.FuncDecl:
		function, ok := defined[d.Name].(*types.Func)
		if !ok {
			return
		}
		isInit := d.Recv == nil && d.Name.Name == "init"
		if isInit {
			g.startUp[file.Package] = append(g.startUp[file.Package], function)
		}
		if d.Body == nil {
			g.effects[function] |= All
		}
		// Whoever has a value of a type may call any of its methods, through an interface or by reflection.
		if receiver := function.Signature().Recv(); receiver != nil {
			g.link(typeNameOf(receiver.Type()), function)
		}
		g.scan(function, d, isInit)
	case *ast.GenDecl:
		for _, spec := range d.Specs {
			switch s := spec.(type) {
			case *ast.TypeSpec:
				g.scan(defined[s.Name], s, false)
			case *ast.ValueSpec:
				for _, name := range s.Names {
					g.startUp[file.Package] = append(g.startUp[file.Package], defined[name])
					g.scan(defined[name], s, false)
				}
			}
		}
	}
}

func (g *Graph) scan(owner types.Object, node ast.Node, isInit bool) {
	ast.PreorderStack(node, nil, func(n ast.Node, stack []ast.Node) bool {
		name, ok := n.(*ast.Ident)
		if !ok {
			return true
		}
		switch used := origin(g.project.Info.Uses[name]).(type) {
		case *types.PkgName:
			if used.Imported().Path() == "C" {
				g.effects[owner] |= All
			}
		case *types.Func, *types.TypeName:
			g.refer(owner, used)
		case *types.Var:
			if used.Kind() == types.PackageVar {
				g.refer(owner, used)
				g.noteAccess(owner, used, name, stack, isInit)
			}
		}
		return true
	})
}

func (g *Graph) refer(owner, used types.Object) {
	switch {
	case used.Pkg() == nil:
	case g.project.FileAt(used.Pos()) != nil:
		g.link(owner, used)
	default:
		g.effects[owner] |= g.ofDependency(used)
	}
}

func (g *Graph) link(from, to types.Object) { g.referrers[to] = append(g.referrers[to], from) }

func (g *Graph) propagate(object types.Object, effects Effects) {
	for _, referrer := range g.referrers[object] {
		if g.effects[referrer]&effects != effects {
			g.effects[referrer] |= effects
			g.propagate(referrer, effects)
		}
	}
}

func origin(object types.Object) types.Object {
	if function, ok := object.(*types.Func); ok {
		return function.Origin()
	}
	return object
}

func typeNameOf(t types.Type) types.Object {
	if pointer, ok := types.Unalias(t).(*types.Pointer); ok {
		t = pointer.Elem()
	}
	if named, ok := types.Unalias(t).(*types.Named); ok {
		return named.Obj()
	}
	return nil
}
