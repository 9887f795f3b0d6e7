package java

import "github.com/kalku/action/internal/language"

var sourceTraits = language.Source{
	Lexer: &language.Lexer{
		Starts: `/"'`, Comment: language.SlashComment,
		Literals: []string{language.TripleQuoted, language.DoubleQuoted, language.SingleQuoted},
	},
	Generated:          language.GeneratedMark,
	SkipBesideManifest: []string{"testdata"},
}
