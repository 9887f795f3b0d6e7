package plan

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/internal/report"
)

// waiverMark must start a comment, a line of one, or a part after another tool's mark. Prose can then mention it.
var waiverMark = regexp.MustCompile(`(?m)(?:^|[/#*;%!-])[ \t]*kalku:(equivalent|accept)\b(.*)`)

// unlexedComment stands in for the lexer of a language that has none.
var unlexedComment = regexp.MustCompile(`(//|/\*|#|--|;|%)[ \t]*kalku:.*`)

// commentWaiver waives the sites from one line to another.
type commentWaiver struct {
	kind, reason string
	// line is its own.
	line, first, last int
}

// commentWaivers finds those of a file.
func commentWaivers(file File, text *source, sites []protocol.Site) (waivers []commentWaiver, err error) {
	if !strings.Contains(file.Text, "kalku:") {
		return nil, nil
	}
	comments := unlexedComment.FindAllStringIndex(file.Text, -1)
	if file.Lexer != nil {
		comments = file.Lexer.Comments(file.Text)
	}
	code := []byte(file.Text)
	for _, at := range comments {
		copy(code[at[0]:], strings.Repeat(" ", at[1]-at[0]))
	}
	hasCode := func(line int) bool {
		end := len(code)
		if line < len(text.lines) {
			end = text.lines[line]
		}
		return strings.TrimSpace(string(code[text.lines[line-1]:end])) != ""
	}
	for _, at := range comments {
		comment := file.Text[at[0]:at[1]]
		for _, match := range waiverMark.FindAllStringSubmatchIndex(comment, -1) {
			w := commentWaiver{kind: comment[match[2]:match[3]], line: text.line(at[0] + match[2])}
			reason := strings.TrimSuffix(strings.TrimSpace(comment[match[4]:match[5]]), "*/")
			if w.reason = strings.Join(strings.Fields(strings.TrimPrefix(reason, ":")), " "); w.reason == "" {
				return nil, fmt.Errorf("%s:%d: kalku:%s needs a reason; write it after that word, on the same line", file.Path, w.line, w.kind)
			}
			w.first, w.last = reach(w.line, text, hasCode, sites)
			waivers = append(waivers, w)
		}
	}
	return waivers, nil
}

// reach returns the comment's line if that has code, and else the declaration or the line of code below it.
func reach(line int, text *source, hasCode func(line int) bool, sites []protocol.Site) (first, last int) {
	if hasCode(line) {
		return line, line
	}
	// A declaration may start with its comments.
	top, below := line, line
	for top > 1 && !hasCode(top-1) {
		top--
	}
	for below < len(text.lines) && !hasCode(below) {
		below++
	}
	last = below
	for _, site := range sites {
		if d := site.Declaration; d[1] > 0 && text.holds(d[0], d[1]) && top <= text.line(d[0]) && text.line(d[0]) <= below {
			last = max(last, text.line(d[1]-1))
		}
	}
	return below, last
}

func (w commentWaiver) apply(line int, wekufe *report.Wekufe) {
	switch {
	case line < w.first || w.last < line:
	case w.kind == "equivalent":
		wekufe.Outcome, wekufe.Why = report.Equivalent, fmt.Sprintf("declared in a comment on line %d: %s", w.line, w.reason)
	default:
		wekufe.Accepted = w.reason
	}
}

// addedComments describes the waivers whose own line is in the scope of a diff, and so is new.
func addedComments(file File, waivers []commentWaiver) (added []string) {
	for _, w := range slices.DeleteFunc(slices.Clone(waivers), func(w commentWaiver) bool { return !file.Lines.Overlap(w.line, w.line) }) {
		added = append(added, fmt.Sprintf("%s:%d  kalku:%s %s", file.Path, w.line, w.kind, w.reason))
	}
	return added
}
