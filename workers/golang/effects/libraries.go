package effects

import (
	"bytes"
	"go/types"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kalku/action/workers/golang/project"
)

// Each package path in these lists includes the packages below it.
var (
	// The stateless packages keep nothing between calls that a test could see, or only what the testing package logs.
	stateless = []string{
		"bufio", "bytes", "cmp", "compress", "container", "context", "database/sql/driver", "embed", "encoding", "errors", "fmt",
		"hash", "html", "io", "iter", "maps", "math", "os", "path", "reflect", "regexp", "runtime", "slices", "sort", "strconv",
		"strings", "sync", "testing", "text", "time", "unicode", "unsafe", "net/url", "net/netip",
		"crypto/hmac", "crypto/md5", "crypto/sha1", "crypto/sha256", "crypto/sha512", "crypto/subtle",
		"github.com/google/go-cmp", "github.com/stretchr/testify/assert", "github.com/stretchr/testify/require",
	}
	// The stateful packages are the exceptions below those paths.
	stateful  = []string{"math/rand", "encoding/gob", "os/signal", "runtime/debug", "runtime/pprof", "runtime/trace"}
	networked = []string{"net", "crypto/tls", "database/sql", "log/syslog"}
	native    = []string{"syscall", "plugin", "golang.org/x/sys"}

	// These functions of package os leave no line in the testing package's access log.
	unloggedFiles = []string{
		"Chmod", "Chown", "Chtimes", "Lchown", "Link", "Mkdir", "MkdirAll",
		"Readlink", "Remove", "RemoveAll", "Rename", "Symlink", "Truncate",
	}
	unloggedEnvironment = []string{"Clearenv", "Environ", "Unsetenv"}
)

func among(path string, roots []string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return path == root || strings.HasPrefix(path, root+"/") })
}

// ofDependency returns the effects of referring to something outside the repository.
func (g *Graph) ofDependency(object types.Object) Effects {
	path := object.Pkg().Path()
	_, isVariable := object.(*types.Var)
	switch dependency := g.project.Dependencies[path]; {
	case isVariable && object.Type().String() != "error" && path != "unicode" && among(path, stateless):
		return Memory
	case path == "os" && slices.Contains(unloggedFiles, object.Name()):
		return Files
	case path == "os" && slices.Contains(unloggedEnvironment, object.Name()):
		return Environment
	case among(path, stateless) && !among(path, stateful), path == "net" && !isVariable && !socketName.MatchString(object.Name()):
		return 0
	case among(path, native), dependency == nil:
		return All
	case among(path, networked):
		return Memory | Network
	case dependency.Standard:
		return Memory
	default:
		effects := Memory | g.ofThirdParty(dependency)
		for _, path := range dependency.Deps {
			if d := g.project.Dependencies[path]; d != nil && !d.Standard {
				effects |= g.ofThirdParty(d)
			}
		}
		return effects
	}
}

// opensSocket matches the names in package net that lead to a socket. The rest only handle addresses.
const opensSocket = `(Dial|Listen|Lookup|Resolve|DefaultResolver|File)`

var (
	socketName = regexp.MustCompile(`^` + opensSocket)
	// socketUse also matches an import of net under another name, whose uses it could not see.
	socketUse   = regexp.MustCompile(`\bnet\.` + opensSocket + `|(?m)^(import)?[ \t]+[\w.]+[ \t]+"net"`)
	unloggedUse = regexp.MustCompile(`os\.(` + strings.Join(unloggedFiles, "|") + `)\b`)
)

func (g *Graph) ofThirdParty(pkg *project.Dependency) (effects Effects) {
	if known, ok := g.thirdParty[pkg.ImportPath]; ok {
		return known
	}
	if len(pkg.CgoFiles) > 0 {
		effects |= Native
	}
	for _, path := range pkg.Imports {
		if among(path, networked) && !among(path, stateless) && (path != "net" || mentions(pkg, `"net"`, socketUse)) {
			effects |= Network
		}
		if path == "os" && mentions(pkg, `"os"`, unloggedUse) {
			effects |= Files
		}
	}
	g.thirdParty[pkg.ImportPath] = effects
	return effects
}

// mentions reports whether a file of the package has both the import and the pattern.
func mentions(pkg *project.Dependency, imported string, pattern *regexp.Regexp) bool {
	return slices.ContainsFunc(pkg.GoFiles, func(name string) bool {
		source, err := os.ReadFile(filepath.Join(pkg.Dir, name))
		return err != nil || bytes.Contains(source, []byte(imported)) && pattern.Match(source)
	})
}
