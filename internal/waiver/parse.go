package waiver

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/kalku/action/internal/spell"
)

const example = `shop/gate.go  Gate.Allow  compare  ">="  #1  @7be204  # the reason`

// ending matches what follows the original text: ordinal, fingerprint and reason.
var ending = regexp.MustCompile(`^#([1-9]\d{0,8})(?:[\s\pZ]+@(\w+))?(?:[\s\pZ]+#(.*))?$`)

// Parse reads a waiver file; name goes into its errors. Blank lines and those that start with # are skipped.
func Parse(name string, content []byte) ([]Waiver, error) {
	lines, err := entries(content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	var waivers []Waiver
	for _, line := range lines {
		w, err := parseLine(line.text)
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w; a line looks like: %s", name, line.number, err, example)
		}
		w.Line = line.number
		waivers = append(waivers, w)
	}
	return waivers, nil
}

// ParseScore reads ScoreFile, which holds one number.
func ParseScore(content []byte) (float64, error) {
	if lines, err := entries(content); err == nil && len(lines) == 1 {
		if score, err := strconv.ParseFloat(lines[0].text, 64); err == nil && score >= 0 && score <= 1 {
			return score, nil
		}
	}
	return 0, fmt.Errorf("%s must hold one number from 0 to 1, such as 0.82; kalku ratchet writes it", ScoreFile)
}

type entry struct {
	number int
	text   string
}

func entries(content []byte) ([]entry, error) {
	content, _, err := transform.Bytes(textunicode.BOMOverride(textunicode.UTF8.NewDecoder()), content)
	if err != nil {
		return nil, err
	}
	var found []entry
	for i, line := range strings.Split(string(content), "\n") {
		line = strings.TrimSpace(line)
		if strings.Contains(line, "\r") {
			return nil, errors.New("a line ends in a lone carriage return; save the file with LF or CRLF line ends")
		}
		if line != "" && line[0] != '#' {
			found = append(found, entry{i + 1, line})
		}
	}
	return found, nil
}

func parseLine(rest string) (Waiver, error) {
	var w Waiver
	var err error
	for _, field := range []*string{&w.File, &w.Enclosing, &w.Spell} {
		if *field, rest, err = cutField(rest); err != nil {
			return w, err
		}
	}
	if spell.Rank(w.Spell) < 0 {
		return w, fmt.Errorf("the third field, %q, is not a spell", w.Spell)
	}
	if !strings.HasPrefix(rest, `"`) {
		return w, errors.New("the original text must be in double quotes")
	}
	if w.Original, rest, err = cutField(rest); err != nil {
		return w, err
	}
	parts := ending.FindStringSubmatch(rest)
	if parts == nil {
		return w, errors.New("the original text must be followed by an ordinal, an optional fingerprint and a reason")
	}
	w.Fingerprint, w.Reason = parts[2], strings.TrimSpace(parts[3])
	if w.Reason == "" {
		return w, errors.New("no reason is given")
	}
	w.Ordinal, err = strconv.Atoi(parts[1])
	return w, err
}

// cutField takes a word or a JSON string off the front of a line.
func cutField(line string) (field, rest string, err error) {
	if strings.HasPrefix(line, `"`) {
		decoder := json.NewDecoder(strings.NewReader(line))
		if err := decoder.Decode(&field); err != nil {
			return "", "", fmt.Errorf("a quoted field is not a JSON string (%w)", err)
		}
		return field, strings.TrimSpace(line[decoder.InputOffset():]), nil
	}
	end := strings.IndexFunc(line, unicode.IsSpace)
	if end < 0 {
		return "", "", errors.New("fields are missing")
	}
	return line[:end], strings.TrimSpace(line[end:]), nil
}
