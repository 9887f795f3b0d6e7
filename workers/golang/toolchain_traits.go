package golang

import (
	"strings"

	"github.com/kalku/action/internal/language"
)

var toolchainTraits = language.Toolchain{
	Runtimes:         []language.Runtime{goRuntime},
	InstallVariables: []string{"GOROOT", "GOMODCACHE"},
	CacheVariables:   []string{"GOPATH", "GOCACHE", "GOTMPDIR"},
	BuildVariables:   []string{"GOBIN"},
	Caches:           []string{"$HOME/go/pkg", "$XDG_CACHE_HOME/go-build"},
	Kept:             []string{"go/pkg", ".cache/go-build"},
	// setup-go pins the version that it installed. The container's Go may need to fetch a newer one.
	HostOnlyEnv:      []string{"GOTOOLCHAIN=local"},
	SandboxPaths:     []string{"GOROOT"},
	SandboxVariables: []string{"GOTOOLCHAIN"},
	Registries:       []string{"proxy.golang.org", "sum.golang.org", "redirect+storage.googleapis.com"},
	Relayed:          map[string]string{"GOPROXY": "https://proxy.golang.org"},
	OfflineEnv:       []string{"GOPROXY=off"},
}

// goRuntime has no rule for go.mod, which the go command follows by itself.
var goRuntime = language.Runtime{
	Name: "Go", Version: []string{"go", "env", "GOVERSION"}, HomeVariable: "GOROOT", Oldest: "1.21",
	Rules: []language.VersionRule{language.FirstWord(".go-version"), language.ToolVersions("golang|go", `(\d[\d.]*)`)},
	Installers: []language.Installer{{Home: "golang.org/toolchain@*", Command: func(want language.Pin, dir, _ string) []string {
		release := "go" + want.Version
		if strings.Count(release, ".") == 1 {
			release += ".0"
		}
		return []string{"env", "GOTOOLCHAIN=" + release, "GOMODCACHE=" + dir, "go", "version"}
	}}},
}
