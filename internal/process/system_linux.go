package process

import (
	"bytes"
	"fmt"
	"os"
	"path"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

func adoptOrphans() error {
	return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
}

// members maps each descendant to its parent.
func (f *processTree) members() map[int]int {
	unrelated, parents := map[int]bool{0: true}, map[int]int{}
	for _, pid := range numberedEntries("/proc") {
		if f.unrelated[pid] || pid == f.root {
			unrelated[pid] = true
		} else if parent, ok := parentOf(pid); ok {
			parents[pid] = parent
		}
	}
	// One whose parent died while /proc was read is not known to be unrelated: it is read again next time.
	for pid, parent := range parents {
		if unrelated[parent] && parent != f.root {
			unrelated[pid] = true
		}
	}
	f.unrelated = unrelated
	return descendants(parents, f.root)
}

func parentOf(pid int) (int, bool) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	// The program's name comes first, in brackets, and may hold anything.
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if err != nil || len(fields) < 2 {
		return 0, false
	}
	parent, err := strconv.Atoi(fields[1])
	return parent, err == nil
}

// resident is the bytes of memory that these processes hold, less mapped files.
func resident(members map[int]int) int64 {
	var pages int64
	for pid := range members {
		if statm := numbers(fmt.Sprintf("/proc/%d/statm", pid)); len(statm) > 2 {
			pages += statm[1] - statm[2]
		}
	}
	return pages * int64(os.Getpagesize())
}

func threadTimes(members map[int]int) map[int]threadTime {
	times := map[int]threadTime{}
	for pid := range members {
		for _, tid := range numberedEntries(fmt.Sprintf("/proc/%d/task", pid)) {
			if stat := numbers(fmt.Sprintf("/proc/%d/task/%d/schedstat", pid, tid)); len(stat) > 1 {
				times[tid] = threadTime{ran: time.Duration(stat[0]), waited: time.Duration(stat[1])}
			}
		}
	}
	return times
}

// MachineMemory is the bytes of memory of the machine, or of the container if that has less.
func MachineMemory() int64 {
	var info unix.Sysinfo_t
	_ = unix.Sysinfo(&info)
	least := int64(info.Totalram) * int64(info.Unit)
	groups, _ := os.ReadFile("/proc/self/cgroup")
	for line := range strings.Lines(string(groups)) {
		_, entry, _ := strings.Cut(strings.TrimSpace(line), ":")
		controller, group, _ := strings.Cut(entry, ":")
		file, ok := map[string]string{"": "memory.max", "memory": "memory.limit_in_bytes"}[controller]
		// A limit may be set on any group above ours.
		for ; ok; group, ok = path.Dir(group), group != path.Dir(group) {
			if limit := numbers(path.Join("/sys/fs/cgroup", controller, group, file)); len(limit) == 1 {
				least = min(least, limit[0])
			}
		}
	}
	return least
}

// numbers reads a file of decimal numbers, and gives none for a file that is gone or holds words.
func numbers(file string) []int64 {
	text, _ := os.ReadFile(file)
	var values []int64
	for field := range strings.FieldsSeq(string(text)) {
		value, err := strconv.ParseInt(field, 10, 64)
		if err != nil {
			return nil
		}
		values = append(values, value)
	}
	return values
}

func numberedEntries(dir string) []int {
	folder, err := os.Open(dir)
	if err != nil {
		return nil
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(-1)
	var ids []int
	for _, name := range names {
		if id, err := strconv.Atoi(name); err == nil {
			ids = append(ids, id)
		}
	}
	return ids
}

// HideFromTests keeps other processes of the same user out of this one's memory and open files.
func HideFromTests() error {
	return unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
}
