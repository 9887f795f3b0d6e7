package engine

import (
	"fmt"
	"math/big"
	"slices"
	"sort"

	"github.com/kalku/action/internal/cache"
	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/internal/report"
)

// ledger is the verdicts saved for all versions of a project that differ only inside units.
type ledger struct {
	// Units are the versions of units met so far; a record's Entered has a bit for each.
	Units   []cache.Key
	Records map[string]record
	// Reaching names the tests that reached the sites of the latest baseline.
	Reaching []string
}

// record is one saved verdict.
type record struct {
	// Tree is the exact version that it is known to hold for.
	Tree          cache.Key
	Outcome       report.Outcome
	Why           string
	KilledBy      *string
	CoveringTests []string
	CoveringCount int

	// With Entered set it also holds while those units are the same, and Tests still describes the baseline.
	Entered *big.Int
	Killer  string
	Settled bool
	Tests   cache.Key
}

// trace gathers the units that a verdict depends on, by their place in the worker's list.
type trace struct {
	units big.Int
	// lost is set when some cast did not say what it entered.
	lost    bool
	settled bool
}

func (t *trace) note(chosen selection, result protocol.Result) {
	t.lost = t.lost || result.Entered == nil
	t.settled = result.Settled && !chosen.inOrder
	t.add(result.Entered)
	for _, one := range chosen.tests {
		// What they enter with no wekufe counts too: the control and the worker's reasoning rest on it.
		if result.Status != protocol.Failed || slices.Contains(result.Ran, one.ID) {
			t.add(one.Entered)
			t.add(one.suite.Entered)
		}
	}
}

func (t *trace) add(units []int) {
	for _, unit := range units {
		if unit < 0 || unit > protocol.MaxLine {
			t.lost = true
			return
		}
		t.units.SetBit(&t.units, unit, 1)
	}
}

// recall is a project's ledger, opened for one run. A nil recall remembers nothing.
type recall struct {
	store     cache.Store
	key, tree cache.Key
	ledger    ledger
	units     []protocol.Unit
	// byFile holds places in units, in the order of the file.
	byFile map[string][]int
	// bit maps each unit to its place in the ledger; present has the bits of all of them.
	bit     []int
	present big.Int
}

func (m *memory) recall(p *project, known inventory, tree string) (*recall, error) {
	if m == nil || known.Prepared.Fingerprint == "" {
		return nil, nil
	}
	units, outside := known.Found.Units, cache.KeyOf(known.Prepared.Fingerprint, known.Outside)
	byFile := unitsByFile(units)
	rest, keys, err := m.withoutUnits(tree, units, byFile)
	if err != nil {
		return nil, err
	}
	r := &recall{store: m.store, key: m.key(p, outside, rest), tree: m.key(p, outside, m.files), units: units, byFile: byFile}
	// A ledger that is mostly of versions long gone starts afresh.
	if r.ledger, _ = cache.Load[ledger](m.store, r.key); r.ledger.Records == nil || len(r.ledger.Units) > 4*len(units)+1000 {
		r.ledger = ledger{Records: map[string]record{}}
	}
	bits := map[cache.Key]int{}
	for bit, key := range r.ledger.Units {
		bits[key] = bit
	}
	for _, key := range keys {
		bit, ok := bits[key]
		if !ok {
			bit, r.ledger.Units = len(r.ledger.Units), append(r.ledger.Units, key)
		}
		r.bit = append(r.bit, bit)
		r.present.SetBit(&r.present, bit, 1)
	}
	return r, nil
}

// name tells a site from one that took over its id, and returns the unit around it, or -1.
func (r *recall) name(j *job) (name string, unit int) {
	name = fmt.Sprintf("%s %s %q", j.wekufe.ID, j.wekufe.Fingerprint, j.site.Replacement)
	units := r.byFile[j.site.File]
	at := sort.Search(len(units), func(i int) bool { return j.site.Start < r.units[units[i]].End })
	if at == len(units) || j.site.Start < r.units[units[at]].Start {
		return name, -1
	}
	return fmt.Sprint(name, j.site.Start-r.units[units[at]].Start), units[at]
}

// unchanged gives a job its saved verdict if nothing at all has changed since.
func (r *recall) unchanged(j *job) bool {
	if r == nil {
		return false
	}
	name, _ := r.name(j)
	saved, ok := r.ledger.Records[name]
	if !ok || saved.Tree != r.tree {
		return false
	}
	j.wekufe.CoveringTests, j.wekufe.CoveringCount = saved.CoveringTests, saved.CoveringCount
	j.reuse(saved)
	return true
}

// unaffected does so, after the baseline, if its tests and the code that they ran are the same.
func (r *recall) unaffected(j *job) bool {
	if r == nil {
		return false
	}
	name, _ := r.name(j)
	saved := r.ledger.Records[name]
	if saved.Entered == nil || new(big.Int).AndNot(saved.Entered, &r.present).Sign() != 0 || saved.Tests != j.testsBehind(saved) {
		return false
	}
	j.reuse(saved)
	saved.Tree, saved.CoveringTests, saved.CoveringCount = r.tree, j.wekufe.CoveringTests, j.wekufe.CoveringCount
	r.ledger.Records[name] = saved
	return true
}

func (j *job) reuse(saved record) {
	w := &j.wekufe
	w.Outcome, w.Why, w.KilledBy, w.Cached = saved.Outcome, saved.Why, saved.KilledBy, true
}

// testsBehind stands for the passing tests that a verdict rests on: a kill on its killer alone.
func (j *job) testsBehind(saved record) cache.Key {
	ids := idsOf(witnesses(j.ran.all(), func(one *test) bool { return !saved.Settled && !one.Stateless }))
	if saved.Outcome == report.Killed {
		return cache.KeyOf(slices.Contains(ids, saved.Killer))
	}
	return cache.KeyOf(ids, idsOf(j.mattered.all()), j.whyItSurvived())
}

func idsOf(tests []*test) []string {
	ids := make([]string, len(tests))
	for i, one := range tests {
		ids[i] = one.ID
	}
	return ids
}

// save adds the verdicts that were reached in this run.
func (r *recall) save(jobs []*job, reaching []string) error {
	if r == nil {
		return nil
	}
	r.ledger.Reaching = reaching
	for _, j := range jobs {
		w := j.wekufe
		if w.Cached || slices.Contains([]report.Outcome{report.NotRun, report.Error, report.Nondeterministic}, w.Outcome) {
			continue
		}
		name, own := r.name(j)
		saved := record{Tree: r.tree, Outcome: w.Outcome, Why: w.Why, KilledBy: w.KilledBy, CoveringTests: w.CoveringTests, CoveringCount: w.CoveringCount}
		if t := j.verdict.trace; t != nil && !t.lost && t.units.BitLen() <= len(r.units) {
			saved.Entered, saved.Settled = new(big.Int), t.settled
			for unit, bit := range r.bit {
				if unit == own || t.units.Bit(unit) == 1 {
					saved.Entered.SetBit(saved.Entered, bit, 1)
				}
			}
			if w.Outcome == report.Killed {
				saved.Killer = j.verdict.killer.ID
			}
			saved.Tests = j.testsBehind(saved)
		}
		r.ledger.Records[name] = saved
	}
	return r.store.Save(r.key, r.ledger)
}
