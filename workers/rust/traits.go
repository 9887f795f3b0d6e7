package rust

import "github.com/kalku/action/internal/language"

var sourceTraits = language.Source{
	Lexer: &language.Lexer{
		Starts: `/"'bcr`, Comment: language.SlashComment,
		Literals: []string{
			`[bc]?r(?:"[^"]*"|#".*?"#|##".*?"##|###".*?"###|#{4,}".*?"#{4,})`, // a raw string
			language.DoubleQuoted,
			`'(?:[^'\\]|\\.[^']*)'`, // a character, and not a lifetime
		},
	},
	Generated:          language.GeneratedMark,
	SkipAnywhere:       []string{"testdata"},
	SkipBesideManifest: []string{"vendor"},
}
