// Package witness looks for a call whose outcome differs with a wekufe, and writes a test that makes it.
package witness

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/types"
	"slices"
	"strconv"

	"github.com/kalku/action/workers/golang/inject/calls"
	"github.com/kalku/action/workers/golang/inject/values"
	"github.com/kalku/action/workers/golang/project"
)

// maxConstants is how many of a function's constants are kept.
const maxConstants = 40

// Function is one whose calls are compared.
type Function struct {
	calls.Function
	// File, Start and End are where it is declared, and PackageName is the name in that file's package clause.
	File, PackageName string
	Start, End        int
	Workspace         *project.Workspace
	Constants         []values.Data
}

// Declared is a Function with its syntax.
type Declared struct {
	Function
	Source *project.File
	Syntax *ast.FuncDecl
}

// Choose returns the functions that hold one of the bodies, and those that tests name, of the packages that
// are compiled again anyway: those with sites, and those of the suites.
func Choose(p *project.Project, bodies map[*ast.BlockStmt]bool, changed map[*project.Package]bool) (chosen []Declared) {
	named := namedByTests(p)
	for _, pkg := range p.Checked {
		for _, file := range pkg.Files {
			if file.Test || file.Cgo || file.Embedded || !changed[pkg] && !slices.Contains(p.Suites, pkg) {
				continue
			}
			for _, declaration := range file.Syntax.Decls {
				d, ok := declaration.(*ast.FuncDecl)
				if !ok || d.Body == nil || d.Recv == nil && slices.Contains([]string{"init", "main"}, d.Name.Name) {
					continue
				}
				if object, ok := p.Info.Defs[d.Name].(*types.Func); ok && (bodies[d.Body] || named[object]) {
					chosen = append(chosen, Declared{describe(p.Info, file, d, object.Signature()), file, d})
				}
			}
		}
	}
	return chosen
}

func namedByTests(p *project.Project) map[*types.Func]bool {
	named := map[*types.Func]bool{}
	for name, used := range p.Info.Uses {
		if function, ok := used.(*types.Func); ok {
			if file := p.FileAt(name.Pos()); file != nil && file.Test {
				named[function.Origin()] = true
			}
		}
	}
	return named
}

func describe(info *types.Info, file *project.File, d *ast.FuncDecl, signature *types.Signature) Function {
	pkg := file.Package
	f := Function{
		Function: calls.Function{Name: d.Name.Name, Package: pkg.ImportPath, Method: d.Recv != nil, Variadic: signature.Variadic()},
		File:     file.Path, PackageName: pkg.Name, Start: file.Offset(d.Pos()), End: file.Offset(d.End()), Workspace: pkg.Workspace,
	}
	params := slices.Collect(signature.Params().Variables())
	if f.Method {
		params = slices.Insert(params, 0, signature.Recv())
	}
	for i, param := range params {
		name := param.Name()
		if slices.Contains([]string{"", "_", "t", "got"}, name) {
			name = fmt.Sprint("arg", i+1)
		}
		f.Params = append(f.Params, name)
	}
	for node := range ast.Preorder(d.Body) {
		if e, ok := node.(ast.Expr); ok && info.Types[e].Value != nil && len(f.Constants) < maxConstants {
			f.Constants = append(f.Constants, dataOf(info.Types[e].Value))
		}
	}
	return f
}

func dataOf(value constant.Value) values.Data {
	switch value.Kind() {
	case constant.String:
		return values.Data{Kind: values.Text, Scalar: []byte(constant.StringVal(value))}
	case constant.Int, constant.Float:
		n, _ := constant.Float64Val(value)
		return values.Data{Kind: values.Float, Scalar: strconv.AppendFloat(nil, n, 'f', -1, 64)}
	}
	return values.Data{}
}
