package verdictcache

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/kalku/action/internal/cache"
	"github.com/kalku/action/internal/protocol"
)

// Origin tells the two baselines that are kept of a project.
type Origin string

// The last run's is likely to be the nearest, but may be of few tests.
const (
	OfAllTests Origin = "all tests"
	OfLastRun  Origin = "last run"
)

// savedBaseline is a baseline with the version that it is of.
type savedBaseline struct {
	Files, Outlines map[string]string
	Units           []cache.Key
	UnitFiles       []string
	// Tests is JSON, which keeps an empty list apart from none. Only the suites' Entered is kept.
	Tests         []byte
	SuitesEntered map[string][]int
	Traced        bool
}

// SaveBaseline keeps which units each test entered.
func SaveBaseline(v Version, origin Origin, baseline protocol.Baseline) (err error) {
	if !v.Cacheable() {
		return nil
	}
	saved := savedBaseline{Files: v.inputs.files, Outlines: v.outlines, Units: v.keys, SuitesEntered: map[string][]int{}, Traced: baseline.Traced}
	for _, unit := range v.units {
		saved.UnitFiles = append(saved.UnitFiles, unit.File)
	}
	for _, s := range baseline.Suites {
		saved.SuitesEntered[s.ID] = s.Entered
	}
	tests := slices.Clone(baseline.Tests)
	for i := range tests {
		tests[i].Reached, tests[i].Inert, tests[i].Changed = nil, nil, nil
	}
	if saved.Tests, err = json.Marshal(tests); err != nil {
		return err
	}
	return v.inputs.store.Save(cache.KeyOf(v.project, origin), saved)
}

// Unaffected is the tests of a saved baseline that can neither reach some sites, nor have been changed by the edits since.
type Unaffected struct {
	// tests have their Entered by the present units, and place gives the saved order of all tests.
	tests  []protocol.Test
	place  map[string]int
	traced bool
}

// FindUnaffected takes the saved baseline that spares the most time.
func FindUnaffected(v Version, sites []protocol.Site) (best Unaffected) {
	if !v.Cacheable() {
		return best
	}
	for _, origin := range []Origin{OfAllTests, OfLastRun} {
		if saved, found := cache.Load[savedBaseline](v.inputs.store, cache.KeyOf(v.project, origin)); found {
			if u := saved.unaffected(v, sites); u.milliseconds() >= best.milliseconds() && len(u.tests) > 0 {
				best = u
			}
		}
	}
	return best
}

func (s savedBaseline) unaffected(v Version, sites []protocol.Site) Unaffected {
	var tests []protocol.Test
	if json.Unmarshal(s.Tests, &tests) != nil {
		return Unaffected{}
	}
	editedTests, confined := s.editedTestFiles(v, tests)
	same, traced := s.sameUnits(v, sites)
	if !confined || !traced {
		return Unaffected{}
	}
	isAffected := func(unit int) bool { return unit < 0 || unit >= len(same) || same[unit] < 0 }
	u := Unaffected{place: map[string]int{}, traced: s.Traced}
	for i, t := range tests {
		u.place[t.ID] = i
		// A test that failed is run again, so that every run names it.
		if t.Status == protocol.Failed || slices.ContainsFunc(t.Entered, isAffected) || slices.ContainsFunc(s.SuitesEntered[t.Suite], isAffected) ||
			slices.ContainsFunc(editedTests, func(file string) bool { return names(t.Sources, file) }) {
			continue
		}
		var entered []int
		for _, unit := range t.Entered {
			if same[unit] < len(v.units) {
				entered = append(entered, same[unit])
			}
		}
		t.Entered = entered
		u.tests = append(u.tests, t)
	}
	return u
}

// editedTestFiles also reports whether all other edits lie inside units.
func (s savedBaseline) editedTestFiles(v Version, tests []protocol.Test) (edited []string, confined bool) {
	all := maps.Clone(s.Files)
	maps.Copy(all, v.inputs.files)
	for file := range all {
		before, now := s.Files[file], v.inputs.files[file]
		switch {
		case before == now, cmp.Or(before, now) == cache.Folder:
		case s.Outlines[file] != "" && s.Outlines[file] == v.outlines[file]:
		case v.isTest(file) || slices.ContainsFunc(tests, func(t protocol.Test) bool { return slices.Contains(t.Sources, file) }):
			edited = append(edited, file)
		default:
			return nil, false
		}
	}
	return edited, true
}

// sameUnits gives the present place of each saved unit: -1 if it may have changed or holds a site, and one past the last if it is
// no longer traced. It also reports whether every site lies in a unit, and the saved baseline traced all that this one does.
func (s savedBaseline) sameUnits(v Version, sites []protocol.Site) (same []int, traced bool) {
	present, saved := map[cache.Key]int{}, map[cache.Key]bool{}
	for _, key := range s.Units {
		saved[key] = true
	}
	for i, key := range v.keys {
		if file := v.units[i].File; !saved[key] && s.Files[file] == v.inputs.files[file] {
			return nil, false
		}
		present[key] = i
	}
	for _, site := range sites {
		unit := v.unitAround(site)
		if unit < 0 {
			return nil, false
		}
		present[v.keys[unit]] = -1
	}
	for i, key := range s.Units {
		place, found := present[key]
		if file := s.UnitFiles[i]; !found && s.Files[file] != v.inputs.files[file] {
			place = -1
		} else if !found {
			place = len(v.units)
		}
		same = append(same, place)
	}
	return same, true
}

func (u Unaffected) milliseconds() (total float64) {
	for _, t := range u.tests {
		total += t.MS
	}
	return total
}

// IDs are those of the tests.
func (u Unaffected) IDs() (ids []string) {
	for _, t := range u.tests {
		ids = append(ids, t.ID)
	}
	return ids
}

// Complete puts the tests among those of a baseline that skipped them, in their saved order. A suite in which no test ran stays out.
func (u Unaffected) Complete(part protocol.Baseline) protocol.Baseline {
	type placed struct {
		protocol.Test
		suite, place int
	}
	suites, ran, reached := map[string]int{}, map[string]bool{}, map[string]int{}
	for i, s := range part.Suites {
		suites[s.ID] = i
	}
	var all []placed
	for _, t := range part.Tests {
		// A new or moved test stays behind the one that ran before it.
		ran[t.ID], reached[t.Suite] = true, max(reached[t.Suite], u.place[t.ID])
		all = append(all, placed{t, suites[t.Suite], reached[t.Suite]})
	}
	for _, t := range u.tests {
		if suite, found := suites[t.Suite]; found && !ran[t.ID] {
			all = append(all, placed{t, suite, u.place[t.ID]})
		}
	}
	slices.SortStableFunc(all, func(a, b placed) int { return cmp.Or(a.suite-b.suite, a.place-b.place) })
	part.Tests, part.Traced = nil, part.Traced && u.traced
	for _, t := range all {
		part.Tests = append(part.Tests, t.Test)
	}
	return part
}
