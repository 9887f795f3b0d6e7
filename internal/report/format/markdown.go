package format

import (
	"fmt"
	"io"
	"strings"

	"github.com/kalku/action/internal/report"
)

// section is a part of the Markdown. Its head is always shown, and as many items as there is room for.
type section struct {
	head  string
	items []string
}

const leftOutLine = "\n*%d more did not fit here; the JSON report has them all.*\n"

// WriteMarkdown writes the report in at most budget bytes, or whole if budget is 0.
// What does not fit is counted under its heading. The headings alone may need 4 KiB.
func WriteMarkdown(w io.Writer, r *report.Report, budget int) error {
	text := fit(sectionsOf(r), budget)
	if budget > 0 && len(text) > budget {
		return fmt.Errorf("the Markdown report needs %d bytes at least, and has %d", len(text), budget)
	}
	_, err := io.WriteString(w, text)
	return err
}

func sectionsOf(r *report.Report) []section {
	const maxHeadlineLength = 300
	sections := []section{{head: "## kalku: " + MarkdownText(clip(Headline(r), maxHeadlineLength)) + "\n"}}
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
	notes(Alerts(r))
	survivors, blocks := r.Open(report.Survived), r.Uncovered()
	list(survivedHeading, each(survivors, placedFinding))
	list(uncoveredHeading, each(blocks, placedUncovered))
	list(weakenedHeading, each(r.Weakenings(), func(k report.Weakening) string { return markdownPlace(k.Location(), "") + MarkdownWeakening(k) + "\n" }))
	if len(survivors)+len(blocks)+len(r.Weakenings()) > 0 {
		say(HowToWaive)
	}
	for _, kind := range unscored {
		if kind.heading != "" {
			list(kind.heading, each(r.Open(kind.outcome), func(w report.Wekufe) string {
				if r.Gate.Blocks(w) {
					return placedFinding(w)
				}
				return markdownBrief(w, w.Why)
			}))
		}
	}
	list(acceptedHeading, each(r.Accepted(), func(w report.Wekufe) string { return markdownBrief(w, w.Accepted) }))
	if tally := Tally(r); tally != "" {
		say("### Score\n\n" + tally)
	}
	notes(Background(r))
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

// MarkdownFinding explains a wekufe with its witness, diff, hint, why, offered test and waiver lines. It does not say where it is.
func MarkdownFinding(w report.Wekufe) string {
	text := MarkdownBlock("diff", Diff(w)) + "\n" + MarkdownHint(w.Hint)
	text += prefixed("\n\nWhy: ", MarkdownText(clip(w.Why, maxRemarkLength))) + prefixed("\n\nRun by: ", MarkdownText(Tests(w)))
	if w.Witness != nil {
		text = MarkdownWitness(w) + "\n\n" + text
	}
	return text + prefixed("\n\n", Repeats(w)) + "\n\n" + markdownOffered(w) + markdownWaivers(w.WaiverLines())
}

// MarkdownUncovered explains a block with its waiver lines. It does not say where it is.
func MarkdownUncovered(b report.Block) string {
	return UncoveredHint(b) + "\n\n" + markdownWaivers(b.WaiverLines())
}

// MarkdownWeakening explains a weakened test with its diffs and waiver lines. It does not say where it is.
func MarkdownWeakening(k report.Weakening) string {
	text := WeakeningHint(k) + "\n"
	for _, w := range shownOf(k) {
		text += "\n" + MarkdownCode(w.Location()) + ": " + MarkdownText(Loss(w)) + "\n\n" + MarkdownBlock("diff", Diff(w))
	}
	return text + prefixed("\n", restOf(k)) + "\n\n" + markdownWaivers(k.WaiverLines())
}

func placedFinding(w report.Wekufe) string {
	return markdownPlace(w.Location(), w.Enclosing) + MarkdownFinding(w) + "\n"
}

func placedUncovered(b report.Block) string {
	return markdownPlace(b.Location(), b.Enclosing) + MarkdownUncovered(b) + "\n"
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

func markdownBrief(w report.Wekufe, remark string) string {
	return "- At " + MarkdownCode(w.Location()) + ", " + Change(w) + prefixed(": ", MarkdownText(clip(remark, maxRemarkLength))) + "\n"
}

// markdownItem keeps the lines of a compiler's or a test's message in a block.
func (n Note) markdownItem(item string) string {
	const maxItemLength = 4000
	lines := splitLines(clip(strings.TrimSpace(item), maxItemLength))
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
