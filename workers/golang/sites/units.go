package sites

import (
	"go/ast"
	"strings"

	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/workers/golang/project"
	"github.com/kalku/action/workers/golang/schema"
)

// Units returns the parts of a file that matter only to the tests that enter them, each with the rewrite that traces it.
func Units(file *project.File) (units []protocol.Unit, rewrites []schema.Rewrite) {
	if file.Embedded {
		return nil, nil
	}
	for _, declaration := range file.Syntax.Decls {
		function, ok := declaration.(*ast.FuncDecl)
		if !ok || function.Body == nil {
			continue
		}
		name := funcName(function)
		var text ast.Node = function.Body
		if file.Test && function.Recv == nil && name != "TestMain" && strings.HasPrefix(name, "Test") {
			text = function
		}
		units = append(units, protocol.Unit{File: file.Path, Name: name, Start: file.Offset(text.Pos()), End: file.Offset(text.End())})
		rewrites = append(rewrites, schema.Unit(file, function.Body))
	}
	return units, rewrites
}
