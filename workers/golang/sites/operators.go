package sites

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"strings"

	"github.com/kalku/action/workers/golang/schema"
)

var otherComparison = map[token.Token]token.Token{
	token.LSS: token.LEQ, token.LEQ: token.LSS, token.GTR: token.GEQ, token.GEQ: token.GTR,
	token.EQL: token.NEQ, token.NEQ: token.EQL,
}

var otherConnective = map[token.Token]token.Token{token.LAND: token.LOR, token.LOR: token.LAND}

func operatorSite(s *search, spell string, e *ast.BinaryExpr, op token.Token) *Site {
	site := s.newSite(spell, e, op.String())
	site.Start = s.file.Offset(e.OpPos)
	site.End = site.Start + len(e.Op.String())
	return site
}

func compare(s *search, e *ast.BinaryExpr) {
	op, ok := otherComparison[e.Op]
	if !ok {
		return
	}
	site := operatorSite(s, "compare", e, op)
	switch {
	case s.isConstant(e):
		proposeConstant(s, site, change{node: e, op: op})
	case op == token.EQL || op == token.NEQ:
		s.propose(site, schema.Invert(s.file, e))
	default:
		s.propose(site, schema.Boundary(s.file, e))
	}
}

func connect(s *search, e *ast.BinaryExpr) {
	op, ok := otherConnective[e.Op]
	if !ok {
		return
	}
	site := operatorSite(s, "connect", e, op)
	keepGrouping(s, site, e, op)
	if s.isConstant(e) {
		proposeConstant(s, site, change{node: e, op: op})
	} else {
		proposeBoolean(s, site, e, schema.Connect(s.file, e, s.purity.isPure(e.Y)))
	}
}

// keepGrouping adds brackets where the new operator's precedence would regroup a chain.
func keepGrouping(s *search, site *Site, e *ast.BinaryExpr, op token.Token) {
	left := s.file.Text(e.X)
	rest := s.file.Between(e.X.End(), e.OpPos) + op.String() + s.file.Between(e.OpPos+token.Pos(len(op.String())), e.End())
	switch {
	case op == token.LOR && isOperation(s.file.Parent(e), token.LAND):
		site.Replacement = "(" + left + rest + ")"
	case op == token.LAND && isOperation(e.X, token.LOR):
		site.Replacement = "(" + left + ")" + rest
	default:
		return
	}
	site.Anchor, site.Operator = site.Start, []string{e.Op.String(), op.String()}
	site.Start, site.End = s.file.Offset(e.Pos()), s.file.Offset(e.End())
}

func isOperation(node ast.Node, op token.Token) bool {
	e, ok := node.(*ast.BinaryExpr)
	return ok && e.Op == op
}

// negateIf passes over a condition that begins with !, since dropping that is the same wekufe.
func negateIf(s *search, statement *ast.IfStmt) {
	if not, ok := ast.Unparen(statement.Cond).(*ast.UnaryExpr); ok && not.Op == token.NOT {
		return
	}
	site := s.newSite("negate", statement.Cond, "!("+s.file.Text(statement.Cond)+")")
	site.SameAs = equalityIn(s, statement.Cond)
	proposeBoolean(s, site, statement.Cond, schema.InvertCondition(s.file, statement.Cond))
}

func dropNot(s *search, e *ast.UnaryExpr) {
	if e.Op != token.NOT {
		return
	}
	site := s.newSite("negate", e, s.file.Text(e.X))
	site.SameAs = equalityIn(s, e.X)
	if s.isConstant(e) {
		proposeConstant(s, site, change{node: e, op: token.NOT})
	} else {
		proposeBoolean(s, site, e, schema.Invert(s.file, e))
	}
}

// equalityIn returns the bytes of a condition's == or !=. Swapping that is the same as inverting the condition.
func equalityIn(s *search, condition ast.Expr) (operator [2]int) {
	if e, ok := ast.Unparen(condition).(*ast.BinaryExpr); ok && (e.Op == token.EQL || e.Op == token.NEQ) {
		return [2]int{s.file.Offset(e.OpPos), s.file.Offset(e.OpPos) + len("==")}
	}
	return operator
}

// proposeBoolean uses a rewrite that works on plain bool, unless the expression has a boolean type of its own.
func proposeBoolean(s *search, site *Site, e ast.Expr, rewrite schema.Rewrite) {
	switch types.Unalias(s.info.TypeOf(e)).(type) {
	case *types.Named, *types.TypeParam:
		s.propose(site)
	default:
		s.propose(site, rewrite)
	}
}

func boolean(s *search, name *ast.Ident) {
	if object := s.info.Uses[name]; object == types.Universe.Lookup("true") || object == types.Universe.Lookup("false") {
		value := constant.MakeBool(name.Name == "false")
		proposeLiteral(s, name, value.String(), value)
	}
}

func literal(s *search, lit *ast.BasicLit) {
	switch lit.Kind {
	case token.STRING:
		if len(lit.Value) > len(`""`) {
			proposeLiteral(s, lit, `""`, constant.MakeString(""))
		}
	case token.INT, token.FLOAT:
		whole, _, _ := strings.Cut(lit.Value, ".")
		// A leading 0 marks another base, and an exponent is no plain decimal either.
		if len(whole) > 1 && whole[0] == '0' || strings.ContainsAny(lit.Value, "eE") {
			return
		}
		next := "1"
		if whole != "" {
			next = constant.BinaryOp(constant.MakeFromLiteral(whole, token.INT, 0), token.ADD, constant.MakeInt64(1)).ExactString()
		}
		text := next + lit.Value[len(whole):]
		proposeLiteral(s, lit, text, constant.MakeFromLiteral(text, lit.Kind, 0))
	}
}

func proposeLiteral(s *search, e ast.Expr, text string, value constant.Value) {
	proposeConstant(s, s.newSite("literal", e, text), change{node: e, value: value})
}
