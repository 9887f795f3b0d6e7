//go:build go1.21

// Package shm lays out the shared memory through which the worker and a test process talk.
// It is a file that the process maps, so what it records outlives a crash and includes its children.
package shm

import "unsafe"

const (
	// FileName is the name of the file, which lies one folder above a test binary.
	FileName = "kalku.shm"
	// Env holds the file's path, for programs that a test builds or copies.
	Env = "KALKU_GO_RECORD"
	// BeginMark and EndMark, with a test's number, are looked up as environment
	// variables, which divides the testing package's access log into tests.
	BeginMark = "KALKU_BEGIN_"
	EndMark   = "KALKU_END_"
)

// Header opens the file. Its fields, like those of Entry and Count, lie at the same offsets in 32-bit tests.
type Header struct {
	// Loops counts loop iterations. Each counter has its own cache line, so parallel tests do not slow each other.
	Loops [16]struct {
		Steps uint64
		_     [56]byte
	}
	// Parent is the worker's process id. A process with another parent is a test's child.
	Parent      int64
	MemoryLimit uint64
	// Hits counts the runs of the active site.
	Hits uint64
	// Others are further wekufe that are on. The first with no key ends them.
	Others [MaxOthers]Other
	// LastHitBy is one more than the number of the test that last ran the active site, or 0.
	LastHitBy uint32
	// Active is the key of the wekufe, or 0.
	Active uint32
	// Keys is one more than the highest key, of sites and then of functions.
	Keys  uint32
	Tests uint32
	// Begun counts the tests that have begun.
	Begun uint32
	// OutsidePaths counts the paths beyond Tree and TempDir that the project's code gave to package os.
	OutsidePaths uint32

	nameBytes, treeBytes, tempDirBytes uint32

	// ExitOnFailure ends the process at the first failure, without waiting for parallel tests.
	ExitOnFailure bool
	// Tracing records coverage for each test. Without it there is only the shared row, of the functions entered.
	Tracing bool
	// Attached says that the process has read this header.
	Attached bool
	// OutsideAtStart says that an outside path was used, or a child process ran, before the first test.
	OutsideAtStart bool
	// NamedSource says that the project's code gave package os the path of a Go file.
	NamedSource bool
}

// MaxOthers is how many wekufe can be on besides the active one.
const MaxOthers = 15

// Other is such a wekufe, with the runs of its site.
type Other struct {
	Hits uint64
	Key  uint32
	_    uint32
}

// Steps is how many loop iterations have been counted.
func (h *Header) Steps() (steps uint64) {
	for i := range h.Loops {
		steps += h.Loops[i].Steps
	}
	return steps
}

// State is how far a test has come.
type State uint8

// The states of a test. When a test runs twice, the later of its two final states in this list counts.
const (
	Waiting State = iota
	Running
	Skipped
	Passed
	Failed
)

// Entry is the record of one test.
type Entry struct {
	Nanos int64
	// Steps is how many loop iterations were counted while it ran.
	Steps uint64
	// Env is a digest of the changes that it left in the environment, and 0 for none.
	Env uint32
	// Order counts from 1 in the order the tests began.
	Order uint32
	// Skips counts the times that it or a subtest skipped itself.
	Skips uint32
	State State
	// Spawned says that a child process ended while it ran, and UsedOutside that OutsidePaths grew.
	Spawned, UsedOutside bool
	// Outlived says that one of its goroutines reached a site after it ended.
	Outlived bool
}

// Count is what a traced run counted for one key.
type Count struct {
	Runs uint64
	// Unfinished counts operands that the wekufe would not evaluate, and whose evaluation began and
	// never ended. It is 0 at the end of a run unless one of them panicked.
	Unfinished int32
	_          int32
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
	// Counts are by key, and only in a traced run.
	Counts []Count
	// Names are those of the tests to run, one a line.
	Names []byte
	// Tree and TempDir are the folders that belong to this worker alone.
	Tree, TempDir []byte
	rows          []byte
}

func (h *Header) countsAt() int {
	return int(unsafe.Sizeof(*h)) + int(h.Tests)*int(unsafe.Sizeof(Entry{}))
}

func (h *Header) textAt() int {
	if h.Tracing {
		return h.countsAt() + int(h.Keys)*int(unsafe.Sizeof(Count{}))
	}
	return h.countsAt()
}

// New returns the bytes of a record in which nothing has run.
func New(header Header, names, tree, tempDir string) []byte {
	header.nameBytes, header.treeBytes, header.tempDirBytes = uint32(len(names)), uint32(len(tree)), uint32(len(tempDir))
	text, rows := names+tree+tempDir, 1
	if header.Tracing {
		rows += 1 + int(header.Tests)
	}
	file := make([]byte, header.textAt()+len(text)+rows*int(header.Keys))
	*(*Header)(unsafe.Pointer(&file[0])) = header
	copy(file[header.textAt():], text)
	return file
}

// View interprets a record's bytes in place.
func View(file []byte) Record {
	start := unsafe.Pointer(&file[0])
	h := (*Header)(start)
	rest := file[h.textAt():]
	take := func(n uint32) (part []byte) {
		part, rest = rest[:n], rest[n:]
		return part
	}
	view := Record{Header: h, Names: take(h.nameBytes), Tree: take(h.treeBytes), TempDir: take(h.tempDirBytes)}
	view.rows = rest
	if h.Tests > 0 {
		view.Entries = unsafe.Slice((*Entry)(unsafe.Add(start, unsafe.Sizeof(*h))), h.Tests)
	}
	if h.Tracing {
		view.Counts = unsafe.Slice((*Count)(unsafe.Add(start, h.countsAt())), h.Keys)
	}
	return view
}

func (r *Record) row(i int) []byte { return r.rows[i*int(r.Keys):][:r.Keys] }

// Row holds the marks of one test.
func (r *Record) Row(test int) []byte { return r.row(2 + test) }

// Shared holds the marks made while no test ran.
func (r *Record) Shared() []byte { return r.row(0) }

// Unattributed holds marks whose test is not known yet: those of child processes, and of goroutines that no running test began.
func (r *Record) Unattributed() []byte { return r.row(1) }
