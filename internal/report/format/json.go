package format

import (
	"encoding/json"
	"io"

	"github.com/kalku/action/internal/report"
)

// WriteJSON writes the whole report; report.Read takes it back.
func WriteJSON(w io.Writer, r *report.Report) error { return writeIndented(w, r) }

// NewEncoder writes JSON that is safe to print: it also escapes the invisible characters that JSON allows in a string.
func NewEncoder(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(VisibleWriter(w))
	encoder.SetEscapeHTML(false)
	return encoder
}

func writeIndented(w io.Writer, value any) error {
	encoder := NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
