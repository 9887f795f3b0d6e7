//go:build go1.21

package recorder

import (
	"fmt"
	"hash/fnv"
	"reflect"
	"strconv"
	"strings"

	"github.com/kalku/action/workers/golang/inject/calls"
	"github.com/kalku/action/workers/golang/inject/values"
)

// observation is a call that has begun.
type observation struct {
	call     calls.Call
	function calls.Function
	args     []reflect.Value
	before   map[values.Fact]bool
	detail   calls.Detail
}

// observe notes the arguments of a call. Their source is written only with details.
func observe(id int, args []reflect.Value, details bool) *observation {
	o := &observation{call: calls.Call{Function: id}, function: job.Functions[id], args: args, before: map[values.Fact]bool{}}
	facts := o.factsOfArgs()
	for _, fact := range facts {
		o.before[fact.Fact] = true
	}
	o.call.Key = digest(facts, strconv.Itoa(id))
	if details {
		o.call.Detail = &o.detail
		for i, arg := range args {
			o.detail.Args = append(o.detail.Args, o.source(arg, i == 0 && o.function.Method))
		}
	}
	return o
}

// end notes what came of the call.
func (o *observation) end(results []reflect.Value, panicked any) calls.Call {
	if panicked != nil {
		o.detail.Panic, results = fmt.Sprintf("%q", fmt.Sprint(panicked)), nil
	}
	for i, result := range results {
		root := "got"
		if i > 0 {
			root += strconv.Itoa(i + 1)
		}
		for _, fact := range values.Facts(root, result, o.function.Package) {
			o.detail.Facts = append(o.detail.Facts, calls.Fact{Fact: fact, Root: root, Result: i + 1})
		}
		if o.call.Detail != nil {
			o.detail.Results = append(o.detail.Results, o.source(result, false))
		}
	}
	o.detail.Facts = append(o.detail.Facts, o.factsOfArgs()...)
	o.call.Outcome = digest(o.detail.Facts, o.detail.Panic+strings.Join(o.detail.Callbacks, "\n"))
	return o.call
}

func (o *observation) factsOfArgs() (facts []calls.Fact) {
	for i, arg := range o.args {
		// A test would hold the value in a variable of its own type.
		if arg.Kind() == reflect.Interface && !arg.IsNil() && arg.Type().Name() != "error" {
			arg = arg.Elem()
		}
		for _, fact := range values.Facts(o.function.Params[i], arg, o.function.Package) {
			facts = append(facts, calls.Fact{Fact: fact, Root: o.function.Params[i], Unchanged: o.before[fact]})
		}
	}
	return facts
}

func (o *observation) source(v reflect.Value, typed bool) calls.Source {
	printer := values.Printer{Package: o.function.Package}
	source := calls.Source{Text: printer.Source(v, typed), Imports: printer.Imports, Partial: printer.Partial}
	if v.Kind() == reflect.Interface && !v.IsNil() {
		v = v.Elem()
	}
	source.Type = (&values.Printer{Package: o.function.Package}).Type(v.Type())
	return source
}

func digest(facts []calls.Fact, more string) uint64 {
	hash := fnv.New64a()
	for _, fact := range facts {
		hash.Write([]byte(fact.Expr + "\x00" + fact.Value + "\x00"))
	}
	hash.Write([]byte(more))
	return hash.Sum64()
}
