package report

import (
	"fmt"
	"io"
	"strings"
)

// section is a part of the Markdown. Its head is always shown, and as many items as there is room for.
type section struct {
	head  string
	items []string
}

const leftOutLine = "\n*%d more did not fit here; the JSON report has them all.*\n"

// WriteMarkdown writes the report in at most budget bytes, or whole if budget is 0.
// What does not fit is counted under its heading. The headings alone may need 4 KiB.
func WriteMarkdown(w io.Writer, r *Report, budget int) error {
	text := fit(r.sections(), budget)
	if budget > 0 && len(text) > budget {
		return fmt.Errorf("the Markdown report needs %d bytes at least, and has %d", len(text), budget)
	}
	_, err := io.WriteString(w, text)
	return err
}

func (r *Report) sections() []section {
	const longestHeadline = 300
	sections := []section{{head: "## kalku: " + MarkdownText(clip(r.Headline(), longestHeadline)) + "\n"}}
	say := func(sentence string) { sections = append(sections, section{head: "\n" + sentence + "\n"}) }
	list := func(heading string, items []string) {
		if len(items) > 0 {
			sections = append(sections, section{fmt.Sprintf("\n### %s: %d\n\n", heading, len(items)), items})
		}
	}
	notes := func(notes []Note) {
		for _, note := range notes {
			sections = append(sections, section{"\n### " + note.Heading + "\n\n", each(note.Items, note.markdownItem)})
		}
	}

	if len(r.Wekufe) > 0 {
		say(Introduction)
	}
	notes(r.Alerts())
	survivors, blocks := r.Open(Survived), r.Uncovered()
	list(survivedHeading, each(survivors, markdownFinding))
	list(uncoveredHeading, each(blocks, markdownUncovered))
	list(weakenedHeading, each(r.Weakenings(), func(k Weakening) string { return markdownPlace(k.Location(), "") + k.Markdown() + "\n" }))
	if len(survivors)+len(blocks)+len(r.Weakenings()) > 0 {
		say(HowToWaive)
	}
	for _, kind := range unscored {
		if kind.heading != "" {
			list(kind.heading, each(r.Open(kind.outcome), func(w Wekufe) string {
				if r.Gate.Blocks(w) {
					return markdownFinding(w)
				}
				return markdownBrief(&w, w.Why)
			}))
		}
	}
	list(acceptedHeading, each(r.accepted(), func(w Wekufe) string { return markdownBrief(&w, w.Accepted) }))
	if tally := r.Tally(); tally != "" {
		say("### Score\n\n" + tally)
	}
	notes(r.Background())
	return sections
}

// fit takes one item from each section in turn, so that a long list crowds no other out.
func fit(sections []section, budget int) string {
	room, longest := budget, 0
	for _, s := range sections {
		room -= len(s.head)
		if len(s.items) > 0 {
			room -= len(fmt.Sprintf(leftOutLine, len(s.items)))
		}
		longest = max(longest, len(s.items))
	}
	shown := make([][]string, len(sections))
	for turn := range longest {
		for i, s := range sections {
			if turn < len(s.items) && (budget == 0 || len(s.items[turn]) <= room) {
				shown[i] = append(shown[i], s.items[turn])
				room -= len(s.items[turn])
			}
		}
	}
	var text strings.Builder
	for i, s := range sections {
		text.WriteString(s.head + strings.Join(shown[i], ""))
		if leftOut := len(s.items) - len(shown[i]); leftOut > 0 {
			fmt.Fprintf(&text, leftOutLine, leftOut)
		}
	}
	return text.String()
}

// Markdown explains the finding with its diff, hint, why and waiver line. It does not say where it is.
func (w *Wekufe) Markdown() string {
	text := MarkdownBlock("diff", w.Diff()) + "\n" + MarkdownHint(w.Hint)
	text += prefixed("\n\nWhy: ", MarkdownText(clip(w.Why, longestRemark))) + prefixed("\n\nRun by: ", MarkdownText(w.Tests()))
	return text + "\n\n" + markdownWaivers([]string{w.WaiverLine()})
}

// Markdown explains the finding with its waiver lines. It does not say where it is.
func (b Block) Markdown() string { return b.Hint() + "\n\n" + markdownWaivers(b.WaiverLines()) }

func markdownFinding(w Wekufe) string {
	return markdownPlace(w.Location(), w.Enclosing) + w.Markdown() + "\n"
}

func markdownUncovered(b Block) string {
	return markdownPlace(b.Location(), b.Enclosing) + b.Markdown() + "\n"
}

func markdownPlace(location, enclosing string) string {
	if enclosing == "" {
		return "#### " + MarkdownCode(location) + "\n\n"
	}
	return "#### " + MarkdownCode(location) + " in " + MarkdownCode(enclosing) + "\n\n"
}

func markdownWaivers(lines []string) string {
	return "<details><summary>Waiver</summary>\n\n" + MarkdownBlock("text", lines) + "\n</details>\n"
}

func markdownBrief(w *Wekufe, remark string) string {
	return "- At " + MarkdownCode(w.Location()) + ", " + w.Change() + prefixed(": ", MarkdownText(clip(remark, longestRemark))) + "\n"
}

// markdownItem keeps the lines of a compiler's or a test's message in a block.
func (n Note) markdownItem(item string) string {
	const longestItem = 4000
	lines := splitLines(clip(strings.TrimSpace(item), longestItem))
	bullet := "- " + MarkdownText(lines[0]) + "\n"
	if n.Verbatim {
		bullet = "- " + MarkdownCode(lines[0]) + "\n"
	}
	if len(lines) == 1 {
		return bullet
	}
	return bullet + "\n" + MarkdownBlock("text", lines[1:]) + "\n"
}

func each[From, To any](list []From, convert func(From) To) []To {
	converted := make([]To, len(list))
	for i, item := range list {
		converted[i] = convert(item)
	}
	return converted
}
