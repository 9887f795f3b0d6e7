package sites

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"
)

// validate applies the rules that the language has for constants in particular places. It gives
// errInvalid for a value that cannot stand there, and errNeedsBuild where a variable cannot.
func (v *evaluation) validate(u use, value constant.Value) error {
	refused := false
	switch parent := u.file.Parent(u.expr).(type) {
	case *ast.ArrayType:
		return errNeedsBuild
	case *ast.BinaryExpr:
		refused = parent.Y == u.expr && badOperand(parent.Op, v.info.TypeOf(parent.X), value)
	case *ast.AssignStmt:
		refused = badOperand(parent.Tok, v.info.TypeOf(parent.Lhs[0]), value)
	case *ast.IndexExpr:
		isPosition := !isMap(v.info.TypeOf(parent.X)) && is(v.info.TypeOf(parent.Index), types.IsInteger)
		refused = isPosition && !v.inBounds(parent.X, 1, parent.Index)
	case *ast.SliceExpr:
		refused = !v.inBounds(parent.X, 0, parent.Low, parent.High, parent.Max)
	case *ast.CallExpr:
		refused = builtinName(v.info, parent) == "make" && !v.inBounds(nil, 0, parent.Args[1:]...)
	case *ast.CaseClause:
		refused = v.repeatsCase(u, parent, value)
	case *ast.KeyValueExpr:
		if parent.Key != u.expr {
			break
		}
		literal := u.file.Parent(parent).(*ast.CompositeLit)
		refused = slices.ContainsFunc(literal.Elts, func(element ast.Expr) bool {
			pair, ok := element.(*ast.KeyValueExpr)
			return ok && v.repeats(u.expr, value, pair.Key)
		})
		if !refused && !isMap(v.info.TypeOf(literal)) {
			return errNeedsBuild
		}
	}
	if refused {
		return errInvalid
	}
	return nil
}

func badOperand(op token.Token, left types.Type, right constant.Value) bool {
	switch op {
	case token.QUO, token.REM, token.QUO_ASSIGN, token.REM_ASSIGN:
		return constant.Sign(right) == 0 && !is(left, types.IsFloat|types.IsComplex)
	case token.SHL, token.SHR, token.SHL_ASSIGN, token.SHR_ASSIGN:
		return constant.Sign(right) < 0
	}
	return false
}

// inBounds reports whether the constant indices are ascending and not negative. Where the
// container's length is constant, the last index plus margin must not exceed it.
func (v *evaluation) inBounds(container ast.Expr, margin int64, indices ...ast.Expr) bool {
	var least int64
	for _, index := range indices {
		if value := v.current(index); value != nil {
			n, exact := constant.Int64Val(constant.ToInt(value))
			if !exact || n < least {
				return false
			}
			least = n
		}
	}
	if container == nil || v.info.TypeOf(container) == nil {
		return true
	}
	if text := v.current(container); text != nil {
		return least+margin <= int64(len(constant.StringVal(text))) ||
			!slices.ContainsFunc(indices, func(index ast.Expr) bool { return v.current(index) != nil })
	}
	array, ok := dereferenced(v.info.TypeOf(container)).(*types.Array)
	return !ok || least+margin <= array.Len()
}

// current is an expression's value with the change made, or nil if it is not constant.
func (v *evaluation) current(e ast.Expr) constant.Value {
	original := v.info.Types[e].Value
	if original == nil || len(v.values) == 0 && !holds(e, v.change.node) {
		return original
	}
	if value, err := v.eval(e, 0); err == nil {
		return value
	}
	return original
}

func (v *evaluation) repeatsCase(u use, clause *ast.CaseClause, value constant.Value) bool {
	return value.Kind() != constant.Bool && slices.ContainsFunc(u.file.Parent(clause).(*ast.BlockStmt).List, func(other ast.Stmt) bool {
		return slices.ContainsFunc(other.(*ast.CaseClause).List, func(e ast.Expr) bool { return v.repeats(u.expr, value, e) })
	})
}

func (v *evaluation) repeats(e ast.Expr, value constant.Value, other ast.Expr) bool {
	otherValue := v.current(other)
	return other != e && otherValue != nil && equal(value, otherValue) && types.Identical(v.info.TypeOf(e), v.info.TypeOf(other))
}

func isMap(t types.Type) bool {
	_, ok := dereferenced(t).(*types.Map)
	return ok
}

func dereferenced(t types.Type) types.Type {
	if t == nil {
		return nil
	}
	if pointer, ok := t.Underlying().(*types.Pointer); ok {
		t = pointer.Elem()
	}
	return t.Underlying()
}
