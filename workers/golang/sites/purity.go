package sites

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/kalku/action/workers/golang/project"
)

// purity tells whether leaving an expression unevaluated could be noticed, other than by its value
// or by a panic. The probes catch panics at run time.
type purity struct {
	project *project.Project
	// functions remembers which of the repository's functions are pure.
	functions map[*types.Func]bool
}

// isPure reports whether a node writes only to its own variables, and makes only pure calls.
func (p *purity) isPure(node ast.Node) bool {
	return !hasEffects(p.project.Info, node, p.isPureCall)
}

func (p *purity) isPureCall(call *ast.CallExpr) bool {
	function := typeutil.StaticCallee(p.project.Info, call)
	if function == nil || p.project.FileAt(function.Pos()) == nil {
		return isPureLibraryCall(p.project.Info, call)
	}
	if _, known := p.functions[function]; !known {
		p.functions[function] = false // This ends a recursion.
		for _, declaration := range p.project.FileAt(function.Pos()).Syntax.Decls {
			if d, ok := declaration.(*ast.FuncDecl); ok && d.Name.Pos() == function.Pos() {
				p.functions[function] = d.Body != nil && p.isPure(d)
			}
		}
	}
	return p.functions[function]
}

// clauseHasEffects is the test for an operand of a case. It takes the usual calls there for harmless,
// so that a clause which no test takes counts as not covered.
func clauseHasEffects(info *types.Info, operand ast.Expr) bool {
	return hasEffects(info, operand, func(call *ast.CallExpr) bool {
		callee := calleeOf(info, call)
		// errors.As writes only when it is true, and then the clause is taken.
		return isPureLibraryCall(info, call) || callee.is("time", "After", "Tick") || callee.is("context", "Done") ||
			callee.is("errors", "Is", "Unwrap") || callee.is("errors", "As") && call == operand
	})
}

func hasEffects(info *types.Info, root ast.Node, isPureCall func(*ast.CallExpr) bool) bool {
	outlastsRoot := func(target ast.Expr) bool {
		name, ok := target.(*ast.Ident)
		if !ok {
			return target != nil
		}
		used := info.Uses[name]
		return used != nil && (used.Pos() < root.Pos() || used.Pos() >= root.End())
	}
	for node := range ast.Preorder(root) {
		found := false
		switch n := node.(type) {
		case *ast.CallExpr:
			found = !isPureCall(n)
		case *ast.UnaryExpr:
			found = n.Op == token.ARROW
		case *ast.AssignStmt:
			found = slices.ContainsFunc(n.Lhs, outlastsRoot)
		case *ast.IncDecStmt:
			found = outlastsRoot(n.X)
		case *ast.RangeStmt:
			found = outlastsRoot(n.Key) || outlastsRoot(n.Value) || !isPlainCollection(info.TypeOf(n.X))
		case *ast.SendStmt, *ast.GoStmt, *ast.SelectStmt:
			found = true
		}
		if found {
			return true
		}
	}
	return false
}

// isPlainCollection is false for channels and iterators, which ranging uses up or runs.
func isPlainCollection(t types.Type) bool {
	switch dereferenced(t).(type) {
	case *types.Basic, *types.Slice, *types.Array, *types.Map:
		return true
	}
	return false
}

func isPureLibraryCall(info *types.Info, call *ast.CallExpr) bool {
	if info.Types[call.Fun].IsType() {
		return true
	}
	if slices.ContainsFunc(call.Args, func(arg ast.Expr) bool {
		_, isFunc := dereferenced(info.TypeOf(arg)).(*types.Signature)
		return isFunc
	}) {
		return false
	}
	switch callee := calleeOf(info, call); callee.pkg {
	case "":
		return slices.Contains([]string{"len", "cap", "min", "max", "real", "imag", "complex"}, builtinName(info, call))
	case "strings", "bytes", "unicode", "math", "math/bits", "cmp":
		return callee.receiver == ""
	case "slices":
		return callee.is("slices", "Contains", "Equal", "Index")
	case "time":
		return callee.receiver == "Time" && callee.is("time", "After", "Before", "Equal", "IsZero", "Add", "Sub")
	default:
		return callee.is("reflect", "Kind", "IsNil", "IsValid", "IsZero", "Len")
	}
}
