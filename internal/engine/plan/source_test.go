package plan

import (
	"strings"
	"testing"
)

func TestTheLineAroundASiteIsCutBetweenCharacters(t *testing.T) {
	x := strings.Repeat("x", 299)
	for line, want := range map[string][2]string{
		"a" + x + "|" + x + "a\r": {"a" + x, x + "a"},
		"ba" + x + "|" + x + "ab": {"…a" + x, x + "a…"},
		"é" + x + "|" + x + "é":   {"…" + x, x + "…"},
	} {
		text := "first\n" + line + "\nlast"
		at := strings.Index(text, "|")
		if before, after := newSource(text).around(at, at+1); [2]string{before, after} != want {
			t.Errorf("got %q and %q", before, after)
		}
	}
}

func TestASpanMustLieInTheText(t *testing.T) {
	text := newSource("\uFEFFab")
	for span, want := range map[[2]int]bool{{3, 3}: true, {3, 5}: true, {2, 4}: false, {4, 3}: false, {3, 6}: false} {
		if text.holds(span[0], span[1]) != want {
			t.Errorf("bytes %v after a byte order mark: want %v", span, want)
		}
	}
}
