package effects

import (
	"go/types"
	"slices"
	"strings"
)

// Package paths here stand for all below them too.
var (
	// stateless keep nothing between calls that a test could see, or only what the testing package logs.
	stateless = []string{
		"bufio", "bytes", "cmp", "compress", "container", "context", "database/sql/driver", "embed", "encoding", "errors", "fmt",
		"hash", "html", "io", "iter", "maps", "math", "os", "path", "reflect", "regexp", "runtime", "slices", "sort", "strconv",
		"strings", "sync", "testing", "text", "time", "unicode", "unsafe", "net/url", "net/netip",
		"crypto/hmac", "crypto/md5", "crypto/sha1", "crypto/sha256", "crypto/sha512", "crypto/subtle",
		"github.com/google/go-cmp", "github.com/stretchr/testify/assert", "github.com/stretchr/testify/require",
	}
	// stateful are the exceptions among those.
	stateful  = []string{"math/rand", "encoding/gob", "os/signal", "runtime/debug", "runtime/pprof", "runtime/trace"}
	networked = []string{"net", "crypto/tls", "database/sql", "log/syslog"}
	native    = []string{"syscall", "plugin", "golang.org/x/sys"}

	// unlogged are the functions of os that are not seen at run time.
	unlogged = []string{
		"Chmod", "Chown", "Chtimes", "Environ", "Lchown", "Link", "Mkdir", "MkdirAll",
		"Readlink", "Remove", "RemoveAll", "Rename", "Symlink", "Truncate",
	}
)

func among(path string, roots []string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return path == root || strings.HasPrefix(path, root+"/") })
}

// ofForeign returns the effects of referring to something outside the repository.
func (g *Graph) ofForeign(object types.Object) Effects {
	path := object.Pkg().Path()
	_, isVariable := object.(*types.Var)
	switch foreign := g.project.Foreign[path]; {
	case isVariable && object.Type().String() != "error" && path != "unicode":
		return Memory
	case path == "os" && slices.Contains(unlogged, object.Name()):
		return System
	case among(path, stateless) && !among(path, stateful):
		return 0
	case among(path, native), foreign == nil:
		return All
	case among(path, networked):
		return Memory | Network
	case foreign.Standard:
		return Memory
	default:
		// What a third party does to files shows in the access log, bar the odd rename or removal.
		effects := Memory
		for _, dependency := range append([]string{path}, foreign.Deps...) {
			if dependency == "net" {
				effects |= Network
			}
			if d := g.project.Foreign[dependency]; d != nil && !d.Standard && len(d.CgoFiles) > 0 {
				effects |= Native
			}
		}
		return effects
	}
}
