package sites

import (
	"go/ast"
	"go/constant"
	"go/types"
	"slices"

	"github.com/kalku/action/workers/golang/schema"
)

// emptyResults replaces by its zero value each returned expression that holds none of the other sites.
func emptyResults(s *search, others []*Site) {
	var starts []int
	for _, site := range others {
		if site.Noise == "" {
			starts = append(starts, site.Start)
		}
	}
	slices.Sort(starts)
	for node := range ast.Preorder(s.file.Syntax) {
		statement, ok := node.(*ast.ReturnStmt)
		if !ok {
			continue
		}
		declared := resultTypes(s, statement)
		for i, e := range statement.Results {
			next, _ := slices.BinarySearch(starts, s.file.Offset(e.Pos()))
			if len(declared) == len(statement.Results) && (next == len(starts) || starts[next] >= s.file.Offset(e.End())) {
				emptyResult(s, statement, e, declared[i])
			}
		}
	}
}

// resultTypes returns the type of each result of the function that a statement returns from, as written.
func resultTypes(s *search, statement *ast.ReturnStmt) (declared []ast.Expr) {
	var signature *ast.FuncType
	for around := range s.file.Ancestors(statement) {
		if literal, ok := around.(*ast.FuncLit); ok && signature == nil {
			signature = literal.Type
		}
		if function, ok := around.(*ast.FuncDecl); ok && function.Name.Name == "_" {
			return nil
		} else if ok && signature == nil {
			signature = function.Type
		}
	}
	if signature.Results != nil {
		for _, field := range signature.Results.List {
			declared = append(declared, slices.Repeat([]ast.Expr{field.Type}, max(1, len(field.Names)))...)
		}
	}
	return declared
}

func emptyResult(s *search, statement *ast.ReturnStmt, e, declared ast.Expr) {
	zero := zeroValue(s, e, declared)
	if zero == "" || isZero(s, e, declared) {
		return
	}
	if site := s.newSite("return", e, zero); s.names.keepNamesUsed(site, e) {
		code := s.file.Between(statement.Pos(), e.Pos()) + zero + s.file.Between(e.End(), statement.End())
		s.propose(site, schema.Instead(s.file, statement, code))
	}
}

// zeroValue is empty where the zero value cannot be written in the place of e.
func zeroValue(s *search, e, declared ast.Expr) (text string) {
	t := s.info.TypeOf(declared)
	if t == nil {
		return ""
	}
	_, generic := types.Unalias(t).(*types.TypeParam)
	switch t.Underlying().(type) {
	case *types.Struct, *types.Array:
		text = s.file.Text(declared) + "{}"
	default:
		text = "nil"
	}
	switch {
	case generic:
		text = "*new(" + s.file.Text(declared) + ")"
	case is(t, types.IsNumeric):
		return "0"
	case is(t, types.IsString):
		return `""`
	case is(t, types.IsBoolean):
		text = "false"
	}
	// A variable may hide the name of the type or of its package.
	if value, err := types.Eval(s.project.Fset, s.file.Types, e.Pos(), text); err != nil || !types.AssignableTo(value.Type, t) {
		return ""
	}
	return text
}

// isZero reports whether an expression is plainly empty already, or a constant, which is the business of the spell literal.
func isZero(s *search, e, declared ast.Expr) bool {
	given := s.info.Types[e]
	if literal, ok := ast.Unparen(e).(*ast.CompositeLit); ok {
		return len(literal.Elts) == 0 && !types.IsInterface(s.info.TypeOf(declared))
	}
	if _, plain := ast.Unparen(e).(*ast.BasicLit); plain || given.IsNil() {
		return true
	}
	return given.Value != nil && slices.ContainsFunc([]any{int64(0), "", false}, func(zero any) bool { return equal(given.Value, constant.Make(zero)) })
}
