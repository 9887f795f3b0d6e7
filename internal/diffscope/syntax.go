package diffscope

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kalku/action/internal/language"
)

// syntax is as much of a language as it takes to tell where whitespace means something.
type syntax struct {
	// opaque matches a comment, as its group, or a literal. Both start with one of the bytes in starts.
	opaque *regexp.Regexp
	starts string
	// indented marks a language whose blocks are made by indentation.
	indented bool
}

// syntaxTable is by file extension. In a file with none, all whitespace counts but for the line ending.
type syntaxTable map[string]*syntax

func syntaxesOf(languages []language.Language) syntaxTable {
	table := syntaxTable{}
	for _, l := range languages {
		compiled := compile(l.Source.Lexer)
		for _, name := range l.Extensions {
			if extension := path.Ext(name); extension != "" {
				table[extension] = compiled
			}
		}
	}
	return table
}

func compile(lexer *language.Lexer) *syntax {
	if lexer == nil {
		return nil
	}
	opaque := regexp.MustCompile(`(?s)^(?:(` + lexer.Comment + `)|` + strings.Join(lexer.Literals, "|") + `)`)
	return &syntax{opaque, lexer.Starts, lexer.Indented}
}

// operators are the pairs that mean something else with a space between them.
var operators = strings.Fields(`++ -- ** // && || << >> <= >= == != <- -> => :: .. := += -= *= /= |= &= |> <> &^ =~`)

// These bytes occur in no source text, and separate the tokens in a line's meaning.
const (
	tokenEnd    = "\x00"
	inComment   = "\x01"
	inLiteral   = "\x02"
	indentLevel = "\x03"
)

// maxScans is how many times over a file may be searched for the ends of its literals.
const maxScans = 16

// meanings returns each line with its layout taken out: two lines have the same meaning when they differ only in layout.
// The meaning of a blank line is empty.
func (s *syntax) meanings(lines []string) []string {
	if s == nil {
		return lines
	}
	l := lexer{syntax: s, rest: strings.Join(lines, "\n") + "\n"}
	for size := len(l.rest); l.rest != ""; {
		// Quotes that never close would each be read to the end. Such a file is no source, so all of it counts.
		if l.step(); l.scanned > maxScans*size {
			return lines
		}
	}
	return l.lines[:len(lines)]
}

type lexer struct {
	*syntax
	rest    string
	scanned int
	// lines are the meanings so far, and line the one in the making.
	lines []string
	line  []byte
	// margin is the whitespace since the last token, and indents the widths of the open blocks.
	margin  int
	indents []int
	// brackets counts the open ones; within a statement, indentation is layout.
	brackets    int
	inStatement bool
}

func (l *lexer) step() {
	switch c := l.rest[0]; {
	case c == '\n':
		l.inStatement = l.brackets > 0
		l.rest, l.margin = l.rest[1:], 0
		l.endLine()
	case l.indented && strings.HasPrefix(l.rest, "\\\n"):
		l.rest = l.rest[2:]
		l.endLine()
	case c == ' ' || c == '\t' || c == '\f':
		l.rest = l.rest[1:]
		l.margin++
	default:
		l.token()
	}
}

func (l *lexer) token() {
	var match []int
	if strings.IndexByte(l.starts, l.rest[0]) >= 0 {
		ahead := strings.NewReader(l.rest)
		match = l.opaque.FindReaderSubmatchIndex(ahead)
		l.scanned += len(l.rest) - ahead.Len()
	}
	if match != nil && match[2] >= 0 {
		l.spread(match[1], inComment, func(text string) string { return strings.Join(strings.Fields(text), "") })
		return
	}
	if l.indented && !l.inStatement {
		l.indent()
	}
	l.inStatement = true
	if match != nil {
		l.spread(match[1], inLiteral, func(text string) string { return text })
		return
	}

	size := strings.IndexFunc(l.rest, func(r rune) bool { return !isWordPart(r) })
	if size == 0 {
		size = 1
		if slices.Contains(operators, l.rest[:2]) {
			size = 2
		}
	}
	switch l.rest[0] {
	case '(', '[', '{':
		l.brackets++
	case ')', ']', '}':
		l.brackets = max(l.brackets-1, 0)
	}
	l.line = append(append(l.line, l.rest[:size]...), tokenEnd...)
	l.rest = l.rest[size:]
}

// indent notes how deep a statement is, whatever the width of a level.
func (l *lexer) indent() {
	l.indents = append(slices.DeleteFunc(l.indents, func(width int) bool { return width >= l.margin }), l.margin)
	l.line = append(l.line, indentLevel+strconv.Itoa(len(l.indents))+tokenEnd...)
}

// spread takes a token that may span lines, and gives each line its part.
func (l *lexer) spread(size int, mark string, meaning func(string) string) {
	for i, part := range strings.Split(l.rest[:size], "\n") {
		if i > 0 {
			l.endLine()
		}
		l.line = append(l.line, mark+meaning(part)+tokenEnd...)
	}
	l.rest = l.rest[size:]
}

func (l *lexer) endLine() {
	l.lines, l.line = append(l.lines, string(l.line)), l.line[:0]
}

func isWordPart(r rune) bool {
	return r == '_' || r >= 0x80 || ('0' <= r && r <= '9') || ('a' <= r && r <= 'z') || ('A' <= r && r <= 'Z')
}
