// Package spell names the kinds of defect, ranks them and gives the hint for each.
package spell

import (
	"fmt"
	"slices"
	"strings"
)

// Spell is a kind of defect.
type Spell struct {
	Name    string `json:"name"`
	Change  string `json:"change"`
	Defect  string `json:"defect"`
	Default bool   `json:"default"`
	// Casts is how often a wekufe is cast before its outcome is believed.
	Casts int `json:"-"`
}

// Foreign is the spell of findings that another framework made. It cannot be cast.
const Foreign = "foreign"

// All lists the spells, most telling first.
var All = []Spell{
	{"arm", "one clause of a multi-way branch is deleted", "a case is no longer handled", true, 1},
	{"compare", "a comparison moves across its boundary", "off by one in a gate", true, 1},
	{"connect", "and and or swap", "a gate that always or never fires", true, 1},
	{"negate", "a condition is inverted", "a guard the wrong way round", true, 1},
	{"literal", "a number, string or boolean changes", "a wrong seed or base case", true, 1},
	{"call", "a call is left out, leaving its argument or nothing", "a step that quietly does nothing", true, 1},
	{"arithmetic", "an operator on numbers becomes its neighbour", "a wrong formula", false, 1},
	{"return", "a function gives an empty answer", "a result that nothing looks at", false, 1},
	{"await", "a wait loses its deadline, or a call loses its wait", "a hang or a race", false, 3},
	{"supervise", "what follows a process's death changes", "a failure that is not recovered from", false, 3},
	{Foreign, "whatever another framework's operator did", "as that framework describes it", false, 1},
}

// Defaults returns the names of the spells cast when none is chosen.
func Defaults() []string {
	var names []string
	for _, s := range All {
		if s.Default {
			names = append(names, s.Name)
		}
	}
	return names
}

// Rank is a spell's place in All, or -1 for an unknown name.
func Rank(name string) int {
	return slices.IndexFunc(All, func(s Spell) bool { return s.Name == name })
}

// Check refuses names that are not spells a worker can cast.
func Check(names []string) error {
	var castable []string
	for _, s := range All {
		if s.Name != Foreign {
			castable = append(castable, s.Name)
		}
	}
	for _, name := range names {
		if !slices.Contains(castable, name) {
			return fmt.Errorf("unknown spell %q; choose from %s", name, strings.Join(castable, ", "))
		}
	}
	return nil
}
