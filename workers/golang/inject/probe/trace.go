//go:build go1.21

package probe

import (
	"unsafe"

	"github.com/kalku/action/workers/golang/inject/shm"
)

// A goroutine inherits its profiler labels from the one that starts it, so their address
// tells which test it works for, also among parallel tests. The runtime keeps this linkname stable.
//
//go:linkname labels runtime/pprof.runtime_getProfLabel
func labels() unsafe.Pointer

type owner struct {
	labels unsafe.Pointer
	test   int
}

// owners is a hash table with open addressing. A map would need a lock, which would hide data races.
var (
	owners []owner
	owned  int
)

// Expect makes room for a number of tests.
func Expect(tests int) { owners = make([]owner, 2*tests+1) }

// Own credits a test with all that is reached under the calling goroutine's labels.
//
//go:norace
func Own(test int) {
	// A TestMain that runs the tests again would fill the table. Their marks are then unattributed.
	if owned++; 2*owned < len(owners) {
		own := labels()
		slot := slotOf(own)
		slot.test, slot.labels = test, own
	}
}

//go:norace
func slotOf(own unsafe.Pointer) *owner {
	i := uintptr(own) / 8 % uintptr(len(owners))
	for owners[i].labels != nil && owners[i].labels != own {
		i = (i + 1) % uintptr(len(owners))
	}
	return &owners[i]
}

// CurrentTest returns the number of the test that began the calling goroutine.
//
//go:norace
func CurrentTest() (test int, known bool) {
	own := labels()
	if own == nil || owners == nil {
		return 0, false
	}
	slot := slotOf(own)
	return slot.test, slot.labels == own
}

// Enter records that a function ran.
//
//go:noinline
//go:norace
func Enter(key uint32) {
	if tracing {
		trace(key, false)
	} else if entered != nil {
		mark(&entered[key], shm.Reached)
	}
}

//go:norace
func trace(key uint32, infected bool) {
	marks := shm.Reached
	if infected {
		marks |= shm.Infected
	}
	Record.Counts[key].Runs++
	if test, ok := CurrentTest(); ok {
		mark(&Record.Row(test)[key], marks)
		entry := &Record.Entries[test]
		if entry.State == shm.Running {
			return
		}
		entry.Outlived = true
	}
	mark(&Record.Unattributed()[key], marks)
}

func mark(cell *byte, marks byte) {
	if *cell&marks != marks {
		*cell |= marks
	}
}
