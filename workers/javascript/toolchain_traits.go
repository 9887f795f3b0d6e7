package javascript

import "github.com/kalku/action/internal/language"

var toolchainTraits = language.Toolchain{
	InstallVariables: []string{"NVM_DIR", "VOLTA_HOME", "PNPM_HOME"},
	CacheVariables:   []string{"npm_config_cache", "NPM_CONFIG_CACHE", "YARN_CACHE_FOLDER", "COREPACK_HOME"},
	Caches:           []string{"$HOME/.npm", "$HOME/.yarn", "$HOME/.local/share/pnpm", "$XDG_CACHE_HOME/pnpm", "$XDG_CACHE_HOME/yarn", "$XDG_CACHE_HOME/node"},
	Registries:       []string{"registry.npmjs.org", "registry.yarnpkg.com"},
	OfflineEnv:       []string{"npm_config_offline=true", "YARN_ENABLE_NETWORK=0"},
}
