package waiver_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/kalku/action/internal/waiver"
)

const limit = `shop/gate.go  Gate.Allow  compare  ">="  #1  @7be204`

var limitKey = waiver.Key{File: "shop/gate.go", Enclosing: "Gate.Allow", Spell: "compare", Original: ">=", Ordinal: 1, Fingerprint: "7be204"}

func TestAKeyIsWrittenAsDocumented(t *testing.T) {
	if got := limitKey.String(); got != limit {
		t.Errorf("got %s", got)
	}
}

func TestAFileIsReadHoweverItWasSaved(t *testing.T) {
	clean := "# notes\n\n" + limit + "  # see #12, café\n"
	want := []waiver.Waiver{{Key: limitKey, Reason: "see #12, café", Line: 3}}
	for name, content := range map[string]string{
		"clean":            clean,
		"BOM and CRLF":     "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"tabs":             strings.ReplaceAll(clean, "  ", "\t"),
		"no-break spaces":  strings.ReplaceAll(clean, "  ", "\u00a0 "),
		"no final newline": strings.TrimSpace(clean),
	} {
		if got, err := waiver.Parse("f", []byte(content)); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

func TestAnyTextSurvivesBeingWrittenAndRead(t *testing.T) {
	for _, text := range []string{"", "a b", `"q"`, "#1", "x\r\n\ty", "ñ\u00a0😀", "\x1b[31m\u202e", `a\b`, "<&>"} {
		want := waiver.Waiver{Key: waiver.Key{File: text, Enclosing: text, Spell: "arm", Original: text, Ordinal: 12}, Reason: "so", Line: 1}
		if got, err := waiver.Parse("f", []byte(want.String())); err != nil || len(got) != 1 || got[0] != want {
			t.Errorf("%s: got %v, %v", want, got, err)
		}
	}
}

func TestABadLineIsNamedWithItsFault(t *testing.T) {
	for line, want := range map[string]string{
		limit:                       "no reason",
		limit + "  # ":              "no reason",
		limit + " because":          "must be followed by",
		`a.go F compare ">" #0 # r`: "must be followed by",
		`a.go F compare > #1 # r`:   "double quotes",
		`a.go F compare "> #1 # r`:  "not a JSON string",
		`a b.go F arm "x" #1 # r`:   "is not a spell",
		`a.go F`:                    "fields are missing",
	} {
		_, err := waiver.Parse("f", []byte("\n"+line))
		if err == nil || !strings.HasPrefix(err.Error(), "f:2: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}

func TestTheScoreIsOneNumberFromZeroToOne(t *testing.T) {
	if got, err := waiver.ParseScore([]byte("\ufeff# kept by CI\r\n0.75\r\n")); got != 0.75 || err != nil {
		t.Errorf("got %v, %v", got, err)
	}
	for _, limit := range []string{"0", "1"} {
		if _, err := waiver.ParseScore([]byte(limit)); err != nil {
			t.Errorf("%s: %v", limit, err)
		}
	}
	for _, bad := range []string{"", "75", "0,75", "NaN", "-0.1", "0.5\n0.6"} {
		if _, err := waiver.ParseScore([]byte(bad)); err == nil {
			t.Errorf("%q was taken", bad)
		}
	}
}

func FuzzWhatIsReadIsWrittenBackTheSame(f *testing.F) {
	f.Add([]byte("\ufeff# notes\r\n" + limit + "  # why\r\n\"a b.go\" \"\" literal \"\\u00e9\" #2 # because\n"))
	f.Add([]byte("caf\xe9.go f arm \"\" #1 # saved in Latin-1"))
	f.Fuzz(func(t *testing.T, content []byte) {
		read, _ := waiver.Parse("waivers", content)
		for _, w := range read {
			again, err := waiver.Parse("waivers", []byte(w.String()))
			if err != nil || len(again) != 1 || again[0].Key != w.Key {
				t.Errorf("%+v is written as %q, which reads as %+v (%v)", w, w.String(), again, err)
			}
		}
	})
}
