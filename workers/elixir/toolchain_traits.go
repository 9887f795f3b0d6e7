package elixir

import "github.com/kalku/action/internal/language"

var toolchainTraits = language.Toolchain{
	InstallVariables: []string{"MIX_REBAR3", "INSTALL_DIR_FOR_*"},
	CacheVariables:   []string{"MIX_HOME", "HEX_HOME"},
	BuildVariables:   []string{"MIX_BUILD_PATH", "MIX_BUILD_ROOT"},
	Caches:           []string{"$HOME/.mix", "$HOME/.hex", "$XDG_CACHE_HOME/rebar3"},
	SandboxPaths:     []string{"MIX_REBAR3"},
	Registries:       []string{"repo.hex.pm", "builds.hex.pm"},
	OfflineEnv:       []string{"HEX_OFFLINE=1"},
}
