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

var toolchainTraits = language.Toolchain{
	InstallVariables: []string{"MIX_REBAR3", "INSTALL_DIR_FOR_*"},
	CacheVariables:   []string{"MIX_HOME", "HEX_HOME"},
	BuildVariables:   []string{"MIX_BUILD_PATH", "MIX_BUILD_ROOT"},
	Caches:           []string{"$HOME/.mix", "$HOME/.hex", "$XDG_CACHE_HOME/rebar3"},
	SandboxPaths:     []string{"MIX_REBAR3"},
	Registries:       []string{"repo.hex.pm", "builds.hex.pm"},
	OfflineEnv:       []string{"HEX_OFFLINE=1"},
}
