package format

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/kalku/action/internal/report"
)

// effect matches an outcome of a call that is no value.
var effect = regexp.MustCompile(`^(raises|panics|throws|changes|calls)\b ?`)

// Witness tells of the call that goes wrong, in plain text. It is empty for a wekufe that has none.
func Witness(w report.Wekufe) string {
	return witnessText(w.Witness, func(source string) string { return source })
}

// MarkdownWitness is the same with source text in code spans.
func MarkdownWitness(w report.Wekufe) string { return witnessText(w.Witness, MarkdownCode) }

// witnessText says "gives", and never "should give": the original may be the wrong one.
func witnessText(w *report.Witness, code func(string) string) string {
	if w == nil {
		return ""
	}
	outcome := func(text, verb string) string {
		if found := effect.FindString(text); found == text && found != "" {
			return strings.TrimSpace(found)
		} else if found != "" {
			return strings.TrimSpace(found) + " " + code(text[len(found):])
		}
		return verb + code(text)
	}
	verb := ""
	if effect.MatchString(w.Original) {
		verb = "gives "
	}
	text := fmt.Sprintf("%s %s, and with this change %s.", code(w.Call), outcome(w.Original, "gives "), outcome(w.Changed, verb))
	if w.From == "tests" && w.Test != "" {
		return text + " This call is made in " + code(w.Test) + ", and no assertion notices."
	}
	return text + " No test checks this call."
}

// Repeats names, in Markdown with source text in code spans, the other changes that show the same gap. It is empty if there are none.
func Repeats(w report.Wekufe) string {
	const maxNamed = 3
	var named []string
	for _, other := range w.Repeats()[:min(len(w.Repeats()), maxNamed)] {
		named = append(named, Change(other)+" at "+MarkdownCode(other.Location()))
	}
	if more := len(w.Repeats()) - len(named); more > 0 {
		named = append(named, fmt.Sprintf("%d more", more))
	}
	return prefixed("One test would also catch ", strings.Join(named, "; ")+strings.Repeat(".", min(len(named), 1)))
}

// Suggestion says how to get a test for a wekufe that has a witness.
func Suggestion(w report.Wekufe) string {
	if w.Witness == nil {
		return ""
	}
	if w.OfferedTest == nil {
		return "kalku suggest " + w.ID + " tries to write the test."
	}
	return "kalku suggest " + w.ID + " --write adds a test for it."
}

// OfferedNote goes with an offered test. It holds no source text.
const OfferedNote = "kalku ran this test: it passes now, and fails with the change. It pins what the code does today, so check that this is what you want."

func markdownOffered(w report.Wekufe) string {
	if w.OfferedTest == nil {
		return ""
	}
	return "<details><summary>A test that catches it</summary>\n\n" + OfferedNote + " Save it as " + MarkdownCode(w.OfferedTest.File) + ".\n\n" +
		MarkdownBlock(fenceLanguage.FindString(w.Language), sourceLines(w.OfferedTest.Text)) + "\n</details>\n"
}

var fenceLanguage = regexp.MustCompile(`^\w+`)
