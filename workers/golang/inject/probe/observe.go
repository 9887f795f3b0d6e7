//go:build go1.21

package probe

import (
	"path"
	"sync/atomic"
	"syscall"
	"unsafe"
)

// Step counts one iteration of a loop, for the worker's loop guard.
//
//go:noinline
//go:norace
//go:nocheckptr
func Step() {
	if header := Record.Header; header != nil {
		// Goroutines have stacks at different addresses, so they mostly get different counters.
		var local byte
		stack := uint32(uintptr(unsafe.Pointer(&local)) >> 12)
		header.Loops[stack*0x9E3779B1>>28].Steps++
		if maxSteps > 0 && header.Steps() > maxSteps {
			panic("a loop does not end")
		}
	}
}

// Skip records that the calling test or subtest is about to skip itself.
//
//go:noinline
//go:norace
func Skip() {
	if test, ok := CurrentTest(); ok {
		atomic.AddUint32(&Record.Entries[test].Skips, 1)
	}
}

// Path returns a file's name unchanged, and records whether it lies outside the worker's own folders.
// The testing package logs no access before the first test, and never one such as os.Mkdir or os.Remove.
//
//go:noinline
//go:norace
func Path(name string) string {
	paths++
	if !tracing {
		return name
	}
	if path.Ext(name) == ".go" {
		Record.NamedSource = true
	}
	full := path.Clean(name)
	if !path.IsAbs(full) {
		dir, _ := syscall.Getwd() // Without it the path stays relative, and counts as outside.
		full = path.Join(dir, full)
	}
	if full != "/dev/null" && !isWithin(full, Record.Tree) && !isWithin(full, Record.TempDir) {
		Record.OutsidePaths++
	}
	return name
}

func isWithin(name string, dir []byte) bool {
	return len(name) >= len(dir) && name[:len(dir)] == string(dir) && (len(name) == len(dir) || name[len(dir)] == '/')
}
