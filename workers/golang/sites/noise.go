package sites

import (
	"go/ast"
	"go/constant"
	"go/types"
	"path"
	"regexp"
	"slices"

	"github.com/kalku/action/workers/golang/project"
)

// The noise rules.
const (
	logging         = "logging"
	message         = "message"
	capacity        = "capacity"
	release         = "release"
	locking         = "locking"
	zeroBesideError = "zero-beside-error"
	concurrency     = "concurrency"
	noEffect        = "no-effect"
	unreachable     = "unreachable"
)

var (
	logPackage      = regexp.MustCompile(`(^|/)(s?log|glog|klog|logr|logrus|zap|zerolog|logger|logging)(/v\d+)?$`)
	logReceiver     = regexp.MustCompile(`(?i:logger|^log)$|Log$`)
	logVerb         = regexp.MustCompile(`^(?i:print|trace|debug|info|notice|warn|warning|error|fatal|panic|log|msg|send)(f|ln|w|S|Context|Attrs)?$`)
	logFunction     = regexp.MustCompile(`^(?i:log|debug|trace|warn)(f|ln)$|^log(Debug|Info|Warn|Error)f?$`)
	saysUnreachable = regexp.MustCompile(`(?i)unreachable|not reached|impossible|illegal state|internal error|(never|not|n't) happen`)
	errorMaker      = regexp.MustCompile(`^(New|Newf|Error|Errorf|Wrap|Wrapf|WithMessage|WithMessagef)$`)
)

// noiseRules tells which rule, if any, leaves a site out.
type noiseRules struct {
	info *types.Info
}

// around names the rule that covers a node because of where it lies.
func (r noiseRules) around(file *project.File, node ast.Node) string {
	var inner ast.Node
	for around := range file.Ancestors(node) {
		switch n := around.(type) {
		case *ast.FuncLit:
			return ""
		case *ast.CallExpr:
			if rule := r.ofCall(n, inner, node); rule != "" {
				return rule
			}
		case *ast.ReturnStmt:
			if inner == node && r.isZeroBesideError(n, node) {
				return zeroBesideError
			}
		case *ast.CompositeLit:
			if _, plain := node.(*ast.BasicLit); plain && r.isText(node) && r.isErrorType(n) {
				return message
			}
		case *ast.FuncDecl:
			if n.Recv != nil && n.Name.Name == "Error" && r.isText(node) {
				return message
			}
		}
		inner = around
	}
	return ""
}

// ofCall judges a node that lies in one part of a call. That part is nil for the call itself.
func (r noiseRules) ofCall(call *ast.CallExpr, part, node ast.Node) string {
	if r.logs(call) {
		return logging
	}
	position := slices.IndexFunc(call.Args, func(arg ast.Expr) bool { return arg == part })
	switch callee := calleeOf(r.info, call); {
	case position < 0:
	case callee.is("", "panic") && r.isText(node), r.makesError(call) && (r.isText(node) || r.info.Types[asExpr(node)].Value != nil):
		return message
	case callee.is("", "make") && (position == 2 || !isSlice(r.info.TypeOf(call))),
		callee.is("slices", "Grow") && position == 1, callee.name == "Grow" && callee.receiver != "",
		callee.is("bufio", "NewReaderSize", "NewWriterSize") && position == 1:
		return capacity
	case callee.is("context", "WithTimeout", "WithDeadline") && position == 1,
		callee.is("time", "After", "Sleep", "NewTimer", "NewTicker", "Tick") && callee.receiver == "":
		return concurrency
	case callee.is("strconv", "ParseFloat") && position == 1 && r.isValue(node, 64):
		return noEffect // Every size but 32 is read as 64.
	case r.isValue(part, -1) && takesAnyNegative(callee):
		return noEffect
	case r.isText(node) && r.isErrorFormat(call, position):
		return message
	}
	return ""
}

// takesAnyNegative lists the functions for which -1 means no limit, as does every other negative number.
func takesAnyNegative(c callee) bool {
	counted := []string{"Replace", "SplitN", "SplitAfterN"}
	return c.is("strings", counted...) || c.is("bytes", counted...) || c.pkg == "regexp" ||
		c.is("strconv", "FormatFloat", "AppendFloat") || c.is("math/big", "Text", "Append")
}

