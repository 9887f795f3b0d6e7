// Package inject carries the packages that are compiled into a project's tests.
// Their //go:build go1.21 line lets them use generics in a module that names an older version.
package inject

import (
	"bytes"
	"embed"
	"path"
)

// Folder is where the packages appear in the host module. Patterns such as ./... pass it over.
const Folder = "_kalku"

const ownPath = "github.com/kalku/action/workers/golang/inject"

//go:embed shm/shm.go probe/probe.go probe/arithmetic.go probe/attach.go probe/trace.go probe/observe.go probe/search.go harness/harness.go
//go:embed calls/calls.go recorder/describe.go recorder/recorder.go recorder/vary.go values/data.go values/facts.go values/source.go values/vary.go
var source embed.FS

// Probe is the import path of the package that rewritten code calls.
func Probe(module string) string { return path.Join(module, Folder, "probe") }

// Harness is the import path of the package that takes charge of a test binary.
func Harness(module string) string { return path.Join(module, Folder, "harness") }

// Recorder is the import path of the package that records calls, in the search for a witness.
func Recorder(module string) string { return path.Join(module, Folder, "recorder") }

// Files returns the sources for a host module, by their paths below its root.
func Files(module string) (map[string][]byte, error) {
	files := map[string][]byte{}
	for _, folder := range []string{"shm", "probe", "harness", "calls", "recorder", "values"} {
		entries, err := source.ReadDir(folder)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			name := path.Join(folder, entry.Name())
			content, err := source.ReadFile(name)
			if err != nil {
				return nil, err
			}
			files[path.Join(Folder, name)] = bytes.ReplaceAll(content, []byte(ownPath), []byte(path.Join(module, Folder)))
		}
	}
	return files, nil
}
