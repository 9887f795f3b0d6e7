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

var toolchainTraits = language.Toolchain{
	InstallVariables: []string{"RUSTUP_HOME"},
	CacheVariables:   []string{"CARGO_HOME", "CARGO_TARGET_DIR"},
	BuildVariables:   []string{"CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR", "CARGO_INSTALL_ROOT"},
	Caches:           []string{"$HOME/.cargo"},
	SandboxPaths:     []string{"RUSTUP_HOME"},
	Registries:       []string{"index.crates.io", "static.crates.io"},
	OfflineEnv:       []string{"CARGO_NET_OFFLINE=true"},
}
