//go:build go1.21

package probe

import "github.com/kalku/action/workers/golang/inject/shm"

var (
	// maxSteps makes a loop panic, unless it is 0.
	maxSteps uint64
	paths    int
)

// Hits is how often the active site has run.
//
//go:norace
func Hits() uint64 {
	if Record.Header == nil {
		return 0
	}
	return Record.Hits
}

// Paths is how many paths the project's code has given to package os.
//
//go:norace
func Paths() int { return paths }

// Switch makes a wekufe active, or with 0 none, in a process that has no record. Hits and steps count anew.
//
//go:norace
func Switch(key uint32, steps uint64) { Record.Header, active, maxSteps = &shm.Header{}, key, steps }
