package sites

import (
	"errors"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"math"
)

var (
	errInvalid    = errors.New("the compiler would refuse it")
	errNeedsBuild = errors.New("only a build of its own can tell")
)

// change is a wekufe inside a constant expression: a literal's new value, a
// binary expression's new operator, or a ! that is dropped.
type change struct {
	node  ast.Expr
	value constant.Value
	op    token.Token
}

// evaluation computes constant expressions as the compiler would with a change made.
type evaluation struct {
	*constants
	change change
	// values holds the named constants that the change has altered.
	values map[*types.Const]constant.Value
}

func (v *evaluation) eval(e ast.Expr, iota int) (constant.Value, error) {
	value, err := v.compute(e, iota)
	if err != nil {
		return nil, err
	}
	return v.fit(value, v.info.TypeOf(e))
}

func (v *evaluation) compute(e ast.Expr, iota int) (constant.Value, error) {
	if e == v.change.node && v.change.value != nil {
		return v.change.value, nil
	}
	switch e := e.(type) {
	case *ast.BasicLit:
		return constant.MakeFromLiteral(e.Value, e.Kind, 0), nil
	case *ast.ParenExpr:
		return v.eval(e.X, iota)
	case *ast.SelectorExpr:
		return v.named(e.Sel, iota)
	case *ast.Ident:
		return v.named(e, iota)
	case *ast.UnaryExpr:
		return v.unary(e, iota)
	case *ast.BinaryExpr:
		return v.binary(e, iota)
	case *ast.CallExpr:
		return v.call(e, iota)
	}
	return nil, errNeedsBuild
}

func (v *evaluation) named(name *ast.Ident, iota int) (constant.Value, error) {
	object, ok := v.info.Uses[name].(*types.Const)
	switch {
	case !ok:
		return nil, errNeedsBuild
	case object == types.Universe.Lookup("iota"):
		return constant.MakeInt64(int64(iota)), nil
	case v.values[object] != nil:
		return v.values[object], nil
	}
	return object.Val(), nil
}

func (v *evaluation) unary(e *ast.UnaryExpr, iota int) (constant.Value, error) {
	x, err := v.eval(e.X, iota)
	if err != nil || e == v.change.node {
		return x, err
	}
	var width uint
	if t := v.info.TypeOf(e.X); is(t, types.IsUnsigned) {
		width = v.bits(t)
	}
	return constant.UnaryOp(e.Op, x, width), nil
}

// maxShift is the compiler's bound on shifting a constant.
const maxShift = 511

func (v *evaluation) binary(e *ast.BinaryExpr, iota int) (constant.Value, error) {
	x, errX := v.eval(e.X, iota)
	y, errY := v.eval(e.Y, iota)
	if err := errors.Join(errX, errY); err != nil {
		return nil, err
	}
	op := e.Op
	if e == v.change.node {
		op = v.change.op
	}
	if _, compares := otherComparison[op]; compares {
		return constant.MakeBool(constant.Compare(x, op, y)), nil
	}
	switch op {
	case token.SHL, token.SHR:
		count, exact := constant.Uint64Val(constant.ToInt(y))
		if x = constant.ToInt(x); !exact || count > maxShift || x.Kind() != constant.Int {
			return nil, errInvalid
		}
		return constant.Shift(x, op, uint(count)), nil
	case token.QUO, token.REM:
		if constant.Sign(y) == 0 {
			return nil, errInvalid
		}
		if op == token.QUO && is(v.info.TypeOf(e.X), types.IsInteger) && is(v.info.TypeOf(e.Y), types.IsInteger) {
			op = token.QUO_ASSIGN // The constant package's sign for integer division.
		}
	}
	return constant.BinaryOp(x, op, y), nil
}

func (v *evaluation) call(e *ast.CallExpr, iota int) (constant.Value, error) {
	var args []constant.Value
	for _, arg := range e.Args {
		value, err := v.eval(arg, iota)
		if err != nil {
			return nil, err
		}
		args = append(args, value)
	}
	switch name := builtinName(v.info, e); {
	case v.info.Types[e.Fun].IsType():
		if is(v.info.TypeOf(e), types.IsString) == (args[0].Kind() == constant.String) {
			return args[0], nil
		}
	case name == "len" && args[0].Kind() == constant.String:
		return constant.MakeInt64(int64(len(constant.StringVal(args[0])))), nil
	case name == "min" || name == "max":
		best := args[0]
		for _, arg := range args[1:] {
			if constant.Compare(arg, token.LSS, best) == (name == "min") {
				best = arg
			}
		}
		return best, nil
	}
	return nil, errNeedsBuild
}

// fit rounds a value to a type, and refuses one that overflows it.
func (v *evaluation) fit(value constant.Value, t types.Type) (constant.Value, error) {
	if t == nil || value.Kind() == constant.Unknown || value.Kind() == constant.Complex {
		return nil, errNeedsBuild
	}
	if _, generic := types.Unalias(t).(*types.TypeParam); generic {
		// A value from 0 to 127 fits every numeric type argument.
		if value.Kind() == constant.Float || value.Kind() == constant.Int && (constant.Sign(value) < 0 || constant.BitLen(value) > 7) {
			return nil, errNeedsBuild
		}
		return value, nil
	}
	switch {
	case is(t, types.IsInteger):
		return v.fitInteger(constant.ToInt(value), t)
	case is(t, types.IsFloat) && !is(t, types.IsUntyped):
		rounded, _ := constant.Float64Val(value)
		if v.bits(t) == 32 {
			narrow, _ := constant.Float32Val(value)
			rounded = float64(narrow)
		}
		if math.IsInf(rounded, 0) {
			return nil, errInvalid
		}
		return constant.MakeFloat64(rounded), nil
	}
	return value, nil
}

func (v *evaluation) fitInteger(value constant.Value, t types.Type) (constant.Value, error) {
	if value.Kind() != constant.Int {
		return nil, errInvalid
	}
	room, magnitude := uint(maxShift+1), value
	if !is(t, types.IsUntyped) {
		room = v.bits(t)
	}
	if !is(t, types.IsUnsigned) {
		room--
		if constant.Sign(value) < 0 {
			magnitude = constant.UnaryOp(token.XOR, value, 0)
		}
	}
	if constant.Sign(magnitude) < 0 || uint(constant.BitLen(magnitude)) > room {
		return nil, errInvalid
	}
	return value, nil
}

func (v *evaluation) bits(t types.Type) uint { return 8 * uint(v.project.Sizes().Sizeof(t)) }

func is(t types.Type, kind types.BasicInfo) bool {
	if t == nil {
		return false
	}
	basic, ok := t.Underlying().(*types.Basic)
	return ok && basic.Info()&kind != 0
}

func builtinName(info *types.Info, call *ast.CallExpr) string {
	if name, ok := ast.Unparen(call.Fun).(*ast.Ident); ok {
		if builtin, ok := info.Uses[name].(*types.Builtin); ok {
			return builtin.Name()
		}
	}
	return ""
}

func equal(a, b constant.Value) bool {
	isNumber := func(v constant.Value) bool { return v.Kind() >= constant.Int }
	return (a.Kind() == b.Kind() || isNumber(a) && isNumber(b)) && constant.Compare(a, token.EQL, b)
}
