package verdictcache

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/kalku/action/internal/cache"
	"github.com/kalku/action/internal/engine/coverage"
	"github.com/kalku/action/internal/engine/judge"
	"github.com/kalku/action/internal/engine/plan"
	"github.com/kalku/action/internal/engine/selection"
	"github.com/kalku/action/internal/engine/witness"
	"github.com/kalku/action/internal/report"
)

// cacheFile is the verdicts saved for all versions of a project that differ only inside units.
type cacheFile struct {
	// Units are the versions of units met so far; a record's Entered has a bit for each.
	Units   []cache.Key
	Records map[string]record
	Notes   Notes
	// TestFiles stands for the content of each, as it was when this was saved.
	TestFiles map[string]string
}

// Notes is what a run that reuses verdicts would have learned from the latest baseline.
type Notes struct {
	// Reaching names the tests that reached its sites, and KnownFailures those that failed and are allowed to.
	Reaching, KnownFailures []string
}

// record is one saved verdict. One that is not_run was left out of a sample.
type record struct {
	// Tree is the exact version that it is known to hold for.
	Tree          cache.Key
	Outcome       report.Outcome
	Why           string
	KilledBy      *string
	CoveringTests []string
	CoveringCount int
	// Search holds only for Tree: varied arguments may have entered any code.
	Search search

	// With Entered set it also holds while those units are the same, Written still stands for
	// the test files that Sources names, and Tests still describes the baseline.
	Entered *big.Int
	Sources []string
	Written cache.Key
	Killer  string
	Settled bool
	Tests   cache.Key
}

// search is what was found out about a survivor.
type search struct {
	Depth    witness.Depth
	Compared bool
	Witness  *report.Witness
	Offered  *report.OfferedTest
}

// Verdicts is one project's saved verdicts, opened for one run.
type Verdicts struct {
	version   Version
	key, tree cache.Key
	file      cacheFile
	// bit maps each unit to its place in the file; present has the bits of all of them.
	bit     []int
	present big.Int
	// editedTests are the test files that differ from those of the last run.
	editedTests []string
}

// Open returns the verdicts of a project. Where caching is off, it has none and saves none.
func Open(version Version) *Verdicts {
	if !version.Cacheable() {
		return &Verdicts{file: cacheFile{Records: map[string]record{}}}
	}
	v := &Verdicts{version: version, key: version.rest(), tree: cache.KeyOf(version.project, version.inputs.files)}
	// A file that is mostly of versions long gone starts afresh.
	if v.file, _ = cache.Load[cacheFile](version.inputs.store, v.key); v.file.Records == nil || len(v.file.Units) > 4*len(version.units)+1000 {
		v.file = cacheFile{Records: map[string]record{}}
	}
	bits := map[cache.Key]int{}
	for bit, key := range v.file.Units {
		bits[key] = bit
	}
	for _, key := range version.keys {
		bit, ok := bits[key]
		if !ok {
			bit, v.file.Units = len(v.file.Units), append(v.file.Units, key)
		}
		v.bit = append(v.bit, bit)
		v.present.SetBit(&v.present, bit, 1)
	}
	before := v.file.TestFiles
	v.file.TestFiles = map[string]string{}
	for _, file := range version.testFiles {
		if v.file.TestFiles[file] = version.inputs.files[file]; before[file] != v.file.TestFiles[file] {
			v.editedTests = append(v.editedTests, file)
		}
	}
	return v
}

// Notes are those of the run that last saved.
func (v *Verdicts) Notes() Notes { return v.file.Notes }

// name is a job's key among the records, with the unit around it or -1. An id alone would not
// do: after an edit it can belong to another site.
func (v *Verdicts) name(j plan.Job) (name string, unit int) {
	name = fmt.Sprintf("%s %s %q", j.Wekufe.ID, j.Wekufe.Fingerprint, j.Site.Replacement)
	if unit = v.version.unitAround(j.Site); unit < 0 {
		return name, unit
	}
	return fmt.Sprint(name, j.Site.Start-v.version.units[unit].Start), unit
}

// IfSameTree returns the job's wekufe with its saved verdict, if nothing at all has changed since.
// A survivor must also have been searched as deeply as is needed.
func (v *Verdicts) IfSameTree(j plan.Job, needed witness.Depth) (report.Wekufe, bool) {
	name, _ := v.name(j)
	saved, ok := v.file.Records[name]
	if !ok || saved.Tree != v.tree || (saved.Outcome == report.Survived && saved.Search.Depth < needed) {
		return j.Wekufe, false
	}
	j.Wekufe.CoveringTests, j.Wekufe.CoveringCount = saved.CoveringTests, saved.CoveringCount
	j.Wekufe.Searched, j.Wekufe.Witness, j.Wekufe.OfferedTest = saved.Search.Compared, saved.Search.Witness, saved.Search.Offered
	return saved.applyTo(j.Wekufe), true
}

