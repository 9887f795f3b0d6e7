package plan

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/kalku/action/internal/report"
)

const byteOrderMark = "\uFEFF"

// source is a file as stored, with the offset at which each line's text starts.
type source struct {
	text  string
	lines []int
}

func newSource(text string) *source {
	s := &source{text: text, lines: []int{len(text) - len(strings.TrimPrefix(text, byteOrderMark))}}
	for i := range len(text) {
		if text[i] == '\n' {
			s.lines = append(s.lines, i+1)
		}
	}
	return s
}

func (s *source) holds(start, end int) bool {
	return s.lines[0] <= start && start <= end && end <= len(s.text)
}

func (s *source) line(offset int) int {
	line, _ := slices.BinarySearch(s.lines, offset+1)
	return line
}

func (s *source) position(offset int) report.Position {
	line := s.line(offset)
	return report.Position{Line: line, Col: utf8.RuneCountInString(s.text[s.lines[line-1]:offset]) + 1, Byte: offset}
}

// around returns the rest of the lines that a span starts and ends on. A table written on
// one line would otherwise be repeated whole for each of its numbers.
func (s *source) around(start, end int) (before, after string) {
	const maxBytes = 300
	before = s.text[s.lines[s.line(start)-1]:start]
	if len(before) > maxBytes {
		before = "…" + strings.ToValidUTF8(before[len(before)-maxBytes:], "")
	}
	after, _, _ = strings.Cut(s.text[end:], "\n")
	after = strings.TrimSuffix(after, "\r")
	if len(after) > maxBytes {
		after = strings.ToValidUTF8(after[:maxBytes], "") + "…"
	}
	return before, after
}

// lastLine is the number of the file's last line with any text, or 0.
func (s *source) lastLine() int {
	return s.line(len(strings.TrimRight(s.text, "\r\n")) - 1)
}

// LineAround returns the bytes of the line that holds an offset, without its newline.
func LineAround(text string, offset int) [2]int {
	start := strings.LastIndexByte(text[:offset], '\n') + 1
	if start == 0 {
		start = len(text) - len(strings.TrimPrefix(text, byteOrderMark))
	}
	line, _, _ := strings.Cut(text[start:], "\n")
	return [2]int{start, start + len(line)}
}
