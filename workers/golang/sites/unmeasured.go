package sites

import (
	"go/ast"
	"go/parser"
	"go/token"

	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/workers/golang/project"
)

const notMutated = "not mutated"

// Unmeasured returns the parts of a file that hold values or logic in which no spell is cast.
func Unmeasured(file *project.File) (parts []protocol.Skipped) {
	add := func(node ast.Node, detail string) {
		parts = append(parts, protocol.Skipped{
			File: file.Path, Start: file.Offset(node.Pos()), End: file.Offset(node.End()), Reason: notMutated, Detail: detail,
		})
	}
	for node := range ast.Preorder(file.Syntax) {
		switch n := node.(type) {
		case *ast.Field:
			if n.Tag != nil {
				add(n.Tag, "a struct tag")
			}
		case *ast.ArrayType:
			if n.Len != nil && hasSomethingToChange(n.Len) {
				add(n.Len, "the length in an array type")
			}
		case *ast.GenDecl:
			for _, spec := range n.Specs {
				if imported, ok := spec.(*ast.ImportSpec); ok && imported.Path.Value == `"C"` {
					for _, preamble := range []*ast.CommentGroup{n.Doc, imported.Doc} {
						if preamble != nil {
							add(preamble, "C code")
						}
					}
				}
			}
		}
	}
	return parts
}

// NotBuilt returns the entries for a file that the build leaves out: one for each declaration that has
// something to change. Each is a copy of reason with its own place.
func NotBuilt(source []byte, reason protocol.Skipped) (parts []protocol.Skipped) {
	positions := token.NewFileSet()
	syntax, err := parser.ParseFile(positions, reason.File, source, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil {
		return []protocol.Skipped{reason}
	}
	if ast.IsGenerated(syntax) {
		return []protocol.Skipped{{File: reason.File, Reason: protocol.SkipGenerated}}
	}
	file := positions.File(syntax.FileStart)
	for _, declaration := range syntax.Decls {
		if hasSomethingToChange(declaration) {
			reason.Start, reason.End = file.Offset(declaration.Pos()), file.Offset(declaration.End())
			parts = append(parts, reason)
		}
	}
	return parts
}

// hasSomethingToChange goes by syntax alone, since code that is not built has no types.
func hasSomethingToChange(root ast.Node) (found bool) {
	ast.Inspect(root, func(node ast.Node) bool {
		switch n := node.(type) {
		case *ast.ImportSpec:
			return false
		case *ast.BasicLit, *ast.CallExpr, *ast.IfStmt, *ast.CaseClause, *ast.CommClause:
			found = true
		case *ast.BinaryExpr:
			_, compares := otherComparison[n.Op]
			found = found || compares || n.Op == token.LAND || n.Op == token.LOR
		case *ast.UnaryExpr:
			found = found || n.Op == token.NOT
		case *ast.Ident:
			found = found || n.Name == "true" || n.Name == "false"
		}
		return !found
	})
	return found
}
