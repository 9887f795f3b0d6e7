package golang

import (
	"bytes"
	"encoding/gob"
	"os"
	"path/filepath"
	"slices"

	"github.com/kalku/action/workers/golang/project"
	"github.com/kalku/action/workers/golang/suite"
	"github.com/kalku/action/workers/golang/witness"
)

// planFile is where the lead leaves its plan for the other workers.
const planFile = "go-plan"

// plan is what the lead has built.
type plan struct {
	Toolchain project.Toolchain
	// Programs are the names of the repository's main packages.
	Programs []string
	Suites   []*builtSuite
	// Sites have the keys from 1, and the traced Units those after them.
	Sites, Units int
	// LostUnits says that the units which kalku asked for are not traced.
	LostUnits bool
	// SlowPath holds the keys of the sites that are not in the schema.
	SlowPath map[int]bool
	// OutsideFunctions holds those of the sites in constants and package-level variables.
	OutsideFunctions map[int]bool
	// Functions are those whose calls are compared in the search for a witness.
	Functions []witness.Function
}

// builtSuite is a suite compiled with the schema.
type builtSuite struct {
	*suite.Suite
	Overlay suite.Overlay
	Binary  string
	// Untraced holds the keys of the sites that its tests may reach with no probe to say so.
	Untraced []int
	// SkipProbes holds the files that call t.Skip, rewritten to record only that, for builds on the slow path.
	SkipProbes suite.Overlay
	// Recording holds the files of the schema with the Functions rewritten too.
	Recording suite.Overlay
}

func (p *plan) maxKey() int { return p.Sites + p.Units }

func (p *plan) allUnits() []int {
	units := make([]int, p.Units)
	for i := range units {
		units[i] = i
	}
	return units
}

// split separates sorted keys into those of sites and the numbers of units.
func (p *plan) split(keys []int) (sites, units []int) {
	i, _ := slices.BinarySearch(keys, p.Sites+1)
	for _, key := range keys[i:] {
		units = append(units, key-p.Sites-1)
	}
	return keys[:i], units
}

func (p *plan) save(shared string) error {
	var content bytes.Buffer
	if err := gob.NewEncoder(&content).Encode(p); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(shared, planFile), content.Bytes(), 0o644)
}

func (p *plan) load(shared string) error {
	content, err := os.ReadFile(filepath.Join(shared, planFile))
	if err != nil {
		return err
	}
	return gob.NewDecoder(bytes.NewReader(content)).Decode(p)
}
