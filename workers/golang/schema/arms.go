package schema

import (
	"fmt"
	"go/ast"
	"strings"

	"github.com/kalku/action/workers/golang/project"
)

// Case makes a clause of a switch or a type switch match nothing. A test reaches it by taking it.
// In a type switch the clause must not list nil, and any default must come last.
func Case(f *project.File, statement ast.Stmt, clause *ast.CaseClause) Rewrite {
	return Rewrite{f, statement, func(out *fileEdits, key int) {
		if out.arms[statement] == nil {
			out.arms[statement] = map[ast.Stmt]int{}
		}
		out.arms[statement][clause] = key
		out.reach(clause.Colon+1, key)
	}}
}

// CaseEvaluated makes a test reach a clause as soon as one of its expressions is evaluated, for when that has effects.
func CaseEvaluated(f *project.File, e ast.Expr) Rewrite {
	return Rewrite{f, e, func(out *fileEdits, key int) {
		out.wrap(e, asStatement, fmt.Sprintf("!_k.On(%d) && ", key), "")
	}}
}

// Comm makes a clause of a select wait on a nil channel.
func Comm(f *project.File, clause *ast.CommClause, channel ast.Expr) Rewrite {
	return Rewrite{f, clause.Comm, func(out *fileEdits, key int) {
		out.wrap(channel, asOperand, fmt.Sprintf("_k.Gate(%d, ", key), ")")
		out.reach(clause.Colon+1, key)
	}}
}

// rewriteSwitches moves each switch into the default clause of an outer one, which keeps its label
// and its init statement and leaves room to name the value that is switched on.
func (out *fileEdits) rewriteSwitches() {
	for statement, keys := range out.arms {
		switch s := statement.(type) {
		case *ast.SwitchStmt:
			out.rewriteSwitch(s, keys)
		case *ast.TypeSwitchStmt:
			out.rewriteTypeSwitch(s, keys)
		}
	}
}

// rewriteSwitch turns each case into a condition: case 1 becomes case _k.Off(key) && _kv == (1).
func (out *fileEdits) rewriteSwitch(s *ast.SwitchStmt, keys map[ast.Stmt]int) {
	test := "("
	if s.Tag != nil {
		test = "_kv == ("
		out.wrap(s.Tag, asOperand, " { default: switch _kv := ", "; ")
		out.wrap(s, asStatement, "", "}")
	}
	for _, clause := range s.Body.List {
		key, switched := keys[clause]
		for _, e := range clause.(*ast.CaseClause).List {
			switch {
			case !switched:
				out.wrap(e, asOperand, " "+test, ")")
			case out.info.Types[e].Value != nil:
				out.wrap(e, asOperand, fmt.Sprintf(" _k.Off(%d) && %s", key, test), ")")
			default:
				// A test that expects the expression to panic never takes the clause, and still notices its loss.
				out.wrap(e, asOperand, fmt.Sprintf(" _k.BeginCase(%d) && _k.EndCase(%[1]d, %s", key, test), "))")
			}
		}
	}
}

// rewriteTypeSwitch gives each clause a switch of its own, in the default clause of the one before.
func (out *fileEdits) rewriteTypeSwitch(s *ast.TypeSwitchStmt, keys map[ast.Stmt]int) {
	var guard ast.Expr
	bind, use := "", ""
	switch assign := s.Assign.(type) {
	case *ast.AssignStmt:
		name := assign.Lhs[0].(*ast.Ident).Name
		guard, bind, use = assign.Rhs[0], name+" := ", " _ = "+name+";"
	case *ast.ExprStmt:
		guard = assign.X
	}
	header := func(clause ast.Stmt) string {
		if key, ok := keys[clause]; ok {
			return fmt.Sprintf("switch %s_k.Gate(%d, _kv).(type) ", bind, key)
		}
		return "switch " + bind + "_kv.(type) "
	}
	value := ast.Unparen(guard).(*ast.TypeAssertExpr).X
	out.wrap(s.Assign, asStatement, " { default: _kv := ", "")
	if s.Assign.Pos() < value.Pos() {
		out.replace(s.Assign.Pos(), value.Pos(), "")
	}
	out.replace(value.End(), s.Assign.End(), "; "+header(s.Body.List[0]))
	for i, clause := range s.Body.List {
		if i > 0 {
			out.insert(clause.Pos(), "default: "+header(clause)+"{ ")
		}
		out.insert(clause.(*ast.CaseClause).Colon+1, use)
	}
	out.wrap(s, asStatement, "", strings.Repeat("}", len(s.Body.List)))
}
