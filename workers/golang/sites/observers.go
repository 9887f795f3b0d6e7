package sites

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/kalku/action/workers/golang/project"
	"github.com/kalku/action/workers/golang/schema"
)

// LoopProbes returns rewrites that count the iterations of each loop that could become endless.
func LoopProbes(file *project.File) (rewrites []schema.Rewrite) {
	for node := range ast.Preorder(file.Syntax) {
		if loop, ok := node.(*ast.ForStmt); ok && !file.Embedded {
			rewrites = append(rewrites, schema.CountSteps(file, loop.Body))
		}
	}
	return rewrites
}

// SkipProbes returns rewrites that record each call of t.Skip. The testing package tells nobody of a subtest's.
func SkipProbes(info *types.Info, file *project.File) (rewrites []schema.Rewrite) {
	for call, callee := range selectorCalls(info, file) {
		if callee.is("testing", "Skip", "Skipf", "SkipNow") {
			if statement, ok := file.Parent(call).(*ast.ExprStmt); ok && siblings(file, statement) != nil {
				rewrites = append(rewrites, schema.RecordSkip(file, statement))
			}
		}
	}
	return rewrites
}

// pathParameters are the names that package os gives to parameters that hold a path.
var pathParameters = []string{"name", "path", "oldname", "newname", "oldpath", "newpath", "filename", "dirname"}

// PathProbes returns rewrites that record each path given to a function of package os.
func PathProbes(info *types.Info, file *project.File) (rewrites []schema.Rewrite) {
	for call, callee := range selectorCalls(info, file) {
		signature, ok := info.TypeOf(call.Fun).(*types.Signature)
		if !ok || callee.pkg != "os" && callee.pkg != "io/ioutil" || callee.receiver != "" ||
			callee.name == "NewFile" || len(call.Args) != signature.Params().Len() {
			continue
		}
		for i, arg := range call.Args {
			if slices.Contains(pathParameters, signature.Params().At(i).Name()) {
				rewrites = append(rewrites, schema.RecordPath(file, arg))
			}
		}
	}
	return rewrites
}

// selectorCalls yields the calls of the form x.F(), in a file that may be rewritten.
func selectorCalls(info *types.Info, file *project.File) func(func(*ast.CallExpr, callee) bool) {
	return func(yield func(*ast.CallExpr, callee) bool) {
		if file.Embedded {
			return
		}
		for node := range ast.Preorder(file.Syntax) {
			if call, ok := node.(*ast.CallExpr); ok {
				if _, ok := call.Fun.(*ast.SelectorExpr); ok && !yield(call, calleeOf(info, call)) {
					return
				}
			}
		}
	}
}
