package annotate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kalku/action/internal/github"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/report/format"
)

// postSummary edits the one summary comment. It makes one only when there is something to say.
func postSummary(ctx context.Context, review Review, r *report.Report, threads []*thread, rest []topic) error {
	own, err := review.Pull.OwnComments(ctx)
	if err != nil {
		return err
	}
	body := mark("summary", review.part(r)) + summaryText(review, r, threads, rest)
	switch earlier := github.FindByFirstLine(own, body); {
	case earlier == nil && (len(threads)+len(rest)+len(format.Alerts(r)) > 0 || r.Exit != report.ExitPass):
		return review.Pull.CreateComment(ctx, body)
	case earlier != nil && earlier.Body != body:
		if err := review.Pull.EditComment(ctx, earlier.ID, body); !github.NotFound(err) {
			return err
		}
		// A person has deleted it since it was read.
		return review.Pull.CreateComment(ctx, body)
	}
	return nil
}

func summaryText(review Review, r *report.Report, threads []*thread, rest []topic) string {
	const maxHeadlineChars, maxAlertChars = 300, 1000
	where := "At " + format.MarkdownCode(fmt.Sprintf("%.7s", review.Head))
	if part := review.part(r); part != "." {
		where += " in " + format.MarkdownCode(part)
	}
	text := fmt.Sprintf("## kalku: %s\n\n%s. %s\n", format.MarkdownText(fmt.Sprintf("%.*s", maxHeadlineChars, format.Headline(r))), where, format.Tally(r))
	if review.RunURL != "" {
		text += "\n" + link("The whole report", review.RunURL) + " is on the run's page.\n"
	}
	if len(threads) > 0 {
		text += threadsText(threads)
	}
	for _, alert := range format.Alerts(r) {
		lines := fmt.Sprintf("%.*s", maxAlertChars, strings.Join(alert.Items, "\n"))
		if len(lines) < len(strings.Join(alert.Items, "\n")) {
			lines += "…\n" + report.Count(len(alert.Items), "entry", "entries") + " in all"
		}
		text += "\n### " + alert.Heading + "\n\n" + format.MarkdownBlock("text", strings.Split(lines, "\n"))
	}
	if len(rest) > 0 {
		text += restText(rest, maxBodyBytes-len(text))
	}
	return strings.TrimSpace(text)
}

// threadsText links to the open threads.
func threadsText(threads []*thread) string {
	const maxLinks, maxPathChars = 30, 200
	var links []string
	for _, t := range threads[:min(len(threads), maxLinks)] {
		place := fmt.Sprintf("%.*s", maxPathChars, t.comment.Path)
		if t.comment.Line > 0 {
			place += fmt.Sprintf(":%d", t.comment.Line)
		}
		links = append(links, link(format.MarkdownCode(place), t.comment.URL))
	}
	if len(threads) > maxLinks {
		links = append(links, "and more")
	}
	return "\n" + report.Count(len(threads), "finding has a review thread: ", "findings have a review thread: ") + strings.Join(links, ", ") + ".\n"
}

func link(markdown, url string) string { return "[" + markdown + "](" + url + ")" }

// restText lists the topics that have no thread, as many as fit.
func restText(rest []topic, room int) string {
	const reserve = 2000
	// The order must not depend on which run posted the threads.
	slices.SortStableFunc(rest, func(a, b topic) int { return report.ByPriority(a.wekufe[0], b.wekufe[0]) })
	var text strings.Builder
	fmt.Fprintf(&text, "\n<details><summary>%s without a thread</summary>\n", report.Count(len(rest), "finding", "findings"))
	leftOut := 0
	for _, t := range rest {
		if item := t.summaryItem(); text.Len()+len(item) < room-reserve {
			text.WriteString(item)
		} else {
			leftOut++
		}
	}
	if leftOut > 0 {
		fmt.Fprintf(&text, "\n*%d more did not fit here; `kalku run` lists them all.*\n", leftOut)
	}
	return text.String() + "\n" + format.HowToWaive + "\n\n</details>\n"
}

func (t topic) summaryItem() string {
	block := report.Block{File: t.file, First: t.first, Last: t.last}
	text := "\n#### " + format.MarkdownCode(block.Location()) + "\n"
	if t.wekufe[0].Weakened {
		return text + "\n" + format.MarkdownWeakening(report.Weakening{Wekufe: t.wekufe})
	}
	for _, w := range withoutRepeats(t.wekufe) {
		if w.Outcome == report.Survived {
			text += "\n" + format.MarkdownFinding(w)
		} else {
			block.Wekufe = append(block.Wekufe, w)
		}
	}
	if len(block.Wekufe) > 0 {
		text += "\n" + format.MarkdownUncovered(block)
	}
	return text
}