// IfSameUnits returns it if the verdict's tests, and the code that they ran, are the same in this baseline.
// The verdict then holds for the present tree too.
func (v *Verdicts) IfSameUnits(j plan.Job, reach coverage.Reach) (report.Wekufe, bool) {
	name, _ := v.name(j)
	saved := v.file.Records[name]
	if saved.Entered == nil || new(big.Int).AndNot(saved.Entered, &v.present).Sign() != 0 ||
		saved.Written != v.version.sourcesKey(saved.Sources) || saved.Tests != saved.testsBehind(j, reach) {
		return j.Wekufe, false
	}
	saved.Tree, saved.CoveringTests, saved.CoveringCount = v.tree, j.Wekufe.CoveringTests, j.Wekufe.CoveringCount
	saved.Search = search{}
	v.file.Records[name] = saved
	return saved.applyTo(j.Wekufe), true
}

// Earlier returns what the job's saved verdict suggests, when it no longer holds.
func (v *Verdicts) Earlier(j plan.Job, reach coverage.Reach) selection.Earlier {
	name, _ := v.name(j)
	saved, found := v.file.Records[name]
	if !found {
		return selection.Earlier{}
	}
	earlier := selection.Earlier{Survived: saved.Outcome == report.Survived, Likely: map[*coverage.Test]bool{}}
	for _, t := range reach.MayKill.All() {
		isItsFile := func(file string) bool { return len(t.Sources) > 0 && names(t.Sources, file) }
		if t.ID == saved.Killer || (earlier.Survived && slices.ContainsFunc(v.editedTests, isItsFile)) {
			earlier.Likely[t] = true
		}
	}
	return earlier
}

func (r record) applyTo(w report.Wekufe) report.Wekufe {
	w.Outcome, w.Why, w.KilledBy, w.Cached = r.Outcome, r.Why, r.KilledBy, true
	return w
}

// testsBehind stands for what the baseline says of the tests that a verdict rests on. A kill rests on its killer alone.
func (r record) testsBehind(j plan.Job, reach coverage.Reach) cache.Key {
	tests := coverage.WithSuiteMates(reach.Ran.All(), func(t *coverage.Test) bool { return !r.Settled && !t.Stateless })
	if r.Outcome == report.Killed {
		return cache.KeyOf(slices.Contains(coverage.IDs(tests), r.Killer))
	}
	// An edit elsewhere can make state flow between tests where none did.
	var flow []any
	for _, t := range coverage.InOrder(append(tests, coverage.EarlierWriters(tests)...)) {
		flow = append(flow, t.ID, t.Stateless, t.Sees, t.Leaves)
	}
	return cache.KeyOf(flow, coverage.IDs(reach.MayKill.All()), reach.WhyItSurvived(j.Site.Spell))
}

// Add notes a job's outcome in this run. verdict is the zero value for one that was not cast.
func (v *Verdicts) Add(j plan.Job, reach coverage.Reach, verdict judge.Verdict) {
	w := j.Wekufe
	name, own := v.name(j)
	if !v.version.Cacheable() || verdict.Momentary || w.Outcome == report.Error || w.Outcome == report.Nondeterministic {
		delete(v.file.Records, name)
		return
	}
	saved := record{Tree: v.tree, Outcome: w.Outcome, Why: w.Why, KilledBy: w.KilledBy, CoveringTests: w.CoveringTests, CoveringCount: w.CoveringCount}
	if t := &verdict.Trace; t.Known && t.Units.BitLen() <= len(v.bit) {
		saved.Entered, saved.Settled = new(big.Int), t.Settled
		saved.Sources, saved.Written = t.Sources(), v.version.sourcesKey(t.Sources())
		for unit, bit := range v.bit {
			if unit == own || t.Units.Bit(unit) == 1 {
				saved.Entered.SetBit(saved.Entered, bit, 1)
			}
		}
		if w.Outcome == report.Killed {
			saved.Killer = verdict.Killer.ID
		}
		saved.Tests = saved.testsBehind(j, reach)
	}
	v.file.Records[name] = saved
}

// AddSearch notes what the job's wekufe has been given by a search.
func (v *Verdicts) AddSearch(j plan.Job, depth witness.Depth) {
	name, _ := v.name(j)
	if saved, ok := v.file.Records[name]; ok {
		saved.Search = search{depth, j.Wekufe.Searched, j.Wekufe.Witness, j.Wekufe.OfferedTest}
		v.file.Records[name] = saved
	}
}

// Save writes the verdicts.
func (v *Verdicts) Save(notes Notes) error {
	if !v.version.Cacheable() {
		return nil
	}
	v.file.Notes = notes
	return v.version.inputs.store.Save(v.key, v.file)
}
