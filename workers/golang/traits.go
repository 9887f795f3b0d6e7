package golang

import "github.com/kalku/action/internal/language"

var sourceTraits = language.Source{
	Lexer: &language.Lexer{
		Starts: "/\"'`", Comment: language.SlashComment,
		Literals: []string{language.DoubleQuoted, language.SingleQuoted, "`[^`]*`"},
	},
	Generated:          language.GeneratedMark,
	SkipAnywhere:       []string{"testdata"},
	SkipBesideManifest: []string{"vendor"},
}
