package plan

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/waiver"
)

// identify gives each site of a file its id, its place and its waiver key. Sites out of scope are
// numbered too, so that an id does not depend on the scope or the noise rules.
func identify(language string, text *source, sites []protocol.Site) ([]Job, []waiver.Key, error) {
	slices.SortFunc(sites, func(a, b protocol.Site) int {
		return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.End, b.End), cmp.Compare(a.Spell, b.Spell), cmp.Compare(a.Replacement, b.Replacement))
	})
	seen := map[waiver.Key]int{}
	fingerprints := map[[2]int]string{}
	jobs, keys := make([]Job, len(sites)), make([]waiver.Key, len(sites))
	for i, site := range sites {
		if site.Statement == [2]int{} {
			site.Statement = [2]int{site.Start, site.End}
		}
		if !text.holds(site.Start, site.End) || !text.holds(site.Statement[0], site.Statement[1]) {
			return nil, nil, fmt.Errorf("the worker gave bytes %d to %d of %s, which lie outside it", site.Start, site.End, site.File)
		}
		original := text.text[site.Start:site.End]
		// A checkout with CRLF line ends has the same ids and waivers as one without.
		// Bytes that are not UTF-8 become what they are in a waiver line.
		key := waiver.Key{File: site.File, Enclosing: site.Enclosing, Spell: site.Spell, Original: strings.ReplaceAll(string([]rune(original)), "\r\n", "\n")}
		seen[key]++
		key.Ordinal = seen[key]
		if fingerprints[site.Statement] == "" {
			fingerprints[site.Statement] = digest(3, strings.Join(strings.Fields(text.text[site.Statement[0]:site.Statement[1]]), ""))
		}
		key.Fingerprint = fingerprints[site.Statement]

		w := report.Wekufe{
			ID:       digest(6, fmt.Sprintf("%q %q %q %q %d", key.File, key.Enclosing, key.Spell, key.Original, key.Ordinal)),
			Language: language, File: site.File, Enclosing: site.Enclosing, Ordinal: key.Ordinal, Fingerprint: key.Fingerprint,
			Spell: site.Spell, Original: original, Replacement: site.Replacement,
			Span:    report.Span{Start: text.position(site.Start), End: text.position(site.End)},
			Outcome: report.NotRun, Waiver: key.String(),
		}
		w.Before, w.After = text.around(site.Start, site.End)
		for _, edit := range site.Edits {
			w.Edits = append(w.Edits, report.Edit(edit))
		}
		jobs[i], keys[i] = Job{site, w}, key
	}
	return jobs, keys, nil
}

// Digest stands for the ids of a whole run's wekufe, so that shards of different plans can be told apart.
func Digest(ids []string) string { return digest(8, strings.Join(ids, " ")) }

func digest(bytes int, text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:bytes])
}
