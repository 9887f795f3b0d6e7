//go:build go1.21

// Package probe is what rewritten code calls at each site. Every function gives the
// original's result unless its key is the active one. None is inlined, which keeps builds short.
package probe

import (
	"sync/atomic"

	"github.com/kalku/action/workers/golang/inject/shm"
)

type ordered interface{ number | ~string }

// visit records that a site ran, and reports whether it is the active one.
//
//go:noinline
//go:norace
func visit(key uint32, infected bool) bool {
	if key == active {
		Record.Hits++
		if test, ok := CurrentTest(); ok {
			Record.LastHitBy = uint32(test) + 1
		}
		return true
	}
	if tracing {
		trace(key, infected)
	} else if other := otherOn(key); other != nil {
		other.Hits++
		return true
	}
	return false
}

//go:norace
func otherOn(key uint32) *shm.Other {
	for i := range others {
		if others[i].Key == key {
			return &others[i]
		}
	}
	return nil
}

// On reports whether the site is active, and counts as reaching it.
//
//go:noinline
func On(key uint32) bool { return visit(key, true) }

// Off reports whether the site is inactive, without counting as reaching it.
//
//go:noinline
func Off(key uint32) bool { return key != active && otherOn(key) == nil || !visit(key, true) }

// Pick chooses between a constant's two values.
//
//go:noinline
func Pick[T any](key uint32, changed, original T) T {
	if visit(key, true) {
		return changed
	}
	return original
}

// Gate turns a channel or an interface value into nil, which its clause never takes.
//
//go:noinline
func Gate[T any](key uint32, value T) (gated T) {
	if Off(key) {
		return value
	}
	return gated
}

// Left is the left operand of && (goesOn is true) or || (goesOn is false). Inverting both operands,
// and the result with Off, swaps the operator and keeps its short circuit.
//
//go:noinline
func Left(key uint32, goesOn, value bool) bool {
	if value == goesOn {
		countUnfinished(key, 1)
	}
	return visit(key, value != goesOn) != value
}

// Right is the right operand that goes with Left.
//
//go:noinline
func Right(key uint32, goesOn, value bool) bool {
	countUnfinished(key, -1)
	return visit(key, value != goesOn) != value
}

// BeginCase is Off for a case whose expression might panic. EndCase gets that expression's value.
//
//go:noinline
func BeginCase(key uint32) bool {
	countUnfinished(key, 1)
	return Off(key)
}

// EndCase returns whether the case matches.
//
//go:noinline
func EndCase(key uint32, matches bool) bool {
	countUnfinished(key, -1)
	return matches
}

func countUnfinished(key uint32, change int32) {
	if tracing {
		atomic.AddInt32(&Record.Counts[key].Unfinished, change)
	}
}

// Less is a < b, or a <= b.
//
//go:noinline
func Less[T ordered](key uint32, a, b T) bool { return visit(key, a == b) && a == b || a < b }

// Greater is a > b, or a >= b.
//
//go:noinline
func Greater[T ordered](key uint32, a, b T) bool { return visit(key, a == b) && a == b || a > b }

// AtMost is a <= b, or a < b.
//
//go:noinline
func AtMost[T ordered](key uint32, a, b T) bool { return !visit(key, a == b) && a == b || a < b }

// AtLeast is a >= b, or a > b.
//
//go:noinline
func AtLeast[T ordered](key uint32, a, b T) bool { return !visit(key, a == b) && a == b || a > b }
