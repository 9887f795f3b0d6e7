package diffscope

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/kalku/action/workers"
)

func meaningOf(extension, source string) string {
	return strings.Join(syntaxesOf(workers.All)[extension].meanings(strings.Split(source, "\n")), "")
}

// In each text, a space at · is layout, and one at ∘ changes the meaning.
func TestWhereASpaceMeansSomething(t *testing.T) {
	for extension, texts := range map[string][]string{
		".go": {
			"a∘b·(·c·)·-·d", "_∘_·,·é∘é·,·0∘9·,·a∘z·,·A∘Z·,·\u0080∘\u0080", "a·{·a·[·a·@·a·:·a·/·a·`∘`·a", "a·\t\f·(b", "a·\\\n·b",
			"a·//·b·\"·c\n·d", "/*·a\n·'·*/·b·'∘'", "\"∘\\\"∘\"·a·'\\''·b", "`∘\n∘\n∘`·a",
			"+∘+·-∘-·*∘*·&∘&·|∘|·<∘<·,·>∘>·,·<∘=·,·!∘=·,·:∘=·,·.∘.",
		},
		".java": {"\"\"\"∘\"∘\n∘\"\"\"·a·'∘'·\"∘\"·//·'·b·'", "a\n·b"},
		".rs": {
			"a\n·b", "<'a·,·'b>·'\\''·'\\u{∘}'·\"∘\\\"∘\"·//·\"·a·\"", "r\"∘\\\"·a·\"∘\"", "br#\"∘\"∘\"#·a", "cr##\"∘\"#∘\"##·a", "r###\"\"##∘\"###·a", "r####\"\"###∘\"####·a",
		},
		".py": {
			"a·=·'∘'·,·\"∘\"·,·'''∘'∘\n∘'''·#·'·b·'", "a\n∘b\nc", "if a:\n ·b\n·#c\n", "a(\n·b)\n∘c", "a[\n·b]\n∘c", "a={\n·b}\n∘c", "a(b(),\n·c)\n∘d",
			"a \\\n·b\n∘c", ")\n(\n·a)", "a\n  b\n  ∘c", "a\n'b'\n∘'c'",
		},
		".ex":  {"a·#·\"·b·\"\n\"\"\"∘\"∘c\"\"\"·'∘'·\"#{a(\"∘\")}∘\"·?\"·a·?\\\"·b·\"∘\""},
		".exs": {"~s/∘/·~s|∘|·~s(∘)·~s[∘]·~s{∘}·~s<∘>·a", "a\n·b"},
	} {
		for _, text := range texts {
			tight := strings.NewReplacer("·", "", "∘", "")
			for at, mark := range text {
				if mark != '·' && mark != '∘' {
					continue
				}
				spaced := tight.Replace(text[:at] + " " + text[at:])
				if same := meaningOf(extension, spaced) == meaningOf(extension, tight.Replace(text)); same != (mark == '·') {
					t.Errorf("%s: in %q the space at %d is layout: %t", extension, text, at, same)
				}
			}
		}
	}
}

func TestTheSameTextMeansOneThingInEachKindOfPlace(t *testing.T) {
	places := [][]string{{"", "a", ""}, {`"""`, "a", `"""`}, {"/*", "a", "*/"}}
	var meanings []string
	for _, lines := range places {
		meanings = append(meanings, syntaxesOf(workers.All)[".java"].meanings(lines)[1])
	}
	if len(slices.Compact(slices.Sorted(slices.Values(meanings)))) != len(places) {
		t.Errorf("got %q", meanings)
	}
}

func TestADiffMayBeAsLargeAsItsLimits(t *testing.T) {
	for _, full := range []cappedBuffer{{content: make([]byte, 64<<20-1, 64<<20)}, {lines: 999_999}} {
		if n, err := full.Write([]byte("\n")); n != 1 || err != nil {
			t.Errorf("at the limit: %d, %v", n, err)
		}
		if _, err := full.Write([]byte("\n")); !errors.Is(err, ErrTooLarge) {
			t.Errorf("past the limit: %v", err)
		}
	}
}
