package witness

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/kalku/action/internal/protocol"
)

const (
	hiddenValue = "<hidden>"
	otherValue  = "<another value>"
	// maxShown bounds each part of a witness in characters, and maxOffered a test in bytes.
	maxShown   = 200
	maxOffered = 16 << 10
	// A variable's value that is shorter than minValue, such as true, turns up by chance. So does a piece of a secret below minPiece.
	minValue, minSecret, minPiece = 8, 4, 8
)

var (
	secretName  = regexp.MustCompile(`(?i)secret|passw|credential|(token|(api|access|private)_?key)(_|$)|(^|_)(auth|key|pass|pwd)$`)
	switchValue = regexp.MustCompile(`(?i)^(true|false|none|null)$`)
	quoted      = regexp.MustCompile("\"(?:[^\"\\\\]|\\\\.)*\"?|'(?:[^'\\\\]|\\\\.)*'?|`[^`]*`?")
	// namedSecret matches what stands before a value that is given to a name such as password.
	namedSecret = regexp.MustCompile(`(?i:secret|token|password|passwd|api_?key)\w*["']?\s*(=>|[=:])\s*[a-z]?$`)
	secretForm  = regexp.MustCompile(`-----BEGIN|\b(gh[pousr]_|\w+_pat_|sk[-_]|xox[a-z]-|glpat-)[\w-]{10}|\bAKIA[A-Z0-9]{12}|\beyJ[\w-]{10}|://[^/\s:@]*:[^/\s@]+@|(?i:bearer) \S{8}|[0-9a-fA-F]{32}`)
	longWord    = regexp.MustCompile(`[A-Za-z0-9+_-]{20,}`)
	// Random text switches between small letters, capitals and digits far more often than a name does.
	sameKind = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+|[0-9]+`)
)

// hider keeps the values of variables, and text that looks like a secret, out of a witness.
type hider struct{ values, secrets []string }

func newHider(env []string) (h hider) {
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		if secretName.MatchString(name) && len(value) >= minSecret && !filepath.IsAbs(value) && !switchValue.MatchString(value) {
			h.secrets = append(h.secrets, value)
		} else if len(value) >= minValue {
			h.values = append(h.values, value)
		}
	}
	return h
}

// show returns a witness as it may be shown, and whether any of it is hidden.
func (h hider) show(w protocol.Witness) (_ protocol.Witness, hidden bool) {
	for _, part := range []*string{&w.Call, &w.Original, &w.Changed} {
		safe := h.hide(*part)
		*part, hidden = safe, hidden || safe != *part
	}
	w.Call, w.Test = cut(w.Call, 0), cut(w.Test, 0)
	original, changed := []rune(w.Original), []rune(w.Changed)
	same := 0
	for same < min(len(original), len(changed)) && original[same] == changed[same] {
		same++
	}
	if w.Original, w.Changed = cut(w.Original, same), cut(w.Changed, same); w.Original == w.Changed {
		w.Changed = otherValue
	}
	return w, hidden
}

// allows reports whether a test is fit to be posted, and to be written into the repository.
func (h hider) allows(test protocol.OfferedTest) bool {
	inGit := slices.ContainsFunc(strings.Split(test.File, "/"), func(name string) bool { return strings.EqualFold(name, ".git") })
	return filepath.IsLocal(test.File) && !inGit && len(test.Text) <= maxOffered && !h.holdsSecret(test.Text)
}

func (h hider) hide(text string) string {
	var safe strings.Builder
	from := 0
	for _, at := range quoted.FindAllStringIndex(text, -1) {
		const longestName = 60
		before, literal := text[max(from, at[0]-longestName):at[0]], text[at[0]:at[1]]
		if strings.TrimSpace(strings.Trim(before, "=>:")) == "" {
			// The name may be the literal before, as in a map.
			before = text[max(0, at[0]-longestName):at[0]]
		}
		safe.WriteString(text[from:at[0]])
		if from = at[1]; h.isSensitive(literal) || looksRandom(literal) || (len(literal) > len(`""`) && namedSecret.MatchString(before)) {
			literal = hiddenValue
		}
		safe.WriteString(literal)
	}
	if text = safe.String() + text[from:]; h.isSensitive(text) {
		return hiddenValue
	}
	return text
}

func (h hider) isSensitive(text string) bool {
	return secretForm.MatchString(text) || h.holdsSecret(text) || slices.ContainsFunc(h.values, func(value string) bool { return strings.Contains(text, value) })
}

// holdsSecret also finds a piece of one, since a value may have been cut, escaped or varied.
func (h hider) holdsSecret(text string) bool {
	return slices.ContainsFunc(h.secrets, func(secret string) bool {
		size := min(len(secret), minPiece)
		for at := range len(secret) - size + 1 {
			if strings.Contains(text, secret[at:at+size]) {
				return true
			}
		}
		return false
	})
}

func looksRandom(text string) bool {
	const lettersPerRun = 3
	return slices.ContainsFunc(longWord.FindAllString(text, -1), func(word string) bool {
		return len(sameKind.FindAllString(word, -1))*lettersPerRun > len(word) && strings.ContainsFunc(word, unicode.IsLetter)
	})
}

// cut shortens a text, and keeps its start and the place where it differs from another.
func cut(text string, differsAt int) string {
	const margin = maxShown / 4
	runes := []rune(text)
	if differsAt > maxShown-margin {
		runes = slices.Concat(runes[:margin], []rune("…"), runes[differsAt-margin:])
	}
	if len(runes) > maxShown {
		runes = append(runes[:maxShown-1], '…')
	}
	return string(runes)
}
