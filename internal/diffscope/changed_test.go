package diffscope_test

import (
	"strings"
	"testing"

	"github.com/kalku/action/internal/diffscope"
	"github.com/kalku/action/internal/gittest"
	"github.com/kalku/action/workers"
)

const (
	allow = "func Allow(count int) bool {\n\tif count > 3 {\n\t\treturn false\n\t}\n\treturn true\n}\n"
	admit = "func Admit(height int) bool {\n\tif height < 9 {\n\t\treturn false\n\t}\n\treturn true\n}\n"
)

// rewrites are a file before and after, and the lines that are then in scope.
var rewrites = map[string][3]string{
	"indent.go":    {"if a>1 {\nb=-c\n}\n", "if a > 1 {\n\tb = -c  \n\n}\n", ""},
	"wrapped.go":   {"x := d > 1 && e < 2\n", "x := d > 1 &&\n\te < 2\n", ""},
	"nested.go":    {"f(1)\ng(2)\n", "if ok {\n\tf(1)\n\tg(2)\n}\n", "1-1 4-4"},
	"aligned.go":   {"a: 1,\nb: 2,\n", "a:    1,\nlong: 3,\nb:    2,\n", "2-2"},
	"string.go":    {"s := \"a\\\" b\"\n", "s := \"a\\\"  b\"\n", "1-1"},
	"raw.go":       {"s := `\nrow\n`\nr := '`'\nh(r)\n", "s := `\n  row\n`\nr := '`'\n  h(r)\n", "2-2"},
	"operator.go":  {"y := a< -b\n", "y := a<-b\n", "1-1"},
	"comment.go":   {"// it's so\nk(1)\n", "//   it's so\n\tk(1)\n", ""},
	"revived.go":   {"/*\nrevived(argument, anotherArgument)\n*/\n", "\trevived(argument, anotherArgument)\n", "1-1"},
	"swapped.go":   {allow + "\n" + admit, admit + "\n" + allow, ""},
	"from.go":      {numbered("stay", 6) + numbered("travelling", 3), numbered("stay", 6), ""},
	"to.go":        {numbered("here", 6), changing(numbered("travelling", 3), 2) + numbered("here", 6), "2-2"},
	"copied.go":    {numbered("copy", 2), numbered("copy", 2) + numbered("copy", 2), "3-4"},
	"short.go":     {"m()\nreturn nil\nn()\no()\np()\n", "m()\nn()\no()\nreturn nil\np()\n", "4-4"},
	"enough.go":    {"m()\ntwenty_letters_in_it()\nn()\no()\n", "m()\nn()\no()\ntwenty_letters_in_it()\n", ""},
	"scant.go":     {"m()\nnineteen_letters_in()\nn()\no()\n", "m()\nn()\no()\nnineteen_letters_in()\n", "4-4"},
	"block.go":     {"ten_letter()\n\nand_10more()\nq()\nr()\ns()\nt()\n", "q()\nr()\ns()\nt()\nten_letter()\nand_10more()\n", ""},
	"twins.go":     {"u()\nv()\nw()\n" + strings.Repeat(numbered("twin_of_a_line", 1), 2), strings.Repeat(numbered("twin_of_a_line", 1), 3) + "u()\nv()\nw()\n", "3-3"},
	"gap.go":       {"x()\n", "one()\n\ntwo()\n\nx()\n\nthree()\n", "1-3 7-7"},
	"widened.py":   {"def f():\n  if a:\n    b(1,\n      2)\n", "def f():\n    if a:\n        b(1,\n          2)\n", ""},
	"dedented.py":  {"if a:\n    first()\n    second_of_the_statements()\n", "if a:\n    first()\nsecond_of_the_statements()\n", "3-3"},
	"continued.py": {"x = a and \\\n  b\n# it's\ny = 1\n", "x = a and b\n  # it's\ny  =  1\n", ""},
	"docstring.py": {"s = '''\n\" a\n'''\nt=1\n", "s = '''\n\"  a\n'''\nt = 1\n", "2-2"},
	"Block.java":   {"s = \"\"\"\n a\n\"\"\";\nc='\"';\n", "s = \"\"\"\n  a\n\"\"\";\nc = '\"';\n", "2-2"},
	"lifetime.rs":  {"fn f<'a>(x:&'a str)\n//\nr#\"\" a\"#\n", "fn f<'a>(x: &'a str)\n//\nr#\"\"  a\"#\n", "3-3"},
	"sigil.ex":     {"a=?\"\n#\n~r/a b/\n#\n\"#{f(\"a b\")}\"\n", "a = ?\"\n#\n~r/a  b/\n#\n\"#{f(\"a  b\")}\"\n", "3-3 5-5"},
	"unclosed.go":  {"", strings.Repeat("/* ", 100_000), "1-1"},
	"unknown.lua":  {"x=1\n", "x = 1\n", "1-1"},
}

func TestLinesThatOnlyMovedOrChangedLayoutAreOutOfScope(t *testing.T) {
	before, after, want := files{}, files{}, map[string]string{}
	for name, rewrite := range rewrites {
		before[name], after[name], want[name] = rewrite[0], rewrite[1], rewrite[2]
	}
	repo := gittest.New(t)
	repo.Commit(before)
	repo.Write(after)

	wantScope(t, since(t, repo, "").Scope, want)
	scope, err := diffscope.FromPatch(repo.Root, strings.NewReader(repo.Git("diff")+"\n"), workers.All)
	must(t, err)
	wantScope(t, scope, want)
}

func TestAMoveInAPatchIsWeighedWithTheLinesBeyondItsHunks(t *testing.T) {
	repo := gittest.New(t)
	const above, below = "a_long_line_above_it()\n", "a_long_line_below_it()\n"
	repo.Commit(files{"a.go": above + "x()\n", "b.go": above, "c.go": "y()\n" + below, "d.go": below})
	repo.Write(files{"a.go": above, "b.go": above + "x()\n", "c.go": below, "d.go": "y()\n" + below})
	scope, err := diffscope.FromPatch(repo.Root, strings.NewReader(repo.Git("diff", "-U0")+"\n"), workers.All)
	must(t, err)
	wantScope(t, scope, nil)
}

func TestAFileMovedWithoutTellingGitIsNotNew(t *testing.T) {
	repo := gittest.New(t)
	repo.Commit(files{"old.go": allow + admit})
	repo.Git("mv", "old.go", "new.go")
	repo.Git("reset", "--quiet")
	repo.Write(files{"new.go": allow + strings.Replace(admit, "< 9", "< 8", 1)})
	wantScope(t, since(t, repo, "").Scope, map[string]string{"new.go": "8-8"})
}
