package golang

import (
	"bytes"
	"encoding/gob"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/kalku/action/workers/golang/effects"
	"github.com/kalku/action/workers/golang/inject/shm"
	"github.com/kalku/action/workers/golang/project"
	"github.com/kalku/action/workers/golang/suite"
)

// The files that the lead leaves for the other workers.
const (
	planFile  = "go-plan"
	factsFile = "go-facts"
)

// plan is what the lead has built.
type plan struct {
	Toolchain project.Toolchain
	Suites    []*built
	// Sites have the keys from 1, and the traced Units those after them.
	Sites, Units int
	// Rebuilds holds the keys of the sites that are not in the schema.
	Rebuilds map[int]bool
}

func (p *plan) keys() int { return p.Sites + p.Units }

// split parts sorted keys into those of sites and the numbers of units.
func (p *plan) split(keys []int) (sites, units []int) {
	i, _ := slices.BinarySearch(keys, p.Sites+1)
	for _, key := range keys[i:] {
		units = append(units, key-p.Sites-1)
	}
	return keys[:i], units
}

// built is a suite compiled with the schema.
type built struct {
	*suite.Suite
	Overlay suite.Overlay
	Binary  string
	// Untraced holds the keys of the sites that it may see with no probe to say so.
	Untraced []int
}

// facts is what the baseline showed.
type facts struct {
	// Tests are by id.
	Tests map[string]*fact
	// Shared holds, for each suite of the plan, the sorted keys that all its tests can see.
	Shared [][]int
	// Runs counts how often each site ran, by key.
	Runs []uint64
}

// fact is what is known of one test.
type fact struct {
	// Suite is a place in the plan.
	Suite   int
	Name    string
	Effects effects.Effects
	Access  suite.Access
	// Entry is its record in the baseline.
	Entry shm.Entry
	// Reached and Infected are sorted keys, and leave out what the suite's start-up reaches.
	Reached, Infected []int
	// Fragile says that it passes only without the schema, as one that counts allocations may.
	Fragile bool
}

func (f *fact) took() time.Duration { return time.Duration(f.Entry.Nanos) }

func (f *fact) reaches(key int) bool { return has(f.Reached, key) }

func (f *fact) infected(key int) bool { return has(f.Infected, key) }

func has(sorted []int, key int) bool {
	_, found := slices.BinarySearch(sorted, key)
	return found
}

func (w *worker) share(name string, value any) error {
	var content bytes.Buffer
	if err := gob.NewEncoder(&content).Encode(value); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(w.hello.Shared, name), content.Bytes(), 0o644)
}

func (w *worker) load(name string, into any) error {
	content, err := os.ReadFile(filepath.Join(w.hello.Shared, name))
	if err != nil {
		return err
	}
	return gob.NewDecoder(bytes.NewReader(content)).Decode(into)
}
