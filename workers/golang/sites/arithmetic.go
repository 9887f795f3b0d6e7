package sites

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"strings"

	"github.com/kalku/action/workers/golang/schema"
)

const isReal = types.IsInteger | types.IsFloat

var (
	otherArithmetic = map[token.Token]token.Token{
		token.ADD: token.SUB, token.SUB: token.ADD, token.MUL: token.QUO, token.QUO: token.MUL, token.REM: token.MUL,
		token.ADD_ASSIGN: token.SUB_ASSIGN, token.SUB_ASSIGN: token.ADD_ASSIGN,
		token.MUL_ASSIGN: token.QUO_ASSIGN, token.QUO_ASSIGN: token.MUL_ASSIGN, token.REM_ASSIGN: token.MUL_ASSIGN,
	}
	otherExtreme = map[string]string{"min": "max", "max": "min", "Min": "Max", "Max": "Min"}
)

// otherOperator returns the neighbour of an operator on numbers, unless that would divide by a constant zero.
func otherOperator(s *search, op token.Token, left, right ast.Expr) (token.Token, bool) {
	other, ok := otherArithmetic[op]
	divisor := s.info.Types[right].Value
	if !ok || !is(s.info.TypeOf(left), isReal) {
		return other, false
	}
	return other, other != token.QUO && other != token.QUO_ASSIGN || divisor == nil || constant.Sign(divisor) != 0
}

func arithmetic(s *search, e *ast.BinaryExpr) {
	op, ok := otherOperator(s, e.Op, e.X, e.Y)
	if !ok {
		return
	}
	site := operatorSite(s, "arithmetic", e, op)
	// a**p must not become the start of a comment, nor a+-b a decrement.
	if strings.ContainsRune("+-*/", rune(s.file.Source[site.End])) {
		site.Replacement += " "
	}
	if s.isConstant(e) {
		proposeConstant(s, site, change{node: e, op: op})
	} else if t, ok := schema.Write(s.file, e.Pos(), s.info.TypeOf(e)); ok {
		s.propose(site, schema.Arithmetic(s.file, e, t))
	} else {
		s.propose(site)
	}
}

func arithmeticAssignment(s *search, statement *ast.AssignStmt) {
	op, ok := otherOperator(s, statement.Tok, statement.Lhs[0], statement.Rhs[0])
	if !ok {
		return
	}
	site := s.newSite("arithmetic", statement, op.String())
	site.Start = s.file.Offset(statement.TokPos)
	site.End = site.Start + len(op.String())
	t, writable := schema.Write(s.file, statement.Pos(), s.info.TypeOf(statement.Lhs[0]))
	switch {
	case writable && (op == token.ADD_ASSIGN || op == token.SUB_ASSIGN):
		s.propose(site, schema.Negate(s.file, statement.Rhs[0], t))
	case siblings(s.file, statement) != nil:
		s.propose(site, schema.Instead(s.file, statement, s.file.Text(statement.Lhs[0])+op.String()+s.file.Text(statement.Rhs[0])))
	default:
		s.propose(site)
	}
}

// swapExtreme swaps min with max, and math.Min with math.Max.
func swapExtreme(s *search, call *ast.CallExpr) {
	callee := calleeOf(s.info, call)
	isBuiltin := builtinName(s.info, call) != ""
	other := otherExtreme[callee.name]
	if other == "" || !isBuiltin && callee.pkg != "math" || len(call.Args) < 2 || !is(s.info.TypeOf(call), isReal) {
		return
	}
	if _, found := s.file.Types.Scope().Innermost(call.Pos()).LookupParent(other, call.Pos()); isBuiltin && found != types.Universe.Lookup(other) {
		return
	}
	end := ast.Unparen(call.Fun).End()
	start := end - token.Pos(len(other))
	site := s.newSite("arithmetic", call, other)
	site.Start, site.End = s.file.Offset(start), s.file.Offset(end)
	if !s.isConstant(call) {
		proposeSwap(s, site, call, s.file.Between(call.Pos(), start)+other+s.file.Between(end, call.End()))
	} else if s.wants(site) && s.project.TypeChecks(s.file, Patch(s.file.Source, site.Site)) {
		s.propose(site)
	}
}
