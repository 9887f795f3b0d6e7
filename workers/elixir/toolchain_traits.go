package elixir

import (
	"regexp"

	"github.com/kalku/action/internal/language"
)

var toolchainTraits = language.Toolchain{
	Runtimes:         []language.Runtime{elixirRuntime, erlangRuntime},
	InstallVariables: []string{"MIX_REBAR3", "INSTALL_DIR_FOR_*"},
	CacheVariables:   []string{"MIX_HOME", "HEX_HOME"},
	BuildVariables:   []string{"MIX_BUILD_PATH", "MIX_BUILD_ROOT"},
	Caches:           []string{"$HOME/.mix", "$HOME/.hex", "$XDG_CACHE_HOME/rebar3"},
	Kept:             []string{".mix/archives", ".hex/packages", ".cache/rebar3"},
	SandboxPaths:     []string{"MIX_REBAR3"},
	Registries:       []string{"repo.hex.pm", "builds.hex.pm", language.CondaForgeHost},
	OfflineEnv:       []string{"HEX_OFFLINE=1"},
}

var elixirRuntime = language.Runtime{
	Name: "Elixir", Version: []string{"elixir", "--short-version"}, Oldest: minVersion,
	Rules: []language.VersionRule{
		language.ToolVersions("elixir", `v?(\d[\d.]*)`),
		{Files: []string{"mix.exs"}, Pattern: regexp.MustCompile(`(?m)^[^#\n]*\belixir:\s*"([^"#]+)"`), Range: language.Specifiers},
	},
	Releases:   []string{"1.19", "1.18", "1.17"},
	Installers: []language.Installer{language.FromCondaForge("elixir", ".")},
	HostStep:   "- uses: erlef/setup-beam@v1\n  with:\n    elixir-version: \"%s\"\n    otp-version: \"27\"",
}

// erlangRuntime has no installer, because each Elixir comes with the Erlang that it was built for.
var erlangRuntime = language.Runtime{
	Name: "Erlang", Version: []string{"erl", "-noshell", "-eval", "io:put_chars(erlang:system_info(otp_release)), halt()."},
	Rules: []language.VersionRule{language.ToolVersions("erlang", `(\d+)`)},
}
