package process

import (
	"fmt"
	"os/exec"
	"strings"

	"golang.org/x/sys/unix"
)

// macOS cannot hand orphans to the subreaper; members finds them by process group instead.
func adoptOrphans() error { return nil }

// members maps each descendant to its parent.
func (f *processTree) members() map[int]int {
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	parents := map[int]int{}
	for _, p := range all {
		pid, parent := int(p.Proc.P_pid), int(p.Eproc.Ppid)
		if parent == 1 && int(p.Eproc.Pgid) == f.root && pid != f.root {
			parent = f.root
		}
		parents[pid] = parent
	}
	return descendants(parents, f.root)
}

// resident is the bytes of memory that these processes hold.
func resident(members map[int]int) int64 {
	table, _ := exec.Command("/bin/ps", "-axo", "pid=,rss=").Output()
	var total int64
	for line := range strings.Lines(string(table)) {
		var pid int
		var kilobytes int64
		if _, err := fmt.Sscan(line, &pid, &kilobytes); err == nil && members[pid] != 0 {
			total += kilobytes << 10
		}
	}
	return total
}

// macOS does not say how long a thread waited for a core.
func threadTimes(map[int]int) map[int]threadTime { return nil }

// MachineMemory is the bytes of memory of the machine.
func MachineMemory() int64 {
	size, _ := unix.SysctlUint64("hw.memsize")
	return int64(size)
}

// HideFromTests has nothing to do: macOS shows no process's memory or open files to another.
func HideFromTests() error { return nil }
