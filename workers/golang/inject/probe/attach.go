//go:build go1.21

package probe

import (
	"os"
	"syscall"

	"github.com/kalku/action/workers/golang/inject/shm"
)

// Record is the memory shared with the worker. Its header is nil in a program that runs outside kalku.
var Record shm.Record

var (
	active  uint32
	others  []shm.Other
	tracing bool
	entered []byte
)

func init() {
	own, _ := os.Executable()
	if !attach(beside(own)) && !attach(os.Getenv(shm.Env)) && !attachToAncestor() {
		return
	}
	active, tracing, entered = Record.Active, Record.Tracing, Record.Shared()
	for i, other := range Record.Others {
		if other.Key != 0 {
			others = Record.Others[:i+1]
		}
	}
	if IsTestProcess() {
		Record.Attached = true
		if limit := Record.MemoryLimit; limit > 0 {
			// This fails only when a lower limit is already in force.
			_ = syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: limit, Max: limit})
		}
	}
}

// IsTestProcess reports whether the worker itself started this process.
func IsTestProcess() bool { return Record.Header != nil && Record.Parent == int64(os.Getppid()) }

func beside(executable string) string {
	end := len(executable)
	for end > 0 && executable[end-1] != '/' {
		end--
	}
	return executable[:end] + "../" + shm.FileName
}

func attach(path string) bool {
	file, err := syscall.Open(path, syscall.O_RDWR|syscall.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer func() { _ = syscall.Close(file) }()
	var stat syscall.Stat_t
	if syscall.Fstat(file, &stat) != nil {
		return false
	}
	memory, err := syscall.Mmap(file, 0, int(stat.Size), syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
	if err != nil {
		return false
	}
	Record = shm.View(memory)
	return true
}

// attachToAncestor serves a program that a test copied or built and then started with an empty environment.
func attachToAncestor() bool {
	for process := parentOf("self"); process != ""; process = parentOf(process) {
		if executable, err := os.Readlink("/proc/" + process + "/exe"); err == nil && attach(beside(executable)) {
			return true
		}
	}
	return false
}

// parentOf reads the field after "(name) S " in a process's stat file.
func parentOf(process string) string {
	stat, _ := os.ReadFile("/proc/" + process + "/stat")
	start := len(stat)
	for start > 0 && stat[start-1] != ')' {
		start--
	}
	if start == 0 {
		return ""
	}
	start += len(" S ")
	end := start
	for stat[end] != ' ' {
		end++
	}
	return string(stat[start:end])
}
