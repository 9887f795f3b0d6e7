package process

import (
	"errors"
	"syscall"
	"time"
)

// processTree follows the living descendants of one process.
type processTree struct {
	root int
	// unrelated were seen to be no descendants, and cannot become any; they are not read again.
	unrelated map[int]bool
}

// descendants returns the part of a table of parents that lies below root.
func descendants(parents map[int]int, root int) map[int]int {
	children := map[int][]int{}
	for pid, parent := range parents {
		children[parent] = append(children[parent], pid)
	}
	below := map[int]int{}
	for queue := []int{root}; len(queue) > 0; queue = queue[1:] {
		for _, child := range children[queue[0]] {
			below[child] = queue[0]
			queue = append(queue, child)
		}
		delete(children, queue[0])
	}
	return below
}

// killDescendants repeats until none is left, since one may fork while the others are killed.
// It gives up on those that it may not signal, such as a child of sudo, and on all at the deadline.
func killDescendants(root int, deadline time.Time, kill func(int, syscall.Signal) error) {
	for time.Now().Before(deadline) {
		signalled := false
		for pid := range (&processTree{root: root}).members() {
			signalled = !errors.Is(kill(pid, syscall.SIGKILL), syscall.EPERM) || signalled
		}
		if !signalled {
			return
		}
		time.Sleep(time.Millisecond)
	}
}

// killOrphans kills the members that do not descend from the one to keep.
func (f *processTree) killOrphans(keep int) {
	members := f.members()
	kept := descendants(members, keep)
	for pid := range members {
		if _, ok := kept[pid]; !ok && pid != keep {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	}
}

// threadTime is how long a thread has run, and how long it was ready but given no core.
type threadTime struct {
	ran, waited time.Duration
}
