package javascript

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/kalku/action/internal/language"
)

var toolchainTraits = language.Toolchain{
	Runtimes:         []language.Runtime{nodeRuntime},
	InstallVariables: []string{"NVM_DIR", "VOLTA_HOME", "PNPM_HOME"},
	CacheVariables:   []string{"npm_config_cache", "NPM_CONFIG_CACHE", "YARN_CACHE_FOLDER", "COREPACK_HOME"},
	Caches:           []string{"$HOME/.npm", "$HOME/.yarn", "$HOME/.local/share/pnpm", "$XDG_CACHE_HOME/pnpm", "$XDG_CACHE_HOME/yarn", "$XDG_CACHE_HOME/node"},
	Kept:             []string{".npm/_cacache", ".npm/_npx", ".local/share/pnpm/store", ".cache/pnpm", ".cache/yarn", ".yarn/berry/cache", ".cache/node/corepack"},
	ProxyEnv: func(host string, port int) []string {
		proxy := fmt.Sprintf("http://%s:%d", host, port)
		return []string{"YARN_HTTP_PROXY=" + proxy, "YARN_HTTPS_PROXY=" + proxy, "NODE_USE_ENV_PROXY=1"}
	},
	// codeload serves only archives of repositories, which is how a git dependency on GitHub is installed. Native addons need nodejs.org's headers.
	Registries: []string{"registry.npmjs.org", "registry.yarnpkg.com", "repo.yarnpkg.com", "codeload.github.com", "nodejs.org", language.CondaForgeHost},
	OfflineEnv: []string{"npm_config_offline=true", "pnpm_config_offline=true", "YARN_ENABLE_NETWORK=0", "COREPACK_ENABLE_NETWORK=0"},
}

var nodeRuntime = language.Runtime{
	Name: "Node", Version: []string{"node", "--version"}, Oldest: fmt.Sprint(oldestNode),
	Rules: []language.VersionRule{
		withAliases(language.FirstWord(".nvmrc", ".node-version")),
		withAliases(language.ToolVersions("nodejs|node", `v?([^\s#]+)`)),
		{Files: []string{"package.json"}, Pattern: regexp.MustCompile(`"volta"\s*:\s*\{[^}]*"node"\s*:\s*"([^"]+)"`)},
		{Files: []string{"package.json"}, Pattern: regexp.MustCompile(`"engines"\s*:\s*\{[^}]*"node"\s*:\s*"([^"]+)"`), Range: strings.TrimSpace},
	},
	Releases:   []string{"24", "22", "20", "26"},
	Installers: []language.Installer{language.FromCondaForge("nodejs", ".")},
	HostStep:   "- uses: actions/setup-node@v6\n  with:\n    node-version: \"%s\"",
}

// nodeAliases are nvm's. Those for whatever is current pin nothing.
var nodeAliases = map[string]string{
	"lts/gallium": "16", "lts/hydrogen": "18", "lts/iron": "20", "lts/jod": "22", "lts/krypton": "24",
	"lts/*": "", "lts": "", "node": "", "latest": "", "stable": "", "system": "",
}

func withAliases(rule language.VersionRule) language.VersionRule {
	rule.Pin = func(text string) string {
		if version, isAlias := nodeAliases[strings.ToLower(text)]; isAlias {
			return version
		}
		return strings.TrimSuffix(text, ".x")
	}
	return rule
}
