package witness

import (
	"fmt"
	"go/format"
	"hash/crc32"
	"maps"
	"slices"
	"strings"

	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/workers/golang/inject/calls"
)

// maxTestBytes is the size above which nobody would want to read an offered test.
const maxTestBytes = 3000

// test returns a test that makes the call and checks what the wekufe changes, or nil if that cannot be written.
func (d difference) test(site protocol.Site) *protocol.OfferedTest {
	imports := map[string]bool{"testing": true}
	var args []string
	for _, arg := range d.original.Args {
		if arg.Partial {
			return nil
		}
		args = append(args, arg.Text)
		maps.Copy(imports, arg.Imports)
	}
	body := d.testBody(args)
	if body == "" {
		return nil
	}
	mark := fmt.Sprintf("%08x", crc32.ChecksumIEEE(fmt.Append(nil, site.File, site.Start, site.End, site.Replacement)))
	name := "Test" + strings.ToUpper(d.function.Name[:1]) + d.function.Name[1:] + "_" + mark
	paths := `"` + strings.Join(slices.Sorted(maps.Keys(imports)), "\"\n\"") + `"`
	if len(imports) > 1 {
		paths = "(\n" + paths + "\n)"
	}
	text, err := format.Source(fmt.Appendf(nil,
		"package %s\n\nimport %s\n\n// %s pins today's behaviour. Check that it is the intended one.\nfunc %[3]s(t *testing.T) {\n%s\n}\n",
		d.function.PackageName, paths, name, body))
	if err != nil || len(text) > maxTestBytes {
		return nil
	}
	return &protocol.OfferedTest{File: strings.TrimSuffix(d.function.File, ".go") + "_" + mark + "_test.go", Name: name, Text: string(text)}
}

func (d difference) testBody(args []string) string {
	if d.original.Panic != "" {
		if d.changed.Panic != "" {
			return ""
		}
		return "defer func() {\nif recover() == nil {\nt.Error(\"it did not panic\")\n}\n}()\n" + d.call(args)
	}
	switch {
	case d.changed.Panic != "" && (d.fact.Expr == "" || d.fact.Hidden):
		return "// This must not panic.\n" + d.call(args)
	case d.fact.Expr == "" || d.fact.Hidden:
		return ""
	case d.fact.Result > 0:
		results := slices.Repeat([]string{"_"}, len(d.original.Results))
		results[d.fact.Result-1] = d.fact.Root
		return strings.Join(results, ", ") + " := " + d.call(args) + "\n" + check(d.fact)
	}
	i := slices.Index(d.function.Params, d.fact.Root)
	declaration := d.fact.Root + " := " + args[i]
	args[i] = d.fact.Root
	return declaration + "\n" + d.call(args) + "\n" + check(d.fact)
}

func check(fact calls.Fact) string {
	subject, isCheck := strings.CutSuffix(fact.Expr, " == nil")
	switch {
	case isCheck && fact.Value == "true":
		return fmt.Sprintf("if %s != nil {\nt.Errorf(\"got %%v, want nil\", %[1]s)\n}", subject)
	case isCheck:
		return fmt.Sprintf("if %s == nil {\nt.Error(\"got nil\")\n}", subject)
	case fact.Value == "true":
		return fmt.Sprintf("if !%s {\nt.Error(\"got false, want true\")\n}", subject)
	case fact.Value == "false":
		return fmt.Sprintf("if %s {\nt.Error(\"got true, want false\")\n}", subject)
	}
	verb := "%v"
	if strings.HasPrefix(fact.Value, `"`) {
		verb = "%q"
	}
	return fmt.Sprintf("if %s != %s {\nt.Errorf(\"got %s, want %[3]s\", %[1]s, %[2]s)\n}", subject, fact.Value, verb)
}
