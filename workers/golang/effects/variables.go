package effects

import (
	"go/ast"
	"go/token"
	"go/types"
	"hash/crc32"
	"slices"
)

// noteAccess marks a package-level variable as one that changes, unless this use only copies unchangeable data out of it,
// or is an init function giving it its value. Assigning such data makes no alias, so only the code that does so writes it.
func (g *Graph) noteAccess(owner types.Object, variable *types.Var, name *ast.Ident, stack []ast.Node, isInit bool) {
	info := g.project.Info
	part, parent := g.accessedPart(name, stack)
	reads := isImmutable(info.TypeOf(part))
	switch p := parent.(type) {
	case *ast.AssignStmt:
		if slices.Contains(p.Lhs, part) {
			if reads = isInit && !slices.ContainsFunc(stack, isFuncLit); reads {
				g.link(variable, owner)
				reads = !holdsFunc(variable.Type()) || !slices.ContainsFunc(p.Rhs, makesClosure)
			}
		}
	case *ast.IncDecStmt, *ast.SliceExpr:
		reads = isBasic(info.TypeOf(part), types.IsString)
	case *ast.UnaryExpr:
		reads = reads && p.Op != token.AND
	case *ast.RangeStmt:
		container, ok := underlying(info.TypeOf(part)).(interface{ Elem() types.Type })
		_, drains := container.(*types.Chan)
		reads = p.X == part && (reads || ok && !drains && isImmutable(container.Elem()))
	case *ast.CallExpr:
		reads = reads || types.ExprString(p.Fun) == "len"
	case *ast.SelectorExpr:
		reads = reads && !g.takesAddress(part, p.Sel)
	}
	switch hasFunc := holdsFunc(variable.Type()); {
	case !reads && !hasFunc && isAssigned(part, parent) && isImmutable(info.TypeOf(part)):
		group := crc32.ChecksumIEEE([]byte(variable.Pkg().Path()+"."+variable.Name())) % Groups
		g.effects[variable] |= firstRead << group
		g.effects[owner] |= firstWrite << group
	case !reads || hasFunc && g.madeByCall(variable):
		g.effects[variable] |= Memory
	}
}

func isAssigned(part ast.Expr, parent ast.Node) bool {
	assignment, assigns := parent.(*ast.AssignStmt)
	_, counts := parent.(*ast.IncDecStmt)
	return counts || assigns && slices.Contains(assignment.Lhs, part)
}

// accessedPart returns the whole of v.field[i] for the name v, and the node that holds that expression.
func (g *Graph) accessedPart(name *ast.Ident, stack []ast.Node) (ast.Expr, ast.Node) {
	var part ast.Expr = name
	for _, around := range slices.Backward(stack) {
		switch n := around.(type) {
		case *ast.ParenExpr, *ast.StarExpr:
		case *ast.IndexExpr:
			if n.X != part {
				return part, n
			}
		case *ast.SelectorExpr:
			if _, isMethod := g.project.Info.Uses[n.Sel].(*types.Func); isMethod {
				return part, n
			}
		default:
			return part, n
		}
		part = around.(ast.Expr)
	}
	return part, nil
}

func (g *Graph) takesAddress(operand ast.Expr, method *ast.Ident) bool {
	_, wantsPointer := g.project.Info.Uses[method].(*types.Func).Signature().Recv().Type().(*types.Pointer)
	_, isPointer := underlying(g.project.Info.TypeOf(operand)).(*types.Pointer)
	return wantsPointer && !isPointer
}

// madeByCall reports whether a variable's initialiser calls something, which may return a closure with state of its own.
func (g *Graph) madeByCall(variable *types.Var) bool {
	file := g.project.FileAt(variable.Pos())
	if file == nil {
		return true
	}
	for _, declaration := range file.Syntax.Decls {
		if group, ok := declaration.(*ast.GenDecl); ok {
			for _, spec := range group.Specs {
				if values, ok := spec.(*ast.ValueSpec); ok && spec.Pos() <= variable.Pos() && variable.Pos() < spec.End() {
					return slices.ContainsFunc(values.Values, makesClosure)
				}
			}
		}
	}
	return true
}

func makesClosure(e ast.Expr) bool {
	for node := range ast.Preorder(e) {
		switch node.(type) {
		case *ast.CallExpr, *ast.FuncLit:
			return true
		}
	}
	return false
}

func isFuncLit(node ast.Node) bool {
	_, ok := node.(*ast.FuncLit)
	return ok
}

// immutableTypes are library types whose values do not change once made.
var immutableTypes = []string{"error", "*regexp.Regexp", "*strings.Replacer", "embed.FS", "reflect.Type", "time.Time", "*time.Location"}

// isImmutable reports whether a copy of a value gives no way to change the original.
func isImmutable(t types.Type) bool {
	switch u := underlying(t).(type) {
	case nil:
		return false
	case *types.Basic:
		return u.Kind() != types.UnsafePointer
	case *types.Signature:
		return true
	case *types.Array:
		return isImmutable(u.Elem())
	case *types.Tuple: // The value and the ok of a map's element.
		return isImmutable(u.At(0).Type())
	case *types.Struct:
		if !slices.ContainsFunc(slices.Collect(u.Fields()), func(field *types.Var) bool { return !isImmutable(field.Type()) }) {
			return true
		}
	}
	return slices.Contains(immutableTypes, t.String())
}

func holdsFunc(t types.Type) bool { return holdsFuncAmong(t, map[types.Type]bool{}) }

func holdsFuncAmong(t types.Type, seen map[types.Type]bool) bool {
	if seen[t] || slices.Contains(immutableTypes, t.String()) {
		return false
	}
	seen[t] = true
	switch u := t.Underlying().(type) {
	case *types.Signature:
		return true
	case interface{ Elem() types.Type }:
		return holdsFuncAmong(u.Elem(), seen)
	case *types.Struct:
		return slices.ContainsFunc(slices.Collect(u.Fields()), func(field *types.Var) bool { return holdsFuncAmong(field.Type(), seen) })
	}
	return false
}

func isBasic(t types.Type, kind types.BasicInfo) bool {
	basic, ok := underlying(t).(*types.Basic)
	return ok && basic.Info()&kind != 0
}

func underlying(t types.Type) types.Type {
	if t == nil {
		return nil
	}
	return t.Underlying()
}
