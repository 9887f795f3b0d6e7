package plan

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kalku/action/internal/language"
	"github.com/kalku/action/internal/protocol"
)

func TestAWaiverCountsOnlyAtTheStartOfAComment(t *testing.T) {
	lexer := &language.Lexer{Comment: language.SlashComment, Literals: []string{language.DoubleQuoted}}
	const function = "@cached\nfunc f() {\n\tg()\n}\n"
	for source, want := range map[string]string{
		"x() // kalku:accept später\n":                            "[{accept später 1 1 1}]",
		"x() /* kalku:equivalent  a   b */ y()\n":                 "[{equivalent a b 1 1 1}]",
		"x() //nolint // kalku:accept: soon":                      "[{accept soon 1 1 1}]",
		"// kalku:accept next\n// More.\n\nx()\ny()\n":            "[{accept next 1 4 4}]",
		"/**\n * kalku:accept all\n */\n" + function + "after()":  "[{accept all 2 4 7}]",
		"\ufeff// kalku:accept all\n" + function + "after()":      "[{accept all 1 2 5}]",
		"x(\"// kalku:accept text\")\n":                           "[]",
		"x() // Write kalku:accept here, or kalku:acceptable.\n":  "[]",
		"x() // kalku:acceptable as it is\n// kalku:accept end\n": "[{accept end 2 3 3}]",
	} {
		for _, text := range []string{source, strings.ReplaceAll(source, "\n", "\r\n")} {
			var sites []protocol.Site
			if start := strings.Index(text, "@cached"); start >= 0 {
				sites = []protocol.Site{{Declaration: [2]int{start, strings.Index(text, "}") + 1}}}
			}
			if got, err := commentWaivers(File{Text: text, Lexer: lexer}, newSource(text), sites); err != nil || fmt.Sprint(got) != want {
				t.Errorf("%q gives %v (error %v), not %s", text, got, err, want)
			}
		}
	}
}
