package verdictcache

import (
	"maps"
	"path"
	"slices"
	"sort"
	"strings"

	"github.com/kalku/action/internal/cache"
	"github.com/kalku/action/internal/protocol"
)

// Version is a project as it stands, cut into the parts that an edit can change by themselves: its units, its test files, and the rest.
type Version struct {
	inputs Inputs
	// project stands for all but the tree.
	project cache.Key
	units   []protocol.Unit
	keys    []cache.Key
	byFile  map[string][]int
	// outlines describes each file that has units, without their text.
	outlines map[string]string
	// isTest tells the files that hold nothing but tests, and testFiles lists those without units.
	isTest    func(file string) bool
	testFiles []string
	// sourcesKeys remembers sourcesKey's answers, since many verdicts rest on the same files.
	sourcesKeys map[string]cache.Key
}

// ReadVersion returns the zero value where nothing may be cached.
func ReadVersion(in Inputs, project string, known Inventory, isTest func(file string) bool) (v Version, err error) {
	if !in.enabled() || !known.Cacheable() {
		return Version{}, nil
	}
	v = Version{
		inputs: in, project: in.key(project, known.Prepared.Fingerprint, known.Outside),
		units: known.Found.Units, byFile: unitsByFile(known.Found.Units), isTest: isTest, sourcesKeys: map[string]cache.Key{},
	}
	for _, file := range slices.Sorted(maps.Keys(in.files)) {
		if isTest(file) && v.byFile[file] == nil {
			v.testFiles = append(v.testFiles, file)
		}
	}
	v.outlines, v.keys, err = in.outline(v.units, v.byFile)
	return v, err
}

// Cacheable reports whether anything of this version can be saved.
func (v Version) Cacheable() bool { return v.inputs.enabled() }

// Units are those that the workers should trace.
func (v Version) Units() []protocol.Unit { return v.units }

// rest stands for the tree without its units and test files.
func (v Version) rest() cache.Key {
	files := maps.Clone(v.inputs.files)
	maps.Copy(files, v.outlines)
	for _, file := range v.testFiles {
		delete(files, file)
	}
	return cache.KeyOf(v.project, files)
}

// unitAround returns the place of the unit that holds a site, or -1.
func (v Version) unitAround(site protocol.Site) int {
	units := v.byFile[site.File]
	at := sort.Search(len(units), func(i int) bool { return site.Start < v.units[units[i]].End })
	if at == len(units) || site.Start < v.units[units[at]].Start {
		return -1
	}
	return units[at]
}

// sourcesKey stands for the content of the test files that some sources name.
func (v Version) sourcesKey(sources []string) cache.Key {
	asked := strings.Join(sources, "\x00")
	if key, known := v.sourcesKeys[asked]; known {
		return key
	}
	var parts []any
	for _, file := range v.testFiles {
		if names(sources, file) {
			parts = append(parts, file, v.inputs.files[file])
		}
	}
	v.sourcesKeys[asked] = cache.KeyOf(parts...)
	return v.sourcesKeys[asked]
}

// names reports whether a test's sources take in a test file. With none, they take in all.
func names(sources []string, file string) bool {
	return len(sources) == 0 || slices.ContainsFunc(sources, func(source string) bool {
		return source == file || (strings.HasSuffix(source, "/") && path.Clean("./"+source) == path.Dir(file))
	})
}
