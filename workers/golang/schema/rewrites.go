package schema

import (
	"fmt"
	"go/ast"
	"go/token"
	"maps"

	"github.com/kalku/action/workers/golang/project"
)

// Invert gives a boolean expression the opposite value.
func Invert(f *project.File, condition ast.Expr) Rewrite {
	return Rewrite{f, condition, func(out *fileEdits, key int) {
		out.wrap(condition, asValue, "((", fmt.Sprintf(") != _k.On(%d))", key))
	}}
}

// InvertCondition is Invert for the condition of an if, which may have a rewrite of its own inside.
func InvertCondition(f *project.File, condition ast.Expr) Rewrite {
	return Rewrite{f, condition, func(out *fileEdits, key int) {
		out.wrap(condition, asOperand, "(", fmt.Sprintf(") != _k.On(%d)", key))
	}}
}

var boundaries = map[token.Token]string{token.LSS: "Less", token.GTR: "Greater", token.LEQ: "AtMost", token.GEQ: "AtLeast"}

// Boundary swaps < with <=, or > with >=.
func Boundary(f *project.File, e *ast.BinaryExpr) Rewrite {
	return Rewrite{f, e, func(out *fileEdits, key int) {
		// The operator gives an untyped bool, and comparing with true keeps it so.
		out.wrap(e, asValue, fmt.Sprintf("(_k.%s(%d, ", boundaries[e.Op], key), ") == (0 == 0))")
		out.replace(e.OpPos, e.OpPos+token.Pos(len(e.Op.String())), ",")
	}}
}

// Connect swaps && and ||. While both operands let the evaluation go on, the wekufe gives the same result
// but leaves out the right one. That counts as an infection unless the right operand is pure.
func Connect(f *project.File, e *ast.BinaryExpr, pureRight bool) Rewrite {
	goesOn := "0 == 0"
	if e.Op == token.LOR {
		goesOn = "0 != 0"
	}
	return Rewrite{f, e, func(out *fileEdits, key int) {
		out.wrap(e, asValue, "((", fmt.Sprintf(") == _k.Off(%d))", key))
		if pureRight {
			out.wrap(e.X, asOperand, fmt.Sprintf("_k.Left(%d, %s, ", key, goesOn), ")")
			out.wrap(e.Y, asOperand, fmt.Sprintf("_k.Right(%d, %s, ", key, goesOn), ")")
			return
		}
		for _, side := range []ast.Expr{e.X, e.Y} {
			out.wrap(side, asOperand, fmt.Sprintf("(_k.On(%d) != (", key), "))")
		}
	}}
}

var operations = map[token.Token]string{token.ADD: "Add", token.SUB: "Subtract", token.MUL: "Multiply", token.QUO: "Divide", token.REM: "Remainder"}

// Arithmetic swaps an operator on numbers of a type with its neighbour.
func Arithmetic(f *project.File, e *ast.BinaryExpr, t Type) Rewrite {
	return Rewrite{f, e, func(out *fileEdits, key int) {
		maps.Copy(out.imports, t.imports)
		out.wrap(e, asValue, fmt.Sprintf("_k.%s[%s](%d, ", operations[e.Op], t.text, key), ")")
		out.replace(e.OpPos, e.OpPos+1, ",")
	}}
}

// Negate changes the sign of the right side of += or -=, which swaps the two.
func Negate(f *project.File, e ast.Expr, t Type) Rewrite {
	return Rewrite{f, e, func(out *fileEdits, key int) {
		maps.Copy(out.imports, t.imports)
		out.wrap(e, asOperand, fmt.Sprintf("_k.Negate[%s](%d, ", t.text, key), ")")
	}}
}

// Instead runs other code in place of a statement.
func Instead(f *project.File, statement ast.Stmt, code string) Rewrite {
	return Rewrite{f, statement, func(out *fileEdits, key int) {
		out.wrap(statement, asStatement, fmt.Sprintf("if _k.On(%d) { %s } else { ", key, code), " }")
	}}
}

// Pick gives a constant expression another value.
func Pick(f *project.File, e ast.Expr, t Type, value string) Rewrite {
	return Rewrite{f, e, func(out *fileEdits, key int) {
		maps.Copy(out.imports, t.imports)
		instance := ""
		if t.text != "" {
			instance = "[" + t.text + "]"
		}
		out.wrap(e, asValue, fmt.Sprintf("_k.Pick%s(%d, %s, ", instance, key, value), ")")
	}}
}

// Swap evaluates other code in place of an expression. That code needs no rewrites
// of its own, since only one wekufe is active at a time.
func Swap(f *project.File, e ast.Expr, t Type, code string) Rewrite {
	return Rewrite{f, e, func(out *fileEdits, key int) {
		maps.Copy(out.imports, t.imports)
		out.wrap(e, asValue, fmt.Sprintf("(func() %s { if _k.On(%d) { return %s }; return ", t.text, key, code), " }())")
	}}
}

// Omit leaves out a statement.
func Omit(f *project.File, statement ast.Stmt) Rewrite {
	return Rewrite{f, statement, func(out *fileEdits, key int) {
		out.wrap(statement, asStatement, fmt.Sprintf("if !_k.On(%d) { ", key), " }")
	}}
}

// Entry records which tests enter a function, as the coverage of a site in it that takes the slow path.
func Entry(f *project.File, body *ast.BlockStmt) Rewrite {
	return Rewrite{f, &ast.BlockStmt{Lbrace: body.Lbrace, Rbrace: body.Lbrace}, func(out *fileEdits, key int) {
		out.reach(body.Lbrace+1, key)
	}}
}

// Unit records that a function was entered, in casts too, for the verdict cache.
func Unit(f *project.File, body *ast.BlockStmt) Rewrite {
	return Rewrite{f, body, func(out *fileEdits, key int) { out.insert(body.Lbrace+1, fmt.Sprintf(" _k.Enter(%d);", key)) }}
}

// CountSteps counts the iterations of a loop, for the loop guard.
func CountSteps(f *project.File, body *ast.BlockStmt) Rewrite {
	return Rewrite{f, body, func(out *fileEdits, _ int) { out.insert(body.Lbrace+1, " _k.Step();") }}
}

// RecordSkip records that a statement which skips a test runs.
func RecordSkip(f *project.File, statement ast.Stmt) Rewrite {
	return Rewrite{f, statement, func(out *fileEdits, _ int) { out.wrap(statement, asOperand, "_k.Skip(); ", "") }}
}

// RecordPath records the path that an argument holds.
func RecordPath(f *project.File, arg ast.Expr) Rewrite {
	return Rewrite{f, arg, func(out *fileEdits, _ int) { out.wrap(arg, asOperand, "_k.Path(", ")") }}
}

func (out *fileEdits) reach(at token.Pos, key int) { out.insert(at, fmt.Sprintf(" _k.On(%d);", key)) }
