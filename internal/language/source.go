package language

import (
	"regexp"
	"strings"
)

// Source is how a language's files are written and laid out, as far as kalku must know it without a parser.
type Source struct {
	// Lexer is nil where all whitespace counts as a change.
	Lexer *Lexer
	// Generated matches a line by which the worker may judge a file to be generated.
	Generated *regexp.Regexp
	// SkipAnywhere names folders of vendored code or fixtures, at any depth.
	SkipAnywhere []string
	// SkipBesideManifest names folders that hold such code only at the top of a project.
	SkipBesideManifest []string
}

// PlugInSource is what kalku assumes of a language whose worker the user plugs in.
var PlugInSource = Source{SkipAnywhere: []string{"testdata", "vendor"}}

// Lexer finds comments and literals, so that a change of layout alone puts no line in scope, and a waiver can stand in a comment.
type Lexer struct {
	// Comment and Literals are regular expressions in which a dot also matches a newline.
	Comment  string
	Literals []string
	// Starts holds every byte that one of them can start with.
	Starts string
	// Indented marks a language whose blocks are made by indentation.
	Indented bool
}

// Comments returns the start and end of each comment in a text.
func (l *Lexer) Comments(text string) (comments [][]int) {
	for _, at := range regexp.MustCompile(`(?s)(`+l.Comment+`)|`+strings.Join(l.Literals, "|")).FindAllStringSubmatchIndex(text, -1) {
		if at[2] >= 0 {
			comments = append(comments, at[2:4])
		}
	}
	return comments
}

// Patterns that several lexers share.
const (
	SlashComment = `//[^\n]*|/\*.*?\*/`
	HashComment  = `#[^\n]*`
	DoubleQuoted = `"(?:[^"\\]|\\.)*"`
	SingleQuoted = `'(?:[^'\\\n]|\\.)*'`
	TripleQuoted = `"""(?:[^\\]|\\.)*?"""|'''(?:[^\\]|\\.)*?'''`
)

// GeneratedMark matches the words that code generators usually leave in a file.
var GeneratedMark = regexp.MustCompile(`(?im)^.*(\b(auto-?)?generated\b|do not edit).*$`)
