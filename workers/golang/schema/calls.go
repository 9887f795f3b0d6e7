package schema

import (
	"fmt"
	"go/ast"
	"strings"

	"github.com/kalku/action/workers/golang/project"
)

// RecordCalls makes a function report its arguments and results to the package at the path recorder.
// It gives a name to each that has none.
func RecordCalls(f *project.File, function *ast.FuncDecl, recorder string) Rewrite {
	return Rewrite{f, function, func(out *fileEdits, id int) {
		out.imports["_kr"] = recorder
		results := function.Type.Results
		if results != nil && !results.Opening.IsValid() {
			out.insert(results.Pos(), "(")
			out.insert(results.End(), ")")
		}
		var pointers strings.Builder
		for i, list := range []*ast.FieldList{function.Recv, function.Type.Params, results} {
			for _, name := range nameAll(out, list, fmt.Sprintf("_k%d_", i)) {
				pointers.WriteString(", &" + name)
			}
		}
		out.insert(function.Body.Lbrace+1, fmt.Sprintf(" defer _kr.Enter(%d, _k.Hits()%s)();", id, &pointers))
		if value, ok := functionValue(f, function); ok {
			out.insert(function.End(), fmt.Sprintf("; func init() { _kr.Register(%d, %s) }", id, value))
		}
	}}
}

func nameAll(out *fileEdits, list *ast.FieldList, prefix string) (names []string) {
	if list == nil {
		return nil
	}
	for _, field := range list.List {
		if len(field.Names) == 0 {
			names = append(names, fmt.Sprint(prefix, len(names)))
			out.insert(field.Pos(), names[len(names)-1]+" ")
		}
		for _, name := range field.Names {
			if names = append(names, name.Name); name.Name == "_" {
				names[len(names)-1] = fmt.Sprint(prefix, len(names))
				out.replace(name.Pos(), name.End(), names[len(names)-1])
			}
		}
	}
	return names
}

// functionValue is the expression for a function, or for a method with its receiver first. A generic one has none.
func functionValue(f *project.File, function *ast.FuncDecl) (string, bool) {
	if function.Recv == nil {
		return function.Name.Name, function.Type.TypeParams == nil
	}
	receiver := f.Text(function.Recv.List[0].Type)
	return "(" + receiver + ")." + function.Name.Name, !strings.Contains(receiver, "[")
}
