package plan

import (
	"fmt"
	"slices"

	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/waiver"
)

// Waivers are the lines of the waiver files. The zero value has none.
type Waivers struct {
	all []waiverLine
	// bySite gives places in all, by a key without its fingerprint.
	bySite map[waiver.Key][]int
}

type waiverLine struct {
	waiver.Waiver
	from string
}

// WaiverUse tells, by their places, which waivers named a site, and for which all sites of the file and spell were listed.
type WaiverUse struct{ matched, examined []int }

// ParseWaivers takes the content of the waiver files by name. A file that does not exist has none.
func ParseWaivers(contents map[string][]byte) (Waivers, error) {
	w := Waivers{bySite: map[waiver.Key][]int{}}
	for _, name := range []string{waiver.EquivalentFile, waiver.AcceptedFile} {
		parsed, err := waiver.Parse(name, contents[name])
		if err != nil {
			return Waivers{}, err
		}
		for _, one := range parsed {
			site := one.Key
			site.Fingerprint = ""
			w.bySite[site], w.all = append(w.bySite[site], len(w.all)), append(w.all, waiverLine{one, name})
		}
	}
	return w, nil
}

// apply marks a wekufe with the waivers that name it, and returns their places.
func (w Waivers) apply(key waiver.Key, wekufe *report.Wekufe) (matched []int) {
	key.Fingerprint = ""
	for _, i := range w.bySite[key] {
		line := w.all[i]
		if line.Fingerprint != "" && line.Fingerprint != wekufe.Fingerprint {
			continue
		}
		matched = append(matched, i)
		if line.from == waiver.EquivalentFile {
			wekufe.Outcome, wekufe.Why = report.Equivalent, "declared in "+line.from+": "+line.Reason
		} else {
			wekufe.Accepted = line.Reason
		}
	}
	return matched
}

// of returns the places of the waivers for these sorted files and these spells.
func (w Waivers) of(files, spells []string) (places []int) {
	for i, line := range w.all {
		if _, found := slices.BinarySearch(files, line.File); found && slices.Contains(spells, line.Spell) {
			places = append(places, i)
		}
	}
	return places
}

// Stale warns of the waivers that are known to match nothing. files is all the checkout's, sorted.
func (w Waivers) Stale(uses []WaiverUse, files []string) (warnings []string) {
	matched, examined := make([]bool, len(w.all)), make([]bool, len(w.all))
	for _, use := range uses {
		for _, i := range use.matched {
			matched[i] = true
		}
		for _, i := range use.examined {
			examined[i] = true
		}
	}
	for i, line := range w.all {
		if _, exists := slices.BinarySearch(files, line.File); !matched[i] && (examined[i] || !exists) {
			warnings = append(warnings, fmt.Sprintf("%s:%d no longer matches anything in %s; remove the line, or paste the finding's new one", line.from, line.Line, line.File))
		}
	}
	return warnings
}
