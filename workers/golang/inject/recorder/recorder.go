//go:build go1.21

// Package recorder is what functions call in the build that looks for witnesses. It records the calls that
// tests make, or in a sealed process makes calls of its own.
package recorder

import (
	"bytes"
	"encoding/json"
	"os"
	"reflect"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/kalku/action/workers/golang/inject/calls"
	"github.com/kalku/action/workers/golang/inject/probe"
	"github.com/kalku/action/workers/golang/inject/values"
)

// maxObserved bounds the calls that one process looks at, and maxCallbacks what it notes of one.
const (
	maxObserved  = 5000
	maxCallbacks = 20
)

var (
	job calls.Job
	// output is nil in a process that records nothing.
	output   *os.File
	observed atomic.Int32
	// mutex guards the output, and what follows.
	mutex   sync.Mutex
	written = map[[2]uint64]bool{}
	// accounting is the kernel's count of this process's input and output, or -1.
	accounting = -1
)

func init() {
	content, err := os.ReadFile(os.Getenv(calls.Env))
	if err == nil && json.Unmarshal(content, &job) == nil && probe.IsTestProcess() {
		// Whichever of these fails, the worker is only left with less to compare.
		output, _ = os.Create(job.Output)
		accounting, _ = syscall.Open("/proc/self/io", syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	}
}

// Enter begins a call, given the wekufe's hits so far and pointers to the parameters and then the results.
// The caller defers the function that it returns.
func Enter(id int, hits uint64, variables ...any) (leave func()) {
	if output == nil || id != job.Enclosing && !calledByTest() || observed.Add(1) > maxObserved {
		return func() {}
	}
	var args, results []reflect.Value
	for i, pointer := range variables {
		if variable := reflect.ValueOf(pointer).Elem(); i < len(job.Functions[id].Params) {
			args = append(args, values.Copy(variable))
		} else {
			results = append(results, variable)
		}
	}
	o := observe(id, args, job.Details)
	if job.Wanted != nil && !job.Wanted[o.call.Key] {
		return func() {}
	}
	for i := range args {
		o.watchCallback(job.Functions[id].Params[i], reflect.ValueOf(variables[i]).Elem())
	}
	var seed values.Data
	plain, effects := false, 0
	if job.Wanted != nil && !job.Details {
		seed, plain = values.Encode(args)
		effects = countEffects()
	}
	return func() {
		panicked := recover()
		o.call.HadEffect = job.Wanted != nil && !job.Details && (effects < 0 || effects != countEffects())
		if plain && !o.call.HadEffect {
			o.call.Seed = &seed
		}
		if job.Wanted != nil || job.All || probe.Hits() != hits {
			o.call.Test, _ = probe.CurrentTest()
			write(o.end(results, panicked))
		}
		if panicked != nil {
			panic(panicked)
		}
	}
}

func calledByTest() bool {
	_, file, _, _ := runtime.Caller(3)
	return strings.HasSuffix(file, "_test.go")
}

// watchCallback replaces a parameter that is a function with one that also notes its calls.
func (o *observation) watchCallback(name string, parameter reflect.Value) {
	if parameter.Kind() != reflect.Func || parameter.IsNil() {
		return
	}
	given := values.Copy(parameter)
	parameter.Set(reflect.MakeFunc(given.Type(), func(args []reflect.Value) []reflect.Value {
		var texts []string
		for _, arg := range args {
			texts = append(texts, o.source(arg, false).Text)
		}
		mutex.Lock()
		if len(o.detail.Callbacks) < maxCallbacks {
			o.detail.Callbacks = append(o.detail.Callbacks, name+"("+strings.Join(texts, ", ")+")")
		}
		mutex.Unlock()
		if given.Type().IsVariadic() {
			return given.CallSlice(args)
		}
		return given.Call(args)
	}))
}

// countEffects counts the process's writes to files and sockets, less those to the output, and the paths that
// the project has given to package os. It is -1 where the kernel does not tell.
func countEffects() int {
	mutex.Lock()
	defer mutex.Unlock()
	var text [512]byte
	n, _ := syscall.Pread(accounting, text[:], 0)
	_, rest, _ := bytes.Cut(text[:max(n, 0)], []byte("syscw: "))
	count, _, _ := bytes.Cut(rest, []byte("\n"))
	writes, err := strconv.Atoi(string(count))
	if err != nil {
		return -1
	}
	return writes - len(written) + probe.Paths()
}

func write(call calls.Call) {
	mutex.Lock()
	defer mutex.Unlock()
	// A call is written again if it has an effect this time, or none.
	id := [2]uint64{call.Key, call.Outcome}
	if call.HadEffect {
		id[1]++
	}
	if !written[id] {
		written[id] = true
		_ = json.NewEncoder(output).Encode(call) // A lost line is a call that is not compared.
	}
}
