package sites

import (
	"cmp"
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/kalku/action/workers/golang/project"
	"github.com/kalku/action/workers/golang/schema"
)

// callee is what a call calls. A builtin has no package, and only a method has a receiver.
type callee struct {
	pkg, receiver, name string
}

func (c callee) is(pkg string, names ...string) bool {
	return c.pkg == pkg && slices.Contains(names, c.name)
}

func calleeOf(info *types.Info, call *ast.CallExpr) callee {
	object := typeutil.Callee(info, call)
	if object == nil {
		return callee{}
	}
	c := callee{name: object.Name()}
	if object.Pkg() != nil {
		c.pkg = object.Pkg().Path()
	}
	if function, ok := object.(*types.Func); ok && function.Signature().Recv() != nil {
		c.receiver = cmp.Or(typeName(function.Signature().Recv().Type()).name, "interface")
	}
	return c
}

// typeName names a type, or what it points to.
func typeName(t types.Type) callee {
	if pointer, ok := types.Unalias(t).(*types.Pointer); ok {
		t = pointer.Elem()
	}
	if named, ok := types.Unalias(t).(*types.Named); ok && named.Obj().Pkg() != nil {
		return callee{pkg: named.Obj().Pkg().Path(), name: named.Obj().Name()}
	}
	return callee{}
}

func changeCall(s *search, call *ast.CallExpr) {
	if s.info.Types[call.Fun].IsType() {
		return
	}
	switch _, parent := s.file.WithParens(call); parent.(type) {
	case *ast.ExprStmt, *ast.DeferStmt, *ast.GoStmt:
		omit(s, parent.(ast.Stmt), call)
	default:
		unwrap(s, call)
		dropDeadline(s, call)
		dropRecover(s, call)
	}
}

func omit(s *search, statement ast.Stmt, call *ast.CallExpr) {
	if siblings(s.file, statement) == nil || builtinName(s.info, call) == "panic" && endsFunction(s, statement) {
		return
	}
	site := s.newSite("call", call, "")
	site.Start, site.End = s.file.Offset(statement.Pos()), s.file.Offset(statement.End())
	if !s.names.keepNamesUsed(site, statement) {
		return
	}
	rewrite := schema.Omit(s.file, statement)
	if spell := concurrencySpell(s, statement, call); spell != "" {
		named := *site
		named.Spell, site.Noise = spell, concurrency
		s.propose(&named, rewrite)
	}
	site.Noise = cmp.Or(site.Noise, s.noise.ofStatement(s.file, statement, call))
	s.propose(site, rewrite)
}

// siblings returns the list that a statement is in, or nil for one in a header or after a label.
func siblings(file *project.File, statement ast.Stmt) []ast.Stmt {
	switch parent := file.Parent(statement).(type) {
	case *ast.BlockStmt:
		return parent.List
	case *ast.CaseClause:
		return parent.Body
	case *ast.CommClause:
		return parent.Body
	}
	return nil
}

// endsFunction reports whether a statement is the last on its path through a function that has to return something.
func endsFunction(s *search, statement ast.Stmt) bool {
	for node := range s.file.Ancestors(statement) {
		switch n := node.(type) {
		case *ast.FuncDecl:
			return n.Type.Results.NumFields() > 0
		case *ast.FuncLit:
			return n.Type.Results.NumFields() > 0
		case *ast.ForStmt, *ast.RangeStmt:
			return false
		case *ast.CaseClause, *ast.CommClause:
		case ast.Stmt:
			if list := siblings(s.file, n); list != nil && list[len(list)-1] != n {
				return false
			}
		}
	}
	return false
}

// unwrap leaves a call's first argument in its place.
func unwrap(s *search, call *ast.CallExpr) {
	if len(call.Args) == 0 || s.isConstant(call) {
		return
	}
	first, result := call.Args[0], s.info.TypeOf(call)
	given := s.info.Types[first]
	if _, many := result.(*types.Tuple); many || result == nil || !given.IsValue() || given.IsNil() ||
		!types.Identical(given.Type, result) || !standsAlone(s, call, first) {
		return
	}
	text := s.file.Text(first)
	site := s.newSite("call", call, text)
	if needsBrackets(s, call, first) {
		site.Replacement = "(" + text + ")"
	}
	site.Noise = cmp.Or(site.Noise, s.noise.ofUnwrapping(call))
	if s.names.keepNamesUsed(site, call, first) {
		proposeSwap(s, site, call, text)
	}
}

func proposeSwap(s *search, site *Site, call *ast.CallExpr, code string) {
	// recover works only when the deferred function calls it itself.
	if t, ok := schema.Write(s.file, call.Pos(), s.info.TypeOf(call)); ok && !callsRecover(s.info, call) {
		s.propose(site, schema.Swap(s.file, call, t, code))
	} else {
		s.propose(site)
	}
}

// standsAlone reports whether an argument can take the place of its call. A constant
// may get another type there, or break a rule for constants such as that against overflow.
func standsAlone(s *search, call *ast.CallExpr, arg ast.Expr) bool {
	if !s.isConstant(arg) {
		return true
	}
	alone := &types.Info{Types: map[ast.Expr]types.TypeAndValue{}}
	if types.CheckExpr(s.project.Fset, s.file.Types, arg.Pos(), arg, alone) != nil ||
		!types.Identical(types.Default(alone.Types[arg].Type), s.info.TypeOf(call)) {
		return false
	}
	isText := is(s.info.TypeOf(call), types.IsString)
	switch e, parent := s.file.WithParens(call); p := parent.(type) {
	case *ast.ReturnStmt, *ast.ValueSpec, *ast.CompositeLit:
		return true
	case *ast.KeyValueExpr:
		return p.Value == e
	case *ast.AssignStmt, *ast.BinaryExpr:
		return isText
	case *ast.CallExpr:
		return isText && builtinName(s.info, p) != "len"
	}
	return false
}

func needsBrackets(s *search, call *ast.CallExpr, arg ast.Expr) bool {
	for node := range ast.Preorder(arg) {
		if _, ok := node.(*ast.CompositeLit); ok && inHeader(s, call) {
			return true
		}
	}
	switch arg.(type) {
	case *ast.BinaryExpr, *ast.UnaryExpr, *ast.StarExpr:
		switch parent := s.file.Parent(call).(type) {
		case *ast.BinaryExpr, *ast.UnaryExpr, *ast.StarExpr:
			return true
		case *ast.SelectorExpr, *ast.IndexExpr, *ast.SliceExpr, *ast.TypeAssertExpr, *ast.CallExpr:
			return parent.Pos() == call.Pos()
		}
	}
	return false
}

// inHeader reports whether a node lies between a keyword and its block, where a brace would open that block.
func inHeader(s *search, node ast.Node) bool {
	for around := range s.file.Ancestors(node) {
		switch around.(type) {
		case *ast.BlockStmt:
			return false
		case *ast.IfStmt, *ast.ForStmt, *ast.RangeStmt, *ast.SwitchStmt, *ast.TypeSwitchStmt:
			return true
		}
	}
	return false
}
