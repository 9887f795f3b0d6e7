//go:build go1.21

// Package calls holds what the worker and a test process tell each other in the search for a witness.
package calls

import (
	"time"

	"github.com/kalku/action/workers/golang/inject/values"
)

const (
	// Env holds the path of a Job, in JSON.
	Env = "KALKU_GO_WITNESS"
	// VaryingTest is the test that is added to a suite to vary arguments.
	VaryingTest = "TestKalkuVaries"
	// Mark begins each line on which that test prints a Pair. Later ones are simpler.
	Mark = "\x00kalku "
)

// Function is one whose calls can be recorded. Functions are numbered by their places in a Job.
type Function struct {
	Name, Package string
	// Params are the names that a test gives to its receiver, if it is a Method, and its parameters.
	Params           []string
	Method, Variadic bool
}

// Job is what one process is to do.
type Job struct {
	Functions []Function
	// Enclosing is the function around the site, or -1. Calls of the others count only when a test makes them.
	Enclosing int
	// Output is the file that gets a line with each Call.
	Output string
	// Wanted holds the keys of the calls to record. Without it they are those in which the wekufe ran, or with All every one.
	Wanted map[uint64]bool
	All    bool
	// Details asks for each call's Detail, and not for its Seed.
	Details bool

	// Seeds, if there are any, are varied until the wekufe with this Key gives another outcome.
	Seeds     []Call
	Constants []values.Data
	Key       uint32
	// Time is the processor time that that search may take.
	Time time.Duration
}

// Call is one call that has ended.
type Call struct {
	// Key is a digest of the function and its arguments, and Outcome one of what came of them.
	Key, Outcome   uint64
	Function, Test int
	// Seed has the arguments, if they are plain data and the call had no effect outside the process.
	Seed *values.Data `json:",omitempty"`
	// HadEffect says that it wrote to a file or a socket, or named a path.
	HadEffect bool    `json:",omitempty"`
	Detail    *Detail `json:",omitempty"`
}

// Detail is a call in words.
type Detail struct {
	Args []Source
	// Results are what it returned, and Panic the text of its panic.
	Results []Source
	Panic   string
	// Facts are about the results and then the arguments, after the call.
	Facts []Fact
	// Callbacks are the calls that it made of functions among its arguments.
	Callbacks []string
}

// Source is a value as Go source.
type Source struct {
	Text, Type string
	Imports    map[string]bool
	// Partial says that a part of it is only named by its type.
	Partial bool
}

// Fact is about one of a call's results or arguments.
type Fact struct {
	values.Fact
	// Root is the name of that result or argument.
	Root string
	// Result is the place of the result from 1, or 0 for an argument. Unchanged says that it held before the call too.
	Result    int
	Unchanged bool
}

// Pair is a call without the wekufe and with it.
type Pair struct{ Original, Changed Call }
