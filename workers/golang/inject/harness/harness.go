//go:build go1.21

// Package harness makes a test binary run the tests that the record names, in that order,
// and records how each ends. It edits the lists that go test generates, so TestMain runs as ever.
// Tests and fuzz targets report to it by calling Watch first.
package harness

import (
	"context"
	"hash/crc32"
	"os"
	"reflect"
	"runtime/pprof"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"github.com/kalku/action/workers/golang/inject/probe"
	"github.com/kalku/action/workers/golang/inject/shm"
)

//go:linkname tests main.tests
var tests []testing.InternalTest

//go:linkname fuzzTargets main.fuzzTargets
var fuzzTargets []testing.InternalFuzzTarget

//go:linkname examples main.examples
var examples []testing.InternalExample

// grace lets the testing package print a failure before the process is ended.
const grace = 20 * time.Millisecond

var (
	record  = &probe.Record
	mutex   sync.Mutex
	running = map[int]bool{}
	// numbers gives the places of tests in the record.
	numbers = map[string]int{}
	watched = map[testing.TB]bool{}
)

func init() {
	if !probe.IsTestProcess() {
		return
	}
	names := strings.Fields(string(record.Names))
	probe.Expect(len(tests) + len(fuzzTargets) + len(examples))
	for number, name := range names {
		numbers[name] = number
	}
	tests = choose(tests, names, func(t testing.InternalTest) string { return t.Name })
	fuzzTargets = choose(fuzzTargets, names, func(f testing.InternalFuzzTarget) string { return f.Name })
	examples = choose(examples, names, func(e testing.InternalExample) string { return e.Name })
	for i, example := range examples {
		examples[i] = wrapExample(numbers[example.Name], example)
	}
}

func choose[T any](all []T, names []string, nameOf func(T) string) (chosen []T) {
	// A package and its external tests may each have a test of one name.
	byName := make(map[string][]T, len(all))
	for _, test := range all {
		byName[nameOf(test)] = append(byName[nameOf(test)], test)
	}
	for _, name := range names {
		chosen = append(chosen, byName[name]...)
	}
	return chosen
}

// Wrap calls Watch for the tests and fuzz targets of a name, whose own file cannot be changed to do so.
func Wrap(name string) {
	for i := range tests {
		if run := tests[i].F; tests[i].Name == name {
			tests[i].F = func(t *testing.T) { Watch(t); run(t) }
		}
	}
	for i := range fuzzTargets {
		if run := fuzzTargets[i].Fn; fuzzTargets[i].Name == name {
			fuzzTargets[i].Fn = func(f *testing.F) { Watch(f); run(f) }
		}
	}
}

// An example's output is compared after it returns, so the worker reads that verdict from what is printed.
func wrapExample(number int, example testing.InternalExample) testing.InternalExample {
	run := example.F
	example.F = func() {
		end, began := begin(number), time.Now()
		run()
		end(shm.Passed, time.Since(began))
		pprof.SetGoroutineLabels(context.Background())
	}
	return example
}

// Watch records that a test begins, and later how it ends. It does nothing when one test calls another.
// It takes any value, since a helper may have the form of a test with a type T of its own.
func Watch(test any) {
	switch test.(type) {
	case *testing.T, *testing.F:
		if !reflect.ValueOf(test).IsNil() {
			watch(test.(testing.TB))
		}
	}
}

func watch(t testing.TB) {
	number, chosen := numbers[t.Name()]
	if !chosen || !firstWatch(t) {
		return
	}
	end, began := begin(number), time.Now()
	// The first cleanup runs last, after parallel subtests too.
	t.Cleanup(func() {
		state := shm.Passed
		switch {
		case t.Failed():
			state = shm.Failed
		case t.Skipped():
			state = shm.Skipped
		case !finished(t): // It is panicking.
			state = shm.Failed
		}
		end(state, timeOf(t, began))
		if t.Failed() && record.ExitOnFailure {
			time.AfterFunc(grace, func() { os.Exit(1) })
		}
	})
}

func firstWatch(t testing.TB) bool {
	mutex.Lock()
	defer mutex.Unlock()
	first := !watched[t]
	watched[t] = true
	return first
}

// finished reports whether a test's function has returned, or ended by FailNow or SkipNow.
func finished(t testing.TB) bool {
	field := reflect.ValueOf(t).Elem().FieldByName("finished")
	return field.Kind() != reflect.Bool || field.Bool()
}

// timeOf leaves out the wait of a parallel test for its turn, after which the testing package restarts its clock.
func timeOf(t testing.TB, began time.Time) time.Duration {
	fields := reflect.ValueOf(t).Elem()
	start, before := fields.FieldByName("start"), fields.FieldByName("duration")
	whole := time.Since(began)
	if !start.IsValid() || !before.IsValid() || start.Type().Size() != unsafe.Sizeof(began) {
		return whole
	}
	return min(whole, time.Since(*(*time.Time)(start.Addr().UnsafePointer()))+time.Duration(before.Int()))
}

// begin records that a test starts, and returns the function that records its end.
func begin(number int) (end func(shm.State, time.Duration)) {
	mutex.Lock()
	defer mutex.Unlock()
	attribute()
	running[number] = true
	entry := &record.Entries[number]
	record.Begun++
	if entry.Order == 0 {
		entry.Order = record.Begun
	}
	earlier := entry.State
	entry.State = shm.Running
	label := strconv.Itoa(number)
	pprof.SetGoroutineLabels(pprof.WithLabels(context.Background(), pprof.Labels("kalku", label)))
	probe.Own(number)
	os.Getenv(shm.BeginMark + label)
	children, environment, outside, steps := childUsage(), environmentDigest(), record.OutsidePaths, record.Steps()
	if record.Begun == 1 {
		record.OutsideAtStart = outside > 0 || children != syscall.Rusage{}
	}

	return func(state shm.State, took time.Duration) {
		mutex.Lock()
		defer mutex.Unlock()
		os.Getenv(shm.EndMark + label)
		attribute()
		delete(running, number)
		entry.Spawned = entry.Spawned || childUsage() != children
		entry.UsedOutside = entry.UsedOutside || record.OutsidePaths != outside
		entry.Env ^= environmentDigest() ^ environment
		entry.Steps += max(record.Steps(), steps) - steps
		entry.Nanos += int64(took)
		entry.State = max(state, earlier)
	}
}

// attribute credits the unattributed marks to every running test, or with none running to the whole suite.
func attribute() {
	if !record.Tracing {
		return
	}
	unattributed := record.Unattributed()
	for key, marks := range unattributed {
		if marks == 0 {
			continue
		}
		unattributed[key] = 0
		for number := range running {
			record.Row(number)[key] |= marks
		}
		if len(running) == 0 {
			record.Shared()[key] |= marks
		}
	}
}

// environmentDigest combines the variables by XOR, so the XOR of two digests shows only what differs.
func environmentDigest() (digest uint32) {
	for _, variable := range os.Environ() {
		digest ^= crc32.ChecksumIEEE([]byte(variable))
	}
	return digest
}

func childUsage() (usage syscall.Rusage) {
	_ = syscall.Getrusage(syscall.RUSAGE_CHILDREN, &usage) // Its arguments are valid, so it cannot fail.
	return usage
}
