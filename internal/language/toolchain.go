package language

// RelayEnv names the address of the relay in the bot's sandbox. The relay has https://HOST/PATH at /https/HOST/PATH.
const RelayEnv = "KALKU_RELAY"

// Toolchain is where a language's tools live, write and download from.
type Toolchain struct {
	// Runtimes are the programs whose version a project can pin. The Action's container and the bot follow such pins.
	Runtimes []Runtime
	// InstallVariables name the folders of an installation, which are only read. A final * stands for any ending.
	InstallVariables []string
	// CacheVariables name folders that the tools write to.
	CacheVariables []string
	// BuildVariables name the user's own build folders. Only this language's worker gets them, as it knows to replace them.
	BuildVariables []string
	// Caches are the folders that the tools write to when no variable says otherwise. Each starts with
	// $HOME, or with $XDG_CACHE_HOME for the user's cache directory.
	Caches []string
	// Kept are the folders, from the home, that the Action keeps between jobs. Other pull requests
	// read them, so none may be one where a tool looks for credentials.
	Kept []string
	// HostOnlyEnv holds NAME=value pairs that a CI job's setup step sets for the toolchain that it installed,
	// and that are wrong for the one in the Action's container.
	HostOnlyEnv []string
	// SandboxPaths are the variables that name a part of the toolchain itself. The bot's sandbox gets both the
	// variable and the part, so every pull request can read it. It also gets SandboxVariables, which name no path.
	SandboxPaths, SandboxVariables []string
	// ProxyEnv gives NAME=value pairs for tools that ignore http_proxy. It may be nil.
	ProxyEnv func(host string, port int) []string
	// SystemPaths are globs of the configuration under /etc that the tools need.
	SystemPaths []string
	// Registries are the hosts that dependencies come from, written as for the bot's --registries.
	Registries []string
	// Relayed gives, by variable, the URL of a registry that redirects to a host which the sandbox may not reach.
	// The variable is pointed at the sandbox's relay, which follows the redirect.
	Relayed map[string]string
	// Prefetch names files that a project's tools would download through such a redirect, and have no variable for.
	// It gives their URLs by the paths where the tools look first. It may be nil.
	Prefetch func(projectDir string) map[string]string
	// OfflineEnv holds NAME=value pairs that keep the tools off the network.
	OfflineEnv []string
}
