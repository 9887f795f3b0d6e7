//go:build go1.21

package recorder

import (
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"runtime"
	"syscall"
	"time"

	"github.com/kalku/action/workers/golang/inject/calls"
	"github.com/kalku/action/workers/golang/inject/probe"
	"github.com/kalku/action/workers/golang/inject/values"
)

const (
	maxTries = 2000
	// maxSteps bounds the loop iterations of one call, and maxMemory the bytes of the process.
	maxSteps  = 1_000_000
	maxMemory = 1 << 30
	// confirmations is how often a difference must show again, since an outcome may hang on the order of a map.
	confirmations = 8
)

var functions = map[int]reflect.Value{}

// Register makes a function known, so that Vary can call it.
func Register(id int, function any) { functions[id] = reflect.ValueOf(function) }

// Vary calls the functions of the job's seeds with changed arguments, and prints a call that the wekufe changes.
func Vary() {
	if len(job.Seeds) == 0 || probe.IsTestProcess() {
		return
	}
	// This fails only when a lower limit is already in force.
	_ = syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: maxMemory, Max: maxMemory})
	lenders := job.Constants
	for _, seed := range job.Seeds {
		lenders = append(lenders, *seed.Seed)
	}
	// The tests' own calls go first, since a function further in may rely on what its callers have checked.
	var outer, inner []calls.Call
	for _, seed := range job.Seeds {
		switch {
		case !functions[seed.Function].IsValid():
		case seed.Function == job.Enclosing:
			inner = append(inner, seed)
		default:
			outer = append(outer, seed)
		}
	}
	if varier := values.NewVarier(lenders); !search(varier, outer) {
		search(varier, inner)
	}
}

func search(varier *values.Varier, seeds []calls.Call) (found bool) {
	deadline := processorTime() + job.Time/2
	for try := 0; try < maxTries && len(seeds) > 0 && processorTime() < deadline; try++ {
		seed := seeds[try%len(seeds)]
		holds := func(args values.Data) bool { return report(seed, args) }
		if args := varier.Vary(*seed.Seed); holds(args) {
			values.Shrink(args, holds)
			return true
		}
	}
	return false
}

func processorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // Its arguments are valid, so it cannot fail.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// report prints the call if it is a witness. The process may be ended at any time, so each is printed at once.
func report(seed calls.Call, args values.Data) bool {
	var pair calls.Pair
	for round := 0; round <= confirmations; round++ {
		changed, ended, _ := invoke(seed.Function, args, job.Key, round == confirmations)
		if !ended || probe.Hits() == 0 {
			return false
		}
		original, ended, faulted := invoke(seed.Function, args, 0, round == confirmations)
		if !ended || faulted || original.Outcome == changed.Outcome ||
			round > 0 && (original.Outcome != pair.Original.Outcome || changed.Outcome != pair.Changed.Outcome) {
			return false
		}
		pair = calls.Pair{Original: original, Changed: changed}
	}
	pair.Original.Test = seed.Test
	line, _ := json.Marshal(pair) // It holds only text and numbers.
	fmt.Fprintf(os.Stdout, "\n%s%s\n", calls.Mark, line)
	return true
}

// invoke makes a call with a wekufe on, or none. A fault is a panic of the runtime's, which the code did not choose.
func invoke(id int, data values.Data, key uint32, details bool) (call calls.Call, ended, faulted bool) {
	function := functions[id]
	args := make([]reflect.Value, len(data.Parts))
	for i, part := range data.Parts {
		args[i] = reflect.New(function.Type().In(i)).Elem()
		part.Decode(args[i])
	}
	o := observe(id, args, details)
	var results []reflect.Value
	defer func() {
		panicked := recover()
		_, faulted = panicked.(runtime.Error)
		ended = probe.Record.Steps() <= maxSteps
		call = o.end(results, panicked)
	}()
	probe.Switch(key, maxSteps)
	if function.Type().IsVariadic() {
		results = function.CallSlice(args)
	} else {
		results = function.Call(args)
	}
	return call, ended, faulted
}
