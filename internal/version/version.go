// Package version says which kalku this is.
package version

import "runtime/debug"

// release is set by -ldflags "-X github.com/kalku/action/internal/version.release=v1.2.3".
var release string

// String is the release, or else the module version that the go command recorded.
func String() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
