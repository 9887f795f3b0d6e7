package sites

import (
	"cmp"
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/kalku/action/workers/golang/schema"
)

// callee is what a call calls. A builtin has no package, and only a method has a receiver.
type callee struct {
	pkg, receiver, name string
}

func (c callee) is(pkg string, names ...string) bool {
	return c.pkg == pkg && slices.Contains(names, c.name)
}

func (f *Finder) callee(call *ast.CallExpr) callee {
	object := typeutil.Callee(f.info, call)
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

func (s *search) call(call *ast.CallExpr) {
	if s.info.Types[call.Fun].IsType() {
		return
	}
	switch _, parent := s.file.Context(call); parent.(type) {
	case *ast.ExprStmt, *ast.DeferStmt, *ast.GoStmt:
		s.omit(parent.(ast.Stmt), call)
	default:
		s.unwrap(call)
		s.dropDeadline(call)
		s.dropRecover(call)
	}
}

func (s *search) omit(statement ast.Stmt, call *ast.CallExpr) {
	if s.siblings(statement) == nil || builtinName(s.info, call) == "panic" && s.endsFunction(statement) {
		return
	}
	site := s.draft("call", call, "")
	site.Start, site.End = s.file.Offset(statement.Pos()), s.file.Offset(statement.End())
	if !s.mend(site, statement) {
		return
	}
	form := schema.Omit(s.file, statement)
	if spell := s.concurrencySpell(statement, call); spell != "" {
		named := *site
		named.Spell, site.Noise = spell, concurrency
		s.propose(&named, form)
	}
	site.Noise = cmp.Or(site.Noise, s.noiseOfStatement(statement, call))
	s.propose(site, form)
}

// siblings returns the list that a statement is in, or nil for one in a header or after a label.
func (s *search) siblings(statement ast.Stmt) []ast.Stmt {
	switch parent := s.file.Parent(statement).(type) {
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
func (s *search) endsFunction(statement ast.Stmt) bool {
	for node := range s.file.Outward(statement) {
		switch n := node.(type) {
		case *ast.FuncDecl:
			return n.Type.Results.NumFields() > 0
		case *ast.FuncLit:
			return n.Type.Results.NumFields() > 0
		case *ast.ForStmt, *ast.RangeStmt:
			return false
		case *ast.CaseClause, *ast.CommClause:
		case ast.Stmt:
			if list := s.siblings(n); list != nil && list[len(list)-1] != n {
				return false
			}
		}
	}
	return false
}

// unwrap leaves a call's first argument in its place.
func (s *search) unwrap(call *ast.CallExpr) {
	if len(call.Args) == 0 || s.isConstant(call) {
		return
	}
	first, result := call.Args[0], s.info.TypeOf(call)
	given := s.info.Types[first]
	if _, many := result.(*types.Tuple); many || result == nil || !given.IsValue() || given.IsNil() ||
		!types.Identical(given.Type, result) || !s.standsAlone(call, first) {
		return
	}
	text := s.file.Text(first)
	site := s.draft("call", call, text)
	if s.needsBrackets(call, first) {
		site.Replacement = "(" + text + ")"
	}
	site.Noise = cmp.Or(site.Noise, s.noiseOfUnwrapping(call))
	if s.mend(site, call, first) {
		s.proposeSwap(site, call, text)
	}
}

func (s *search) proposeSwap(site *Site, call *ast.CallExpr, code string) {
	// recover works only when the deferred function calls it itself.
	if t, ok := schema.Write(s.file, call.Pos(), s.info.TypeOf(call)); ok && !s.callsRecover(call) {
		s.propose(site, schema.Swap(s.file, call, t, code))
	} else {
		s.propose(site)
	}
}

// standsAlone reports whether an argument keeps its type outside the call, and
// if it is constant, meets none of the rules that only constants have.
func (s *search) standsAlone(call *ast.CallExpr, arg ast.Expr) bool {
	if !s.isConstant(arg) {
		return true
	}
	alone := &types.Info{Types: map[ast.Expr]types.TypeAndValue{}}
	if types.CheckExpr(s.project.Fset, s.file.Types, arg.Pos(), arg, alone) != nil ||
		!types.Identical(types.Default(alone.Types[arg].Type), s.info.TypeOf(call)) {
		return false
	}
	isText := is(s.info.TypeOf(call), types.IsString)
	switch e, parent := s.file.Context(call); p := parent.(type) {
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

func (s *search) needsBrackets(call *ast.CallExpr, arg ast.Expr) bool {
	for node := range ast.Preorder(arg) {
		if _, ok := node.(*ast.CompositeLit); ok && s.inHeader(call) {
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
func (s *search) inHeader(node ast.Node) bool {
	for around := range s.file.Outward(node) {
		switch around.(type) {
		case *ast.BlockStmt:
			return false
		case *ast.IfStmt, *ast.ForStmt, *ast.RangeStmt, *ast.SwitchStmt, *ast.TypeSwitchStmt:
			return true
		}
	}
	return false
}
