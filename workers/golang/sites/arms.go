package sites

import (
	"cmp"
	"go/ast"
	"go/token"
	"slices"

	"github.com/kalku/action/workers/golang/schema"
)

// dropCase never drops a default, so a switch that ends its function still does.
func dropCase(s *search, clause *ast.CaseClause) {
	body := s.file.Parent(clause).(*ast.BlockStmt)
	statement := s.file.Parent(body).(ast.Stmt)
	i := slices.Index(body.List, ast.Stmt(clause))
	fallenInto := i > 0 && fallsThrough(body.List[i-1])
	if isDefault(clause) || fallenInto && i == len(body.List)-1 {
		return
	}
	site := s.newSite("arm", clause, "")
	if !s.names.keepNamesUsed(site, clause) {
		return
	}
	rewrites := []schema.Rewrite{schema.Case(s.file, statement, clause)}
	exact := !fallenInto
	switch statement := statement.(type) {
	case *ast.SwitchStmt:
		if len(clause.Body) == 0 && s.isConstant(clause.List[0]) && !slices.ContainsFunc(body.List, isDefault) {
			site.Noise = cmp.Or(site.Noise, noEffect)
		}
		exact = exact && !s.info.Types[statement.Tag].IsNil()
		if slices.ContainsFunc(clause.List, func(e ast.Expr) bool { return clauseHasEffects(s.info, e) }) {
			rewrites = append(rewrites, schema.CaseEvaluated(s.file, clause.List[0]))
		}
	case *ast.TypeSwitchStmt:
		exact = !slices.ContainsFunc(body.List[:len(body.List)-1], isDefault) &&
			!slices.ContainsFunc(clause.List, func(e ast.Expr) bool { return s.info.Types[e].IsNil() })
	}
	if !exact {
		rewrites = nil
	}
	s.propose(site, rewrites...)
}

func isDefault(clause ast.Stmt) bool { return clause.(*ast.CaseClause).List == nil }

func fallsThrough(clause ast.Stmt) bool {
	body := clause.(*ast.CaseClause).Body
	if len(body) == 0 {
		return false
	}
	last, ok := body[len(body)-1].(*ast.BranchStmt)
	return ok && last.Tok == token.FALLTHROUGH
}

func dropComm(s *search, clause *ast.CommClause) {
	if clause.Comm == nil || len(s.file.Parent(clause).(*ast.BlockStmt).List) == 1 {
		return
	}
	var channel, sent ast.Expr
	switch comm := clause.Comm.(type) {
	case *ast.SendStmt:
		channel, sent = comm.Chan, comm.Value
	case *ast.ExprStmt:
		channel = ast.Unparen(comm.X).(*ast.UnaryExpr).X
	case *ast.AssignStmt:
		channel = ast.Unparen(comm.Rhs[0]).(*ast.UnaryExpr).X
	}
	var rewrites []schema.Rewrite
	// A gated clause still evaluates its operands, which a deleted one does not.
	if !clauseHasEffects(s.info, channel) && (sent == nil || !clauseHasEffects(s.info, sent)) {
		rewrites = append(rewrites, schema.Comm(s.file, clause, channel))
	}
	site := s.newSite("arm", clause, "")
	if !s.names.keepNamesUsed(site, clause) {
		return
	}
	if isTimer(s, channel) {
		await := *site
		await.Spell, site.Noise = "await", concurrency
		s.propose(&await, rewrites...)
	}
	s.propose(site, rewrites...)
}
