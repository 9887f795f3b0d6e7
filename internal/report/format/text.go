package format

import (
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf16"
)

// Visible spells out the characters that could move a cursor, start a line, hide text or reorder it.
func Visible(text string) string {
	var visible strings.Builder
	for _, r := range text {
		// Past U+FFFF, a character that Go does not know is most likely a new emoji.
		if r == '\t' || unicode.IsGraphic(r) || (r > 0xffff && !unicode.Is(unicode.Cf, r)) {
			visible.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&visible, `\u%04x`, unit)
		}
	}
	return visible.String()
}

// VisibleLines is Visible for text of several lines.
func VisibleLines(text string) string { return strings.Join(each(splitLines(text), Visible), "\n") }

// VisibleWriter applies VisibleLines to all that is written. No write may end inside a character.
func VisibleWriter(w io.Writer) io.Writer { return visibleWriter{w} }

type visibleWriter struct{ to io.Writer }

func (w visibleWriter) Write(text []byte) (int, error) {
	if _, err := io.WriteString(w.to, VisibleLines(string(text))); err != nil {
		return 0, err
	}
	return len(text), nil
}

// commandStart matches what GitHub's runner would take for a workflow command in a line of a log.
var commandStart = regexp.MustCompile(`^[\s\pZ]*::|##\[`)

// LogLine makes text one line that neither a terminal nor a CI runner acts on.
// Its escapes are JSON's, so a waiver's quoted text keeps its meaning.
func LogLine(text string) string {
	return commandStart.ReplaceAllStringFunc(Visible(text), func(start string) string {
		last := len(start) - 1
		return fmt.Sprintf(`%s\u%04x`, start[:last], start[last])
	})
}

// maxRemarkLength bounds a hint, a why or a reason, in characters.
const maxRemarkLength = 1000

// oneLine folds every run of white space into a space.
func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// clip cuts text to at most so many characters.
func clip(text string, limit int) string {
	if runes := []rune(text); len(runes) > limit {
		return string(runes[:limit-1]) + "…"
	}
	return text
}

func splitLines(text string) []string {
	return strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
}

// markup matches what could start formatting, HTML, a link, an emoji, a mention or a reference to an issue.
var markup = regexp.MustCompile("[\\\\`*_~\\[\\]<>&|$@#]|://|:[\\w+-]+:|(?i:www\\.|gh-)|^[-+=]|^\\d+[.)]")

// MarkdownText makes text one line of Markdown that shows as written and notifies nobody.
func MarkdownText(text string) string { return escapeMarkdown(oneLine(text)) }

func escapeMarkdown(text string) string {
	// GitHub finds mentions after it has read the escapes, so only an invisible character breaks one.
	const joiner = "&#8288;"
	return markup.ReplaceAllStringFunc(Visible(text), func(found string) string {
		last := len(found) - 1
		switch {
		case found == "@", found == "#":
			return `\` + found + joiner
		case found[0] == ':':
			return ":" + joiner + escapeMarkdown(found[1:last]) + found[last:] + joiner
		case last > 0:
			return found[:last] + joiner + found[last:]
		default:
			return `\` + found
		}
	})
}

// MarkdownCode makes text a code span on one line. It is not safe in a table's cell.
func MarkdownCode(text string) string {
	text = Visible(text)
	fence := fenceFor(text, "`")
	if len(fence) > 1 || text == "" {
		text = " " + text + " "
	}
	return fence + text + fence
}

// MarkdownBlock makes lines a fenced block that none of them can close. It ends in a newline.
func MarkdownBlock(language string, lines []string) string {
	var body strings.Builder
	for _, line := range lines {
		body.WriteString(Visible(line) + "\n")
	}
	fence := fenceFor(body.String(), "```")
	return fence + language + "\n" + body.String() + fence + "\n"
}

var backticks = regexp.MustCompile("`+")

// hintPart is a part of a hint: words, or source text.
type hintPart struct {
	Text string
	Code bool
}

// codeSpans cuts a hint at its code spans.
func codeSpans(hint string) []hintPart {
	hint = clip(oneLine(hint), maxRemarkLength)
	var cut []hintPart
	runs, done := backticks.FindAllStringIndex(hint, -1), 0
	for i, open := range runs {
		for _, end := range runs[i+1:] {
			if open[0] >= done && end[1]-end[0] == open[1]-open[0] {
				cut = append(cut, hintPart{hint[done:open[0]], false}, hintPart{strings.TrimSpace(hint[open[1]:end[0]]), true})
				done = end[1]
			}
		}
	}
	return append(cut, hintPart{hint[done:], false})
}

// MarkdownHint keeps the code spans of a hint and escapes the rest: a report may come from a process that is not trusted.
func MarkdownHint(hint string) string {
	return strings.Join(each(codeSpans(hint), func(s hintPart) string {
		if s.Code {
			return MarkdownCode(s.Text)
		}
		return escapeMarkdown(s.Text)
	}), "")
}

func fenceFor(text, shortest string) string {
	for _, run := range backticks.FindAllString(text, -1) {
		if len(run) >= len(shortest) {
			shortest = run + "`"
		}
	}
	return shortest
}
