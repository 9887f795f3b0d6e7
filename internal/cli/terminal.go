package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"

	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/report/format"
)

// terminalWidth is 0 for what is not a terminal that understands escapes.
func terminalWidth(w io.Writer) int {
	const usualWidth = 80
	file, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) || os.Getenv("TERM") == "dumb" {
		return 0
	}
	if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
		return width
	}
	return usualWidth
}

func wantsColour(w io.Writer) bool { return terminalWidth(w) > 0 && os.Getenv("NO_COLOR") == "" }

// progressBar redraws one line of a terminal. Anywhere else it is silent.
type progressBar struct {
	out   io.Writer
	mutex sync.Mutex
	shown string
}

func newProgressBar(out io.Writer) *progressBar {
	return &progressBar{out: out}
}

// Show draws a step.
func (p *progressBar) Show(step engine.Progress) {
	const cells = 30
	line := format.LogLine(strings.Join(strings.Fields(step.Message), " "))
	if step.Total > 0 {
		full := cells * min(step.Done, step.Total) / step.Total
		line = fmt.Sprintf("%s%s %d of %d changes tried", strings.Repeat("█", full), strings.Repeat("░", cells-full), step.Done, step.Total)
	}
	p.draw(line)
}

// Clear erases the bar.
func (p *progressBar) Clear() { p.draw("") }

func (p *progressBar) draw(line string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if width := terminalWidth(p.out); width > 0 && line != p.shown {
		fmt.Fprintf(p.out, "\r%.*s\x1b[K", width-1, line)
		p.shown = line
	}
}
