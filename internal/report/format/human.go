package format

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/kalku/action/internal/report"
)

// style is the parameter of a terminal's escape for colour or weight.
type style string

const (
	plain  style = ""
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
)

// screen collects lines of text. All text goes through its line method, which escapes what a terminal or a CI runner would act on.
type screen struct {
	text   strings.Builder
	colour bool
}

// WriteHuman writes the report for a terminal or a log. The verdict is last, so that it stays on the screen.
func WriteHuman(w io.Writer, r *report.Report, colour bool) error {
	s := &screen{colour: colour}
	s.findings(r)
	for _, note := range append(Background(r), Alerts(r)...) {
		s.note(note)
	}
	s.gap()
	s.line(faint, "", strings.TrimSpace(Tally(r)+took(r)))
	s.line(bold+";"+map[int]style{report.ExitPass: green, report.ExitGated: red, report.ExitUnmeasured: yellow}[r.Exit], "", Headline(r))
	_, err := io.WriteString(w, s.text.String())
	return err
}

// WriteOne writes one wekufe of a report, whatever its outcome, with the source around it.
func WriteOne(to io.Writer, r *report.Report, w report.Wekufe, colour bool) error {
	s := &screen{colour: colour}
	brief := BriefOf(r, w)
	s.finding(w)
	s.gap()
	for _, line := range brief.Context {
		s.line(plain, "", line)
	}
	s.gap()
	s.line(plain, "", Loss(w))
	s.line(plain, "", prefixed("Accepted: ", w.Accepted))
	s.line(plain, "", prefixed("Caught by: ", brief.KilledBy))
	s.line(bold, "", fmt.Sprintf("Outcome: %s (%s)", w.Outcome, w.Outcome.When()))
	_, err := io.WriteString(to, s.text.String())
	return err
}

func took(r *report.Report) string {
	if len(r.Wekufe) == 0 || r.Timing.Total == 0 {
		return ""
	}
	return fmt.Sprintf(" Took %.1f s.", (time.Duration(r.Timing.Total) * time.Millisecond).Seconds())
}

func (s *screen) findings(r *report.Report) {
	survivors, blocks := r.Open(report.Survived), r.Uncovered()
	if len(survivors) > 0 {
		s.line(faint, "", Introduction)
	}
	s.heading(survivedHeading, len(survivors))
	for i := range survivors {
		s.finding(survivors[i])
	}
	s.heading(uncoveredHeading, len(blocks))
	for _, block := range blocks {
		s.gap()
		s.line(bold, "", block.Location()+prefixed(" in ", block.Enclosing)+" (id "+block.Wekufe[0].ID+")")
		s.line(plain, "  ", UncoveredHint(block))
		s.waivers(block.WaiverLines())
	}
	weakenings := r.Weakenings()
	s.heading(weakenedHeading, len(weakenings))
	for _, k := range weakenings {
		s.gap()
		s.line(bold, "", k.Location())
		for _, line := range append([]string{WeakeningHint(k)}, WeakeningLines(k)...) {
			s.line(plain, "  ", line)
		}
		s.waivers(k.WaiverLines())
	}
	if len(survivors)+len(blocks)+len(weakenings) > 0 {
		s.gap()
		s.line(faint, "", HowToWaive)
	}

	for _, kind := range unscored {
		if kind.heading == "" {
			continue
		}
		open := r.Open(kind.outcome)
		s.heading(kind.heading, len(open))
		for i := range open {
			s.brief(open[i], open[i].Why)
			if r.Gate.Blocks(open[i]) {
				s.line(faint, "    ", open[i].WaiverLine())
			}
		}
	}
	accepted := r.Accepted()
	s.heading(acceptedHeading, len(accepted))
	for i := range accepted {
		s.brief(accepted[i], accepted[i].Accepted)
	}
}

func (s *screen) finding(w report.Wekufe) {
	s.gap()
	s.line(bold, "", w.Location()+prefixed(" in ", w.Enclosing)+" (id "+w.ID+")")
	s.line(yellow, "  ", Witness(w))
	for _, line := range Diff(w) {
		s.line(map[byte]style{'-': red, '+': green}[line[0]], "  ", line)
	}
	s.line(plain, "  ", w.Hint)
	s.paragraph("  ", prefixed("Why: ", w.Why))
	s.line(plain, "  ", prefixed("Run by: ", Tests(w)))
	s.line(plain, "  ", Repeats(w))
	s.line(plain, "  ", Suggestion(w))
	s.waivers(w.WaiverLines())
}

func (s *screen) waivers(lines []string) {
	s.line(faint, "  ", "Waiver:")
	for _, line := range lines {
		s.line(faint, "    ", line)
	}
}

func (s *screen) brief(w report.Wekufe, remark string) {
	s.paragraph("  ", w.Location()+"  "+Change(w)+prefixed(": ", remark))
}

func (s *screen) note(note Note) {
	s.gap()
	s.line(bold, "", note.Heading)
	for _, item := range note.Items {
		s.paragraph("  ", item)
	}
}

func (s *screen) heading(text string, count int) {
	if count > 0 {
		s.gap()
		s.line(bold, "", fmt.Sprintf("%s: %d", text, count))
	}
}

// paragraph writes text of several lines, the later ones further in.
func (s *screen) paragraph(indent, text string) {
	lines := splitLines(text)
	s.line(plain, indent, lines[0])
	for _, line := range lines[1:] {
		s.line(plain, indent+"  ", line)
	}
}

// line writes one line, or nothing if text is empty.
func (s *screen) line(look style, indent, text string) {
	switch {
	case text == "":
	case s.colour && look != plain:
		fmt.Fprintf(&s.text, "%s\x1b[%sm%s\x1b[0m\n", indent, look, LogLine(text))
	default:
		s.text.WriteString(indent + LogLine(text) + "\n")
	}
}

func (s *screen) gap() {
	if s.text.Len() > 0 {
		s.text.WriteByte('\n')
	}
}
