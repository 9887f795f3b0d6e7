package golang

import "github.com/kalku/action/internal/language"

var toolchainTraits = language.Toolchain{
	InstallVariables: []string{"GOROOT", "GOMODCACHE"},
	CacheVariables:   []string{"GOPATH", "GOCACHE", "GOTMPDIR"},
	BuildVariables:   []string{"GOBIN"},
	Caches:           []string{"$HOME/go/pkg", "$XDG_CACHE_HOME/go-build"},
	// setup-go pins the version that it installed. The container's Go may need to fetch a newer one.
	HostOnlyEnv:      []string{"GOTOOLCHAIN=local"},
	SandboxPaths:     []string{"GOROOT"},
	SandboxVariables: []string{"GOTOOLCHAIN"},
	Registries:       []string{"proxy.golang.org", "sum.golang.org"},
	OfflineEnv:       []string{"GOPROXY=off"},
}
