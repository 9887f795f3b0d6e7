package sites

import (
	"go/ast"
	"go/types"
	"strings"
)

// concurrencySpell names the spell, await or supervise, that dropping a statement belongs to, if one does.
func concurrencySpell(s *search, statement ast.Stmt, call *ast.CallExpr) string {
	_, deferred := statement.(*ast.DeferStmt)
	switch callee := calleeOf(s.info, call); {
	case callee.is("sync", "Wait") && callee.receiver == "WaitGroup", callee.is("golang.org/x/sync/errgroup", "Wait"):
		return "await"
	case callee.is("", "recover"), deferred && typeName(s.info.TypeOf(call.Fun)).is("context", "CancelFunc", "CancelCauseFunc"):
		return "supervise"
	}
	return ""
}

func dropDeadline(s *search, call *ast.CallExpr) {
	callee := calleeOf(s.info, call)
	if !callee.is("context", "WithTimeout", "WithDeadline") {
		return
	}
	code := strings.TrimSuffix(s.file.Text(call.Fun), callee.name) + "WithCancel(" + s.file.Text(call.Args[0]) + ")"
	if site := s.newSite("await", call, code); len(call.Args) == 2 && s.names.keepNamesUsed(site, call, call.Fun, call.Args[0]) {
		proposeSwap(s, site, call, code)
	}
}

// dropRecover handles a recover whose result is used.
func dropRecover(s *search, call *ast.CallExpr) {
	if builtinName(s.info, call) == "recover" {
		s.propose(s.newSite("supervise", call, "interface{}(nil)"))
	}
}

func callsRecover(info *types.Info, node ast.Node) bool {
	for inner := range ast.Preorder(node) {
		if call, ok := inner.(*ast.CallExpr); ok && builtinName(info, call) == "recover" {
			return true
		}
	}
	return false
}

// isTimer reports whether a channel delivers the time, as those of time.After, a Timer and a Ticker do.
func isTimer(s *search, channel ast.Expr) bool {
	t := s.info.TypeOf(channel)
	return t != nil && t.String() == "<-chan time.Time"
}
