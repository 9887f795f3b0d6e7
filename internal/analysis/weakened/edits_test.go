package weakened

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"testing"

	"github.com/kalku/action/internal/diffscope"
	"github.com/kalku/action/internal/language"
)

var toySyntax = language.TestSyntax{Files: regexp.MustCompile(`_test.toy$`), Imports: regexp.MustCompile(`^import `), Opening: regexp.MustCompile(`(?m)^test (\w+)`)}

func wantEqual(t *testing.T, got any, want string) {
	t.Helper()
	if fmt.Sprint(got) != want {
		t.Errorf("got  %v\nwant %s", got, want)
	}
}

func TestANameIsMentionedOnlyAsWholeWords(t *testing.T) {
	for _, text := range []string{"ab", "x.ab.y", "abab ab", "aab ab", "/ab:", "@ab[", "`ab{", "\x7fab", "xab.ab"} {
		if !mentions(text, "ab") {
			t.Errorf("%q mentions ab", text)
		}
	}
	for _, text := range []string{"", "a", "_ab", "ab0", "ab9", "aab", "abz", "Aab", "abZ", "éab", "ab\x80"} {
		if mentions(text, "ab") {
			t.Errorf("%q does not mention ab", text)
		}
	}
	if !mentions("a.b", ".b") || !mentions("aa a a", "a a") || !mentions("", "") {
		t.Error("a name may start with a sign, or overlap a false match")
	}
}

func TestAmongNamesakesTheLongestAndThenTheFileDecides(t *testing.T) {
	edited := []editedTest{
		{Name: "adds", File: "one/cart.exs"}, {Name: "adds", File: "apps/two/cart.exs"}, {Name: "adds", File: "two/shop.exs"}, {Name: "adds!", File: "far/off.exs"},
	}
	for name, want := range map[string]string{
		"adds": "one/cart.exs", "two adds": "apps/two/cart.exs", "shop adds": "two/shop.exs", "two cart adds!": "far/off.exs", "one cart": "",
	} {
		wantEqual(t, cmp.Or(whichIs(edited, name), &editedTest{}).File, want)
	}
}

func TestWhichEditsLoosenATest(t *testing.T) {
	const content = "import x\nhelper\n\ntest A\n  check\n\ntest B\n  check\n"
	type edits = []diffscope.LineEdit
	for name, c := range map[string]struct {
		now   string
		edits edits
		want  string
	}{
		"a check is removed":       {"a_test.toy", edits{{Was: 4, Now: 14}, {Was: 5, Now: 15}}, "[A:14]"},
		"a check is added":         {"a_test.toy", edits{{Was: 4, Now: 14, Added: "  check"}}, "[]"},
		"it is skipped":            {"a_test.toy", edits{{Was: 8, Now: 18, Added: "  skip"}}, "[B:18 silenced]"},
		"a new test is skipped":    {"a_test.toy", edits{{Was: 5, Now: 5, Added: "test C"}, {Was: 5, Now: 6, Added: "  skip"}}, "[]"},
		"another takes its place":  {"a_test.toy", edits{{Was: 4, Now: 13}, {Was: 4, Now: 13, Added: "test C"}}, "[A:13 vague]"},
		"an import is removed":     {"a_test.toy", edits{{Was: 1, Now: 1}}, "[]"},
		"a helper is removed":      {"a_test.toy", edits{{Was: 2, Now: 12}, {Was: 8, Now: 18}}, "[A:12 vague B:18]"},
		"all are skipped":          {"a_test.toy", edits{{Was: 1, Now: 11, Added: "skip"}}, "[A:11 silenced vague B:11 silenced vague]"},
		"the file is renamed":      {"b_test.toy", nil, "[]"},
		"it is renamed to no test": {"b.toy", nil, "[A:1 B:1]"},
	} {
		var got []string
		given := slices.Clone(c.edits)
		for _, one := range editedIn("a_test.toy", diffscope.PastFile{Content: []byte(content), Now: c.now, Edits: given}, toySyntax) {
			got = append(got, fmt.Sprint(one.Name, ":", one.line, map[bool]string{true: " silenced"}[one.silenced], map[bool]string{true: " vague"}[one.vague]))
		}
		wantEqual(t, fmt.Sprint(name, got), name+c.want)
		wantEqual(t, given, fmt.Sprint(c.edits))
	}
}

func TestATestIsBesideItsCodeOnlyIfItsFolderHasSome(t *testing.T) {
	past := diffscope.Past{Files: map[string]diffscope.PastFile{"shop/a_test.toy": {Content: []byte("test A\n")}}}
	syntax := toySyntax
	wantEqual(t, editedTests(past, syntax, []string{"shop/a.toy"})[0].beside, "false")
	syntax.Beside = true
	for other, want := range map[string]string{"shop/a.toy": "true", "far/a.toy": "false", "shop/a.txt": "false", "shop/b_test.toy": "false"} {
		wantEqual(t, fmt.Sprint(other, editedTests(past, syntax, []string{other})[0].beside), other+want)
	}
}

func TestAVagueEditFollowsTheChangeIfAnyTestOfItsFileReachesIt(t *testing.T) {
	edited := editedIn("a_test.toy", diffscope.PastFile{
		Content: []byte("helper\n\ntest Vague\n\ntest Edited\n  check\n"), Now: "a_test.toy",
		Edits: []diffscope.LineEdit{{Was: 1}, {Was: 6}, {Was: 7, Added: "# more"}, {Was: 7, Added: "test New"}},
	}, toySyntax)
	for reaching, want := range map[string]string{"Far": "[Vague Edited]", "Vague": "[Edited]", "New": "[Edited]", "Edited": "[]"} {
		var left []string
		for _, one := range dropTestsEditedWithCode(slices.Clone(edited), []string{reaching}) {
			left = append(left, one.Name)
		}
		wantEqual(t, fmt.Sprint(reaching, left), reaching+want)
	}
}
