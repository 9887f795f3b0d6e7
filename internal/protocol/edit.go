package protocol

import (
	"cmp"
	"slices"
)

// Edit replaces the bytes from Start to End with Text.
type Edit struct {
	Start int    `json:"start"`
	End   int    `json:"end"`
	Text  string `json:"text"`
}

// Patch returns the edits that write the site's wekufe into its file.
func (s Site) Patch() []Edit {
	if len(s.Edits) > 0 {
		return s.Edits
	}
	return []Edit{{s.Start, s.End, s.Replacement}}
}

// Apply returns the source with edits that do not overlap.
func Apply(source []byte, edits []Edit) []byte {
	lastFirst := func(a, b Edit) int { return cmp.Or(b.Start-a.Start, b.End-a.End) }
	for _, edit := range slices.SortedStableFunc(slices.Values(edits), lastFirst) {
		source = slices.Concat(source[:edit.Start], []byte(edit.Text), source[edit.End:])
	}
	return source
}
