// Package diffscope turns git and diffs into the lines that a run is about.
package diffscope

import "slices"

// Scope is the files in a run, by path from the repository's root with slashes.
type Scope map[string]Lines

// Lines is the lines of one file that are in a run.
type Lines struct {
	// Whole takes in every line, and leaves Ranges unread.
	Whole bool `json:"whole,omitempty"`
	// Ranges are sorted and do not overlap.
	Ranges []Range `json:"ranges,omitempty"`
}

// Range is the lines from First to Last, both included, counted from 1.
type Range struct {
	First int `json:"first"`
	Last  int `json:"last"`
}

// Overlap reports whether any line from first to last is in the run.
func (l Lines) Overlap(first, last int) bool {
	if l.Whole {
		return true
	}
	i, _ := slices.BinarySearchFunc(l.Ranges, first, func(r Range, line int) int { return r.Last - line })
	return i < len(l.Ranges) && l.Ranges[i].First <= last
}
