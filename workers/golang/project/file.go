package project

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"iter"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// File is a parsed source file.
type File struct {
	// Path is relative to the tree.
	Path    string
	Source  []byte
	Syntax  *ast.File
	Package *Package
	// Types is the package it was checked in, which for an external test is not that of Package.
	Types     *types.Package
	Test, Cgo bool
	// Embedded says that a go:embed line takes in its text, which must therefore not be rewritten.
	Embedded bool

	token   *token.File
	parents map[ast.Node]ast.Node
}

const parseMode = parser.ParseComments | parser.SkipObjectResolution

// File returns the file at a path, or nil if it is not built here.
func (p *Project) File(path string) *File { return p.files[path] }

// FileAt returns the file that holds a position, or nil for one outside the repository.
func (p *Project) FileAt(pos token.Pos) *File { return p.byToken[p.Fset.File(pos)] }

func (p *Project) parse(f *File) (wellFormed bool, err error) {
	if f.Source, err = os.ReadFile(filepath.Join(p.Tool.Tree, f.Path)); err != nil {
		return false, err
	}
	// A malformed file keeps what the parser could read. Load has the compiler report the error.
	syntax, malformed := parser.ParseFile(p.Fset, f.Path, f.Source, parseMode)
	f.Syntax, f.token = syntax, p.Fset.File(syntax.FileStart)
	f.Embedded = p.embeds(f.Path)
	return malformed == nil, nil
}

func (p *Project) embeds(file string) bool {
	for part := file; part != "."; part = path.Dir(part) {
		for dir := part; dir != "."; {
			dir = path.Dir(dir)
			pkg := p.packages[dir]
			if pkg == nil {
				continue
			}
			for _, pattern := range slices.Concat(pkg.EmbedPatterns, pkg.TestEmbedPatterns, pkg.XTestEmbedPatterns) {
				if match, _ := path.Match(strings.TrimPrefix(pattern, "all:"), strings.TrimPrefix(part, dir+"/")); match {
					return true
				}
			}
		}
	}
	return false
}

// CallsRuntimeCaller reports whether a file uses runtime.Caller or runtime.Callers, and so sees paths and line numbers.
func (p *Project) CallsRuntimeCaller(f *File) bool {
	if !slices.ContainsFunc(f.Syntax.Imports, func(spec *ast.ImportSpec) bool { return spec.Path.Value == `"runtime"` }) {
		return false
	}
	for node := range ast.Preorder(f.Syntax) {
		if name, ok := node.(*ast.Ident); ok && strings.HasPrefix(name.Name, "Caller") {
			if used := p.Info.Uses[name]; used != nil && used.Pkg() != nil && used.Pkg().Path() == "runtime" {
				return true
			}
		}
	}
	return false
}

// Offset converts a position to a count of bytes.
func (f *File) Offset(pos token.Pos) int { return f.token.Offset(pos) }

// Position gives the line and column that the compiler would report for an offset.
func (f *File) Position(offset int) token.Position { return f.token.Position(f.token.Pos(offset)) }

// Text is a node as it is written.
func (f *File) Text(node ast.Node) string { return f.Between(node.Pos(), node.End()) }

// Between is the text from one position to another.
func (f *File) Between(start, end token.Pos) string {
	return string(f.Source[f.Offset(start):f.Offset(end)])
}

// Parent is the node that directly holds another.
func (f *File) Parent(node ast.Node) ast.Node {
	if f.parents == nil {
		f.parents = map[ast.Node]ast.Node{}
		ast.PreorderStack(f.Syntax, nil, func(n ast.Node, stack []ast.Node) bool {
			if len(stack) > 0 {
				f.parents[n] = stack[len(stack)-1]
			}
			return true
		})
	}
	return f.parents[node]
}

// Ancestors yields a node and then each node around it.
func (f *File) Ancestors(node ast.Node) iter.Seq[ast.Node] {
	return func(yield func(ast.Node) bool) {
		for n := node; n != nil && yield(n); {
			n = f.Parent(n)
		}
	}
}

// WithParens returns an expression with the brackets around it, and the node that holds those.
func (f *File) WithParens(expr ast.Expr) (ast.Expr, ast.Node) {
	for {
		parent := f.Parent(expr)
		brackets, ok := parent.(*ast.ParenExpr)
		if !ok {
			return expr, parent
		}
		expr = brackets
	}
}
