// Package waiver reads and writes the files under .kalku: the two lists of waived findings, and the recorded score.
package waiver

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode"
)

// The files, by path from the repository's root.
const (
	EquivalentFile = ".kalku/equivalent"
	AcceptedFile   = ".kalku/accepted"
	// ProposedFile collects suggestions for EquivalentFile. It is never applied.
	ProposedFile = ".kalku/equivalent.proposed"
	ScoreFile    = ".kalku/score"
)

// Key names one site in a way that survives edits elsewhere in its file.
type Key struct {
	File, Enclosing, Spell, Original string
	// Ordinal counts from 1 among the sites of the same spell and text in the declaration.
	Ordinal int
	// Fingerprint is of the statement around the site. A waiver may leave it out.
	Fingerprint string
}

// Waiver is one line of a waiver file.
type Waiver struct {
	Key
	Reason string
	Line   int
}

// String is the key's line up to where the reason goes.
func (k Key) String() string {
	fields := []string{bare(k.File), bare(k.Enclosing), bare(k.Spell), quoted(k.Original), fmt.Sprintf("#%d", k.Ordinal)}
	if k.Fingerprint != "" {
		fields = append(fields, "@"+k.Fingerprint)
	}
	return strings.Join(fields, "  ")
}

// String is the whole line.
func (w Waiver) String() string { return Line(w.Key.String(), w.Reason) }

// Line joins a written key and a reason, on one line.
func Line(key, reason string) string {
	return strings.TrimSpace(key + "  # " + strings.Join(strings.Fields(reason), " "))
}

func bare(field string) string {
	awkward := func(r rune) bool { return r == ' ' || r == '"' || !unicode.IsPrint(r) }
	if field == "" || field[0] == '#' || strings.ContainsFunc(field, awkward) {
		return quoted(field)
	}
	return field
}

// quoted writes a JSON string that holds only visible characters, so that it can be copied from a screen.
func quoted(field string) string {
	var encoded, visible strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(field) // A string always encodes, and a Builder never fails.
	for _, r := range strings.TrimSuffix(encoded.String(), "\n") {
		if r <= 0xffff && !unicode.IsPrint(r) {
			fmt.Fprintf(&visible, `\u%04x`, r)
		} else {
			visible.WriteRune(r)
		}
	}
	return visible.String()
}