// isErrorFormat reports whether an argument is the format of the project's own func(format string, args ...any) error.
func (r noiseRules) isErrorFormat(call *ast.CallExpr, position int) bool {
	signature, ok := r.info.TypeOf(call.Fun).(*types.Signature)
	return ok && signature.Variadic() && position == signature.Params().Len()-2 &&
		signature.Params().At(position).Name() == "format" && signature.Results().Len() == 1 && isError(signature.Results().At(0).Type())
}

func (r noiseRules) logs(call *ast.CallExpr) bool {
	callee := calleeOf(r.info, call)
	switch {
	case callee.is("fmt", "Fprint", "Fprintf", "Fprintln"):
		return types.ExprString(call.Args[0]) == "os.Stderr"
	case callee.is("testing", "Log", "Logf"), callee.is("", "print", "println"), logFunction.MatchString(callee.name):
		return true
	}
	return logVerb.MatchString(callee.name) && (logPackage.MatchString(callee.pkg) || logReceiver.MatchString(callee.receiver))
}

func (r noiseRules) makesError(call *ast.CallExpr) bool {
	callee := calleeOf(r.info, call)
	return callee.is("fmt", "Errorf") || callee.is("testing", "Error", "Errorf", "Fatal", "Fatalf") ||
		slices.Contains([]string{"errors", "xerrors", "status"}, path.Base(callee.pkg)) && errorMaker.MatchString(callee.name)
}

func (r noiseRules) isErrorType(literal *ast.CompositeLit) bool {
	t := r.info.TypeOf(literal)
	return t != nil && isError(types.NewPointer(t))
}

func (r noiseRules) isZeroBesideError(statement *ast.ReturnStmt, node ast.Node) bool {
	last := r.info.Types[statement.Results[len(statement.Results)-1]]
	value := r.info.Types[asExpr(node)].Value
	return isError(last.Type) && value != nil && (equal(value, constant.MakeInt64(0)) || equal(value, constant.MakeBool(false)))
}

// ofStatement names the rule that covers the dropping of a call that is a whole statement.
func (r noiseRules) ofStatement(file *project.File, statement ast.Stmt, call *ast.CallExpr) string {
	_, deferred := statement.(*ast.DeferStmt)
	callee := calleeOf(r.info, call)
	method := func(names ...string) bool { return callee.receiver != "" && slices.Contains(names, callee.name) }
	literal, _ := call.Fun.(*ast.FuncLit)
	switch {
	case method("Lock", "Unlock", "RLock", "RUnlock"):
		return locking
	case method("Close"), callee.is("time", "Stop"), callee.is("sync", "Put"),
		deferred && (method("Stop", "Release", "Free") || callee.is("os", "Remove", "RemoveAll")):
		return release
	case method("Grow"):
		return capacity
	case callee.is("", "panic") && saysUnreachable.MatchString(file.Text(call)):
		return unreachable
	case callee.is("testing", "Helper"):
		return message
	case deferred && literal != nil && callsRecover(r.info, literal):
		return concurrency
	case deferred && literal != nil && len(literal.Body.List) == 1:
		if only := onlyCall(literal.Body.List[0]); only != nil {
			return r.ofStatement(file, statement, only)
		}
	}
	return ""
}

// onlyCall returns the call in f() or _ = f().
func onlyCall(statement ast.Stmt) (call *ast.CallExpr) {
	switch n := statement.(type) {
	case *ast.ExprStmt:
		call, _ = n.X.(*ast.CallExpr)
	case *ast.AssignStmt:
		if types.ExprString(n.Lhs[0]) == "_" {
			call, _ = n.Rhs[0].(*ast.CallExpr)
		}
	}
	return call
}

func (r noiseRules) ofUnwrapping(call *ast.CallExpr) string {
	switch {
	case r.makesError(call):
		return message
	case calleeOf(r.info, call).is("slices", "Grow", "Clip"):
		return capacity
	}
	return ""
}

func (r noiseRules) isText(node ast.Node) bool {
	return is(r.info.TypeOf(asExpr(node)), types.IsString)
}

func (r noiseRules) isValue(node ast.Node, n int64) bool {
	value := r.info.Types[asExpr(node)].Value
	return value != nil && equal(value, constant.MakeInt64(n))
}

func asExpr(node ast.Node) ast.Expr {
	e, _ := node.(ast.Expr)
	return e
}

func isSlice(t types.Type) bool {
	switch dereferenced(t).(type) {
	case *types.Map, *types.Chan:
		return false
	}
	return true
}

func isError(t types.Type) bool {
	return t != nil && !is(t, types.IsUntyped) && types.Implements(t, types.Universe.Lookup("error").Type().Underlying().(*types.Interface))
}
