package suite

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"slices"
	"strings"
)

// harnessName is what test files call the harness, and parameterName what they call a *testing.T that had no name.
const (
	harnessName   = "_kalkuHarness"
	parameterName = "_kalkuT"
)

// isWatchable reports whether a function has the form of a test or a fuzz target.
func isWatchable(function *ast.FuncDecl) bool {
	name, parameters := function.Name.Name, function.Type.Params
	if function.Recv != nil || function.Type.Results.NumFields() > 0 || parameters.NumFields() != 1 {
		return false
	}
	pointer, ok := parameters.List[0].Type.(*ast.StarExpr)
	if !ok {
		return false
	}
	// go test looks only at the last part of the type's name too.
	last := pointer.X
	if qualified, ok := last.(*ast.SelectorExpr); ok {
		last = qualified.Sel
	}
	typeName, ok := last.(*ast.Ident)
	return ok && (strings.HasPrefix(name, "Test") && typeName.Name == "T" || strings.HasPrefix(name, "Fuzz") && typeName.Name == "F")
}

// withHooks makes each test of a file begin with a call of the harness, and keeps its line numbers.
// A wrapper around the test would add a frame to every stack trace.
func withHooks(source []byte, harness string) []byte {
	files := token.NewFileSet()
	syntax, err := parser.ParseFile(files, "", source, parser.SkipObjectResolution)
	if err != nil {
		return source // The compiler reports the error.
	}
	offset := files.File(syntax.FileStart).Offset
	hooked := slices.Clone(source)
	replace := func(start, end token.Pos, text string) {
		hooked = slices.Replace(hooked, offset(start), offset(end), []byte(text)...)
	}
	// Edits go from the end, so that the offsets before them hold.
	for _, declaration := range slices.Backward(syntax.Decls) {
		function, ok := declaration.(*ast.FuncDecl)
		if !ok || function.Body == nil || !isWatchable(function) {
			continue
		}
		parameter, body := function.Type.Params.List[0], function.Body.Lbrace+1
		name, start, end := parameterName, parameter.Pos(), parameter.Pos()
		if len(parameter.Names) > 0 {
			end = parameter.Names[0].End()
			if own := parameter.Names[0].Name; own != "_" {
				name = own
			}
		}
		replace(body, body, fmt.Sprintf("%s.Watch(%s);", harnessName, name))
		replace(start, end, name+" ")
	}
	if len(hooked) > len(source) {
		replace(syntax.Name.End(), syntax.Name.End(), fmt.Sprintf("; import %s %q", harnessName, harness))
	}
	return hooked
}
