package format_test

import (
	"html"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	rawhtml "github.com/yuin/goldmark/renderer/html"

	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/report/format"
	"github.com/kalku/action/internal/report/reporttest"
	"github.com/kalku/action/internal/waiver"
)

var hostileTexts = []string{
	"\x1b]0;title\a\x1b[2J\r\u009b\u202e",
	"::error::x\n ::add-mask::y ##[error]z",
	"</details></pre><img src=x><script>x()</script><!--",
	"` `` \n```\n````\n<b>x</b>",
	"<b>x</b> `",
	"\\`<b>x</b>`",
	"[a](https://example.com) ![b](c) https://example.com www.example.com a@example.com",
	"@octocat #12 GH-12 :tada: &commat;octocat",
	"# a\n---\n> **b** _c_ ~~d~~ $e$ | f |\n|---|",
	"- [ ] a", "1. a", "---", "\\",
}

var (
	tag  = regexp.MustCompile(`<[^\s>]+`)
	code = regexp.MustCompile(`(?s)<code.*?</code>`)
)

func rendered(t *testing.T, text string) string {
	t.Helper()
	var page strings.Builder
	github := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(rawhtml.WithUnsafe()))
	if err := github.Convert([]byte(text), &page); err != nil {
		t.Fatal(err)
	}
	return page.String()
}

// structure is a page's tags, less those that text of several lines or with backticks may rightly add.
func structure(page string) []string {
	return slices.DeleteFunc(tag.FindAllString(page, -1), func(name string) bool {
		return slices.Contains([]string{"code", "pre", "p", "ul", "del", "ins", "div", "span", "mark"}, strings.TrimLeft(name, "</"))
	})
}

func TestAProjectsTextStaysTextInMarkdown(t *testing.T) {
	notifying := regexp.MustCompile(`[@#]\w|GH-\d|:\w+:`)
	want := structure(rendered(t, reporttest.Written(t, markdown, hostile("x"))))
	for _, text := range hostileTexts {
		page := rendered(t, reporttest.Written(t, markdown, hostile(text)))
		if got := structure(page); !slices.Equal(got, want) {
			t.Errorf("%q changed the page:\n%s", text, page)
		}
		if found := notifying.FindString(html.UnescapeString(code.ReplaceAllString(page, ""))); found != "" {
			t.Errorf("%q left %q outside code", text, found)
		}
	}
}

func TestEscapedTextReadsAsWritten(t *testing.T) {
	for _, text := range hostileTexts[1:] {
		got := strings.ReplaceAll(html.UnescapeString(rendered(t, format.MarkdownText(text))), "\u2060", "")
		if want := "<p>" + strings.Join(strings.Fields(text), " ") + "</p>\n"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAProjectsTextStaysTextInHTML(t *testing.T) {
	want := structure(reporttest.Written(t, format.WriteHTML, hostile("x")))
	for _, text := range hostileTexts {
		if got := structure(reporttest.Written(t, format.WriteHTML, hostile(text))); !slices.Equal(got, want) {
			t.Errorf("%q changed the page's tags to %q", text, got)
		}
	}
}

func TestAProjectsTextStaysTextInATerminalOrALog(t *testing.T) {
	acting := regexp.MustCompile(`(?m)[\x00-\x08\x0b-\x1f\x{7f}-\x{9f}\x{202e}]|^\s*::|##\[`)
	for _, text := range hostileTexts {
		if found := acting.FindString(reporttest.Written(t, human, hostile(text))); found != "" {
			t.Errorf("%q left %q", text, found)
		}
	}
}

func TestAWaiverCopiedFromTheScreenNamesItsSite(t *testing.T) {
	for _, text := range hostileTexts {
		screen := reporttest.Written(t, human, reporttest.Concluded(reporttest.Change("a.go", text, "literal", text, "", report.Survived)))
		_, rest, _ := strings.Cut(screen, "Waiver:\n")
		line, _, _ := strings.Cut(rest, "\n")
		if got, err := waiver.Parse("pasted", []byte(line+" a reason")); err != nil || len(got) != 1 || got[0].Original != text {
			t.Errorf("%s: got %v, %v", line, got, err)
		}
	}
}

func TestEscapesAreAsFewAsWillDo(t *testing.T) {
	for _, c := range [][2]string{
		{format.Visible("a\tb\U000e0001\uffff\x00"), "a\tb\\udb40\\udc01\\uffff\\u0000"},
		{format.LogLine(" ::a ::b ##[c"), ` :\u003aa ::b ##\u005bc`},
		{format.MarkdownText("a :b_c: www.d @e *"), `a :&#8288;b\_c:&#8288; www&#8288;.d \@&#8288;e \*`},
		{format.MarkdownText("1. a"), "1&#8288;. a"},
		{format.MarkdownCode("a") + format.MarkdownCode("") + format.MarkdownCode("`"), "`a``  ``` ` ``"},
		{format.MarkdownHint("`a``b` * `` c` `` `d"), "``` a``b ``` \\* `` c` `` \\`d"},
		{format.MarkdownHint("`a` `b`"), "`a` `b`"},
		{format.MarkdownHint(" a\n\n`b\n c`"), "a `b c`"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
