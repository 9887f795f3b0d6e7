package judge

import (
	"maps"
	"math/big"
	"slices"

	"github.com/kalku/action/internal/protocol"
)

// Trace is the units of code and the test files that a verdict rests on.
type Trace struct {
	// Units has a bit for each, by its place in the worker's list.
	Units big.Int
	// Known is false when some cast did not say what it entered.
	Known bool
	// Settled says that no test but those that reach the wekufe could see it.
	Settled bool
	// sources are those of its tests, unless one has none.
	sources    map[string]bool
	anySources bool
}

// Sources returns the test files, as a test lists them. None stands for all.
func (t *Trace) Sources() []string {
	if t.anySources {
		return nil
	}
	return slices.Sorted(maps.Keys(t.sources))
}

func (t *Trace) addSources(sources []string) {
	if t.anySources = t.anySources || len(sources) == 0; t.sources == nil {
		t.sources = map[string]bool{}
	}
	for _, source := range sources {
		t.sources[source] = true
	}
}

func (t *Trace) add(r reply) {
	t.Known = t.Known && r.Entered != nil
	t.addUnits(r.Entered)
	for _, test := range r.chosen.Tests {
		// What they enter with no wekufe counts too: the control and the worker's reasoning rest on it.
		if r.Status != protocol.Failed || test.ID == r.Test || slices.Contains(r.Ran, test.ID) {
			t.addSources(test.Sources)
			t.addUnits(test.Entered)
			t.addUnits(test.Suite.Entered)
		}
	}
}

func (t *Trace) addUnits(units []int) {
	for _, unit := range units {
		if unit < 0 || unit > protocol.MaxLine {
			t.Known = false
			return
		}
		t.Units.SetBit(&t.Units, unit, 1)
	}
}
