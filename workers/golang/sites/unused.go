package sites

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/workers/golang/project"
)

// usage lists, for each import, local variable and label of a file, the names that count as using it.
// The key is the position of the declaration, because a type switch declares a variable for each clause at one position.
type usage struct {
	info     *types.Info
	file     *project.File
	users    map[token.Pos][]*ast.Ident
	declared map[*ast.Ident]token.Pos
	nodes    map[token.Pos]ast.Node
}

func newUsage(info *types.Info, file *project.File) *usage {
	u := &usage{info: info, file: file, users: map[token.Pos][]*ast.Ident{}, declared: map[*ast.Ident]token.Pos{}, nodes: map[token.Pos]ast.Node{}}
	dotted := map[*types.Package]token.Pos{}
	ast.Inspect(u.file.Syntax, func(node ast.Node) bool {
		switch n := node.(type) {
		case *ast.ImportSpec:
			u.nodes[n.Pos()] = n
			if name := u.info.PkgNameOf(n); name != nil && name.Name() == "." {
				dotted[name.Imported()] = n.Pos()
			}
			return false
		case *ast.Ident:
			u.nodes[n.Pos()] = n
			if at := u.mustBeUsed(n, dotted); at.IsValid() {
				u.declared[n], u.users[at] = at, append(u.users[at], n)
			}
		}
		return true
	})
	return u
}

// mustBeUsed returns the declaration that a name uses, if the compiler insists on that having a use.
func (u *usage) mustBeUsed(name *ast.Ident, dotted map[*types.Package]token.Pos) token.Pos {
	switch object := u.info.Uses[name].(type) {
	case nil:
		return token.NoPos
	case *types.Label:
		return object.Pos()
	case *types.PkgName:
		if object.Imported().Path() != "C" {
			return object.Pos()
		}
	case *types.Var:
		if object.Kind() == types.LocalVar && !u.isAssigned(name) {
			return object.Pos()
		}
	}
	if selector, ok := u.file.Parent(name).(*ast.SelectorExpr); ok && selector.Sel == name {
		return token.NoPos
	}
	if object := u.info.Uses[name]; object.Pkg() != nil && object.Parent() == object.Pkg().Scope() {
		return dotted[object.Pkg()]
	}
	return token.NoPos
}

func (u *usage) isAssigned(name *ast.Ident) bool {
	switch e, parent := u.file.WithParens(name); p := parent.(type) {
	case *ast.AssignStmt:
		return (p.Tok == token.ASSIGN || p.Tok == token.DEFINE) && slices.Contains(p.Lhs, e)
	case *ast.RangeStmt:
		return p.X != e
	}
	return false
}

// keepNamesUsed adds edits such as "_ = x" for each name that loses its last use when a node is removed.
// The kept parts of the node stay in the code. It reports false if there is no place for such an edit.
func (u *usage) keepNamesUsed(site *Site, removed ast.Node, kept ...ast.Node) bool {
	stays := func(name *ast.Ident) bool {
		return !holds(removed, name) || slices.ContainsFunc(kept, func(part ast.Node) bool { return holds(part, name) })
	}
	var unused []token.Pos
	ast.Inspect(removed, func(node ast.Node) bool {
		name, _ := node.(*ast.Ident)
		at := u.declared[name]
		if at.IsValid() && !holds(removed, u.nodes[at]) && !slices.ContainsFunc(u.users[at], stays) && !slices.Contains(unused, at) {
			unused = append(unused, at)
		}
		return true
	})
	for _, at := range unused {
		start, end, text := u.keepInUse(u.nodes[at], removed)
		if !start.IsValid() {
			return false
		}
		site.Edits = append(site.Edits, protocol.Edit{Start: u.file.Offset(start), End: u.file.Offset(end), Text: text})
	}
	if len(unused) > 0 {
		site.Edits = append(site.Edits, protocol.Edit{Start: site.Start, End: site.End, Text: site.Replacement})
	}
	return true
}

func (u *usage) keepInUse(declaration, removed ast.Node) (start, end token.Pos, text string) {
	if spec, ok := declaration.(*ast.ImportSpec); ok {
		return spec.Pos(), spec.Path.Pos(), "_ "
	}
	name := declaration.(*ast.Ident)
	use := " _ = " + name.Name + ";"
	statement := u.file.Parent(name)
	if _, ok := statement.(*ast.ValueSpec); ok {
		statement = u.file.Parent(u.file.Parent(statement))
	}
	switch n := statement.(type) {
	case *ast.LabeledStmt:
		return n.Pos(), n.Colon + 1, ""
	case *ast.RangeStmt:
		return n.Body.Lbrace + 1, n.Body.Lbrace + 1, use
	}

	var at token.Pos
	switch owner := u.file.Parent(statement).(type) {
	case *ast.IfStmt:
		at = owner.Body.Lbrace + 1
	case *ast.ForStmt:
		at = owner.Body.Lbrace + 1
	case *ast.SwitchStmt:
		at = firstBody(owner.Body, removed)
	case *ast.TypeSwitchStmt:
		if owner.Assign == statement {
			return name.Pos(), statement.(*ast.AssignStmt).Rhs[0].Pos(), ""
		}
		at = firstBody(owner.Body, removed)
	default:
		if clause, ok := owner.(*ast.CommClause); ok && clause.Comm == statement {
			return clause.Colon + 1, clause.Colon + 1, use
		}
		return statement.End(), statement.End(), "; _ = " + name.Name
	}
	return at, at, use
}

func firstBody(clauses *ast.BlockStmt, removed ast.Node) token.Pos {
	for _, clause := range clauses.List {
		if clause != removed {
			return clause.(*ast.CaseClause).Colon + 1
		}
	}
	return token.NoPos
}
