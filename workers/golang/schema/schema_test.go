package schema_test

import (
	"go/ast"
	"go/token"
	"go/types"
	"strings"
	"testing"

	"github.com/kalku/action/workers/golang/project"
	"github.com/kalku/action/workers/golang/project/projecttest"
	"github.com/kalku/action/workers/golang/schema"
)

// find returns the outermost node of a type that is written as text.
func find[Node ast.Node](t *testing.T, file *project.File, text string) Node {
	t.Helper()
	for node := range ast.Preorder(file.Syntax) {
		if found, ok := node.(Node); ok && file.Text(node) == text {
			return found
		}
	}
	t.Fatalf("%s has no %s", file.Path, text)
	panic("unreachable")
}

func TestSchema(t *testing.T) {
	p := projecttest.Load(t, "../../../testdata/go/schema.txtar")
	file, tagged := p.File("a.go"), p.File("tagged.go")
	render := func(rewrites ...schema.Rewrite) string {
		s := schema.New(p.Info)
		for i, rewrite := range rewrites {
			s.Add(rewrite, i+1)
		}
		first, second := s.Render("probe"), s.Render("probe")
		if path := rewrites[0].File.Path; len(first) != 1 || string(first[path]) != string(second[path]) {
			t.Errorf("rendered %d files, or another text the second time", len(first))
		}
		return string(first[rewrites[0].File.Path])
	}
	less, both := find[*ast.BinaryExpr](t, file, "a < b"), find[*ast.BinaryExpr](t, file, "a < b && c")
	call := find[*ast.ExprStmt](t, file, "use(a +\n\t\tb)")

	for name, c := range map[string]struct{ got, want string }{
		"rewrites nest from the inside out, in whatever order they come": {
			render(schema.InvertCondition(file, both), schema.Boundary(file, less), schema.Connect(file, both, true)),
			"if (((_k.Left(3, 0 == 0, (_k.Less(2, a , b) == (0 == 0))) && _k.Right(3, 0 == 0, c)) == _k.Off(3))) != _k.On(1) {",
		},
		"an omitted statement takes its probe with it": {
			render(schema.Omit(file, call), schema.RecordSkip(file, call)), "if !_k.On(1) { _k.Skip(); use(a +\n\t\tb) }",
		},
		"inserted lines do not move the code after them": {
			render(schema.Swap(file, less, schema.Type{}, "x +\ny")), "return x +\ny }; return /*line :12:5*/a < b }())",
		},
		"an old module gets generics": {
			render(schema.Invert(file, less)), "//go:build go1.21\n\n//line :1:1\npackage a; import _k \"probe\"\n",
		},
		"a file keeps its own build line": {
			render(schema.Invert(tagged, find[ast.Expr](t, tagged, "true"))), "//go:build go1.21 && ( !plan9 || x)\n\npackage a;",
		},
	} {
		if !strings.Contains(c.got, c.want) {
			t.Errorf("%s: want %q in\n%s", name, c.want, c.got)
		}
	}

	t.Run("a type is written only where its names mean the same", func(t *testing.T) {
		hidden := file.Types.Imports()[0].Scope().Lookup("Hidden").Type()
		duration := p.Info.TypeOf(find[ast.Expr](t, file, "time.Second"))
		for _, c := range []struct {
			at   token.Pos
			t    types.Type
			want bool
		}{
			{less.Pos(), types.NewSlice(types.Typ[types.Int]), true},
			{less.Pos(), duration, true},
			{less.Pos(), hidden, false},
			{find[ast.Stmt](t, file, "return int").Pos(), types.Typ[types.Int], false},
		} {
			if _, ok := schema.Write(file, c.at, c.t); ok != c.want {
				t.Errorf("%v: got %v", c.t, ok)
			}
		}
	})
}
