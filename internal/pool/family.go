package pool

import (
	"syscall"
	"time"
)

// family follows the living descendants of one process.
type family struct {
	root int
	// strangers were seen to be no descendants, and cannot become any; they are not read again.
	strangers map[int]bool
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
func killDescendants(root int) {
	for {
		members := (&family{root: root}).members()
		if len(members) == 0 {
			return
		}
		for pid := range members {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
		time.Sleep(time.Millisecond)
	}
}

// killOrphans kills the members that do not descend from the one to keep.
func (f *family) killOrphans(keep int) {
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
