package elixir

import "github.com/kalku/action/internal/language"

var sourceTraits = language.Source{
	Lexer: &language.Lexer{
		Starts: `#"'~?`, Comment: language.HashComment,
		Literals: []string{
			language.TripleQuoted,
			`"(?:#\{[^}]*\}|[^"\\]|\\.)*"`, // a string, whose interpolations may hold quotes
			language.SingleQuoted,
			`~[a-zA-Z]+(?:/(?:[^\\]|\\.)*?/|\|(?:[^\\]|\\.)*?\||\((?:[^\\]|\\.)*?\)|` + // a sigil
				`\[(?:[^\\]|\\.)*?\]|\{(?:[^\\]|\\.)*?\}|<(?:[^\\]|\\.)*?>)`,
			`\?\\?[^\s(),]`, // a character such as ?a, and not the end of a name such as empty?
		},
	},
	Generated:          language.GeneratedMark,
	SkipAnywhere:       []string{"testdata"},
	SkipBesideManifest: []string{"deps"},
}
