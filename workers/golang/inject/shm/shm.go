//go:build go1.21

// Package shm lays out the file through which the worker and a test process talk.
// The process maps it into memory, so what it records outlives a crash and includes its children.
package shm

import "unsafe"

const (
	// FileName is the record's name, one folder above a test binary.
	FileName = "kalku.shm"
	// Env holds the record's path, for programs that a test builds or copies.
	Env = "KALKU_GO_RECORD"
	// BeginMark and EndMark, with a test's number, are looked up as environment
	// variables, which divides the testing package's access log into tests.
	BeginMark = "KALKU_BEGIN_"
	EndMark   = "KALKU_END_"
)

// Header opens the file.
type Header struct {
	// Parent is the worker's process id. A process with another parent is a test's child.
	Parent      int64
	MemoryLimit uint64
	// Hits counts the runs of the active site.
	Hits uint64
	// Active is the key of the wekufe, or 0.
	Active uint32
	// Keys is one more than the highest key, of sites and then of functions.
	Keys      uint32
	Tests     uint32
	NameBytes uint32
	Begun     uint32
	// ExitOnFailure ends the process at the first failure, without waiting for parallel tests.
	ExitOnFailure bool
	// Tracing records reach for each test. Without it there is only the shared row, of the functions entered.
	Tracing bool
	// Attached says that the process has read this header.
	Attached bool
}

// State is how far a test has come.
type State uint8

// The states of a test.
const (
	Waiting State = iota
	Running
	Passed
	Failed
	Skipped
)

// Entry is the record of one test.
type Entry struct {
	Nanos int64
	// Env is a digest of the changes that it left in the environment, and 0 for none.
	Env uint32
	// Order counts from 1 in the order the tests began. Until is how many had begun when it ended.
	Order, Until uint32
	State        State
	// Spawned says that a child process ended while it ran, and ChildWrote that one wrote to a disk.
	Spawned, ChildWrote bool
	// Outlived says that one of its goroutines reached a site after it ended.
	Outlived bool
}

// The marks that a row has for each key.
const (
	Reached byte = 1 << iota
	// Infected means that the wekufe might have acted otherwise than the original.
	Infected
)

// Record is a view of the file's bytes.
type Record struct {
	*Header
	Entries []Entry
	// Counts holds how often each site ran.
	Counts []uint64
	// Names are those of the tests to run, one a line.
	Names []byte
	rows  []byte
}

// Size is the length of the file that has this header.
func (h *Header) Size() int {
	rows := 1
	if h.Tracing {
		rows += 1 + int(h.Tests)
	}
	return h.namesAt() + int(h.NameBytes) + rows*int(h.Keys)
}

func (h *Header) countsAt() int {
	return int(unsafe.Sizeof(*h)) + int(h.Tests)*int(unsafe.Sizeof(Entry{}))
}

func (h *Header) namesAt() int {
	if h.Tracing {
		return h.countsAt() + 8*int(h.Keys)
	}
	return h.countsAt()
}

// New returns the bytes of a record in which nothing has run.
func New(header Header, names string) []byte {
	header.NameBytes = uint32(len(names))
	file := make([]byte, header.Size())
	*(*Header)(unsafe.Pointer(&file[0])) = header
	copy(View(file).Names, names)
	return file
}

// View interprets a record's bytes in place.
func View(file []byte) Record {
	start := unsafe.Pointer(&file[0])
	h := (*Header)(start)
	rowsAt := h.namesAt() + int(h.NameBytes)
	view := Record{Header: h, Names: file[h.namesAt():rowsAt], rows: file[rowsAt:]}
	if h.Tests > 0 {
		view.Entries = unsafe.Slice((*Entry)(unsafe.Add(start, unsafe.Sizeof(*h))), h.Tests)
	}
	if h.Tracing {
		view.Counts = unsafe.Slice((*uint64)(unsafe.Add(start, h.countsAt())), h.Keys)
	}
	return view
}

func (l *Record) row(i int) []byte { return l.rows[i*int(l.Keys):][:l.Keys] }

// Row holds the marks of one test.
func (l *Record) Row(test int) []byte { return l.row(2 + test) }

// Shared holds the marks made while no test ran.
func (l *Record) Shared() []byte { return l.row(0) }

// Unattributed holds marks whose test is not known yet: those of child processes and of goroutines no running test began.
func (l *Record) Unattributed() []byte { return l.row(1) }
