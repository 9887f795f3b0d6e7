package python

import "github.com/kalku/action/internal/language"

var sourceTraits = language.Source{
	Lexer: &language.Lexer{
		Starts: `#"'`, Comment: language.HashComment, Indented: true,
		Literals: []string{language.TripleQuoted, language.DoubleQuoted, language.SingleQuoted},
	},
	Generated:    language.GeneratedMark,
	SkipAnywhere: []string{"testdata"},
}
