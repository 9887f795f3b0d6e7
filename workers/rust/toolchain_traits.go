package rust

import "github.com/kalku/action/internal/language"

var toolchainTraits = language.Toolchain{
	InstallVariables: []string{"RUSTUP_HOME"},
	CacheVariables:   []string{"CARGO_HOME", "CARGO_TARGET_DIR"},
	BuildVariables:   []string{"CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR", "CARGO_INSTALL_ROOT"},
	Caches:           []string{"$HOME/.cargo"},
	SandboxPaths:     []string{"RUSTUP_HOME"},
	Registries:       []string{"index.crates.io", "static.crates.io"},
	OfflineEnv:       []string{"CARGO_NET_OFFLINE=true"},
}
