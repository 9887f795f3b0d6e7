package cli

import (
	"io"
	"os"

	"golang.org/x/term"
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
