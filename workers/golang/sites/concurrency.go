package sites

import (
	"go/ast"
	"strings"
)

// concurrencySpell names the spell, await or supervise, that dropping a statement belongs to, if one does.
func (s *search) concurrencySpell(statement ast.Stmt, call *ast.CallExpr) string {
	_, deferred := statement.(*ast.DeferStmt)
	switch callee := s.callee(call); {
	case callee.is("sync", "Wait") && callee.receiver == "WaitGroup", callee.is("golang.org/x/sync/errgroup", "Wait"):
		return "await"
	case callee.is("", "recover"), deferred && typeName(s.info.TypeOf(call.Fun)).is("context", "CancelFunc", "CancelCauseFunc"):
		return "supervise"
	}
	return ""
}

func (s *search) dropDeadline(call *ast.CallExpr) {
	callee := s.callee(call)
	if !callee.is("context", "WithTimeout", "WithDeadline") {
		return
	}
	code := strings.TrimSuffix(s.file.Text(call.Fun), callee.name) + "WithCancel(" + s.file.Text(call.Args[0]) + ")"
	if site := s.draft("await", call, code); len(call.Args) == 2 && s.mend(site, call, call.Fun, call.Args[0]) {
		s.proposeSwap(site, call, code)
	}
}

// dropRecover handles a recover whose result is used.
func (s *search) dropRecover(call *ast.CallExpr) {
	if builtinName(s.info, call) == "recover" {
		s.propose(s.draft("supervise", call, "interface{}(nil)"))
	}
}

func (s *search) callsRecover(node ast.Node) bool {
	for inner := range ast.Preorder(node) {
		if call, ok := inner.(*ast.CallExpr); ok && builtinName(s.info, call) == "recover" {
			return true
		}
	}
	return false
}

// isTimer reports whether a channel delivers the time, as those of time.After, a Timer and a Ticker do.
func (s *search) isTimer(channel ast.Expr) bool {
	t := s.info.TypeOf(channel)
	return t != nil && t.String() == "<-chan time.Time"
}
