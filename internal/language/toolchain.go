package language

// Toolchain is where a language's tools live, write and download from.
type Toolchain struct {
	// InstallVariables name the folders of an installation, which are only read. A final * stands for any ending.
	InstallVariables []string
	// CacheVariables name folders that the tools write to.
	CacheVariables []string
	// Caches are the folders that the tools write to when no variable says otherwise. Each starts with
	// $HOME, or with $XDG_CACHE_HOME for the user's cache directory.
	Caches []string
	// SystemPaths are globs of the configuration under /etc that the tools need.
	SystemPaths []string
	// Registries are the hosts that dependencies come from.
	Registries []string
	// OfflineEnv holds NAME=value pairs that keep the tools off the network.
	OfflineEnv []string
}
