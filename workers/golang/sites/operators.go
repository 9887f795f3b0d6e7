package sites

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"strings"

	"github.com/kalku/action/workers/golang/schema"
)

var across = map[token.Token]token.Token{
	token.LSS: token.LEQ, token.LEQ: token.LSS, token.GTR: token.GEQ, token.GEQ: token.GTR,
	token.EQL: token.NEQ, token.NEQ: token.EQL,
}

var otherConnective = map[token.Token]token.Token{token.LAND: token.LOR, token.LOR: token.LAND}

func (s *search) draftOperator(spell string, e *ast.BinaryExpr, op token.Token) *Site {
	site := s.draft(spell, e, op.String())
	site.Start = s.file.Offset(e.OpPos)
	site.End = site.Start + len(e.Op.String())
	return site
}

func (s *search) compare(e *ast.BinaryExpr) {
	op, ok := across[e.Op]
	if !ok {
		return
	}
	site := s.draftOperator("compare", e, op)
	switch {
	case s.isConstant(e):
		s.proposeConstant(site, change{node: e, op: op})
	case op == token.EQL || op == token.NEQ:
		s.propose(site, schema.Invert(s.file, e))
	default:
		s.propose(site, schema.Boundary(s.file, e))
	}
}

func (s *search) connect(e *ast.BinaryExpr) {
	op, ok := otherConnective[e.Op]
	if !ok {
		return
	}
	site := s.draftOperator("connect", e, op)
	s.keepGrouping(site, e, op)
	if s.isConstant(e) {
		s.proposeConstant(site, change{node: e, op: op})
	} else {
		s.proposeBoolean(site, e, schema.Connect(s.file, e))
	}
}

// keepGrouping adds brackets where the new operator's precedence would regroup a chain.
func (s *search) keepGrouping(site *Site, e *ast.BinaryExpr, op token.Token) {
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
func (s *search) negateIf(statement *ast.IfStmt) {
	if not, ok := ast.Unparen(statement.Cond).(*ast.UnaryExpr); ok && not.Op == token.NOT {
		return
	}
	site := s.draft("negate", statement.Cond, "!("+s.file.Text(statement.Cond)+")")
	s.proposeBoolean(site, statement.Cond, schema.InvertCondition(s.file, statement.Cond))
}

func (s *search) dropNot(e *ast.UnaryExpr) {
	if e.Op != token.NOT {
		return
	}
	site := s.draft("negate", e, s.file.Text(e.X))
	if s.isConstant(e) {
		s.proposeConstant(site, change{node: e, op: token.NOT})
	} else {
		s.proposeBoolean(site, e, schema.Invert(s.file, e))
	}
}

// proposeBoolean uses a form that works on plain bool, unless the expression has a boolean type of its own.
func (s *search) proposeBoolean(site *Site, e ast.Expr, form schema.Form) {
	switch types.Unalias(s.info.TypeOf(e)).(type) {
	case *types.Named, *types.TypeParam:
		s.propose(site)
	default:
		s.propose(site, form)
	}
}

func (s *search) boolean(name *ast.Ident) {
	if object := s.info.Uses[name]; object == types.Universe.Lookup("true") || object == types.Universe.Lookup("false") {
		value := constant.MakeBool(name.Name == "false")
		s.proposeLiteral(name, value.String(), value)
	}
}

func (s *search) literal(lit *ast.BasicLit) {
	switch lit.Kind {
	case token.STRING:
		if len(lit.Value) > len(`""`) {
			s.proposeLiteral(lit, `""`, constant.MakeString(""))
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
		s.proposeLiteral(lit, text, constant.MakeFromLiteral(text, lit.Kind, 0))
	}
}

func (s *search) proposeLiteral(e ast.Expr, text string, value constant.Value) {
	s.proposeConstant(s.draft("literal", e, text), change{node: e, value: value})
}
