package cli

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/report/format"
)

// maxSilence is how long a log goes without a line, so that nobody takes a long run for a hung one.
const maxSilence = 30 * time.Second

// progressDisplay redraws one line of a terminal. Anywhere else it prints a line at each step, and after each silence.
type progressDisplay struct {
	out     io.Writer
	silence time.Duration

	mutex sync.Mutex
	// latest is the last step, and began when its stage did. The timer runs only while a log is written.
	latest engine.Progress
	began  time.Time
	timer  *time.Timer
	drawn  string
}

func newProgressDisplay(out io.Writer) *progressDisplay {
	return &progressDisplay{out: out, silence: maxSilence}
}

// Show tells of a step.
func (p *progressDisplay) Show(step engine.Progress) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	// A session repeats its last step while it works.
	if step == p.latest {
		return
	}
	if p.latest = step; step.Done == 0 {
		p.began = time.Now()
	}
	switch {
	case step.Alert:
		p.draw("")
		p.print(step.Message)
	case terminalWidth(p.out) > 0:
		p.draw(barFor(step))
	case step.Total == 0:
		p.log(step.Message)
	case step.Done == 0:
		p.log("trying " + report.Count(step.Total, "change", "changes") + ", which may take " + roughly(time.Duration(step.EstimateMS)*time.Millisecond))
	}
}

// Clear ends the display of a run.
func (p *progressDisplay) Clear() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.timer != nil {
		p.timer.Stop()
	}
	p.latest, p.timer = engine.Progress{}, nil
	p.draw("")
}

func (p *progressDisplay) log(line string) {
	p.print(line)
	if p.timer == nil {
		p.timer = time.AfterFunc(p.silence, p.breakSilence)
	}
	p.timer.Reset(p.silence)
}

func (p *progressDisplay) breakSilence() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	step, spent := p.latest, time.Since(p.began)
	switch {
	case p.timer == nil:
	case step.Done > 0:
		left := spent / time.Duration(step.Done) * time.Duration(step.Total-step.Done)
		p.log(fmt.Sprintf("tried %d of %d changes; the rest may take %s", step.Done, step.Total, roughly(left)))
	case step.Total > 0:
		p.log(fmt.Sprintf("still trying the first change, after %v", spent.Round(time.Second)))
	default:
		stage, _, _ := strings.Cut(step.Message, "\n")
		p.log(fmt.Sprintf("%s (%v so far)", stage, spent.Round(time.Second)))
	}
}

// print keeps a project's own text from acting as an escape sequence or a workflow command.
func (p *progressDisplay) print(text string) {
	for line := range strings.Lines(text) {
		fmt.Fprintln(p.out, format.LogLine("kalku: "+strings.TrimRight(line, "\r\n")))
	}
}

func (p *progressDisplay) draw(line string) {
	if width := terminalWidth(p.out); width > 0 && line != p.drawn {
		fmt.Fprintf(p.out, "\r%.*s\x1b[K", width-1, line)
		p.drawn = line
	}
}

func barFor(step engine.Progress) string {
	const cells = 30
	if step.Total == 0 {
		return format.LogLine(strings.Join(strings.Fields(step.Message), " "))
	}
	full := cells * min(step.Done, step.Total) / step.Total
	return fmt.Sprintf("%s%s %d of %d changes tried", strings.Repeat("█", full), strings.Repeat("░", cells-full), step.Done, step.Total)
}

func roughly(d time.Duration) string {
	switch {
	case d < 10*time.Second:
		return "a few seconds"
	case d < 90*time.Second:
		return fmt.Sprintf("about %d seconds", d.Round(10*time.Second)/time.Second)
	}
	return fmt.Sprintf("about %d minutes", d.Round(time.Minute)/time.Minute)
}
