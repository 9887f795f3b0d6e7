package engine

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/spell"
	"github.com/kalku/action/internal/waiver"
)

// excludedCalls is the name under which run.exclude_calls is counted among the noise rules.
const excludedCalls = "exclude_calls"

// job is a site in scope, and the wekufe that the report will hold for it.
type job struct {
	site   protocol.Site
	wekufe report.Wekufe
	reach
	// verdict is set once it has been cast.
	verdict verdict
}

// plan names the sites that a worker found and keeps those in scope.
func (r *run) plan(p *project, found protocol.Sites) ([]*job, error) {
	byFile := map[string][]protocol.Site{}
	for _, site := range found.Sites {
		if !has(p.files, site.File) || spell.Rank(site.Spell) < 0 {
			return nil, fmt.Errorf("the worker gave a site of the spell %q in %q, which it was not asked for", site.Spell, site.File)
		}
		if slices.Contains(r.Config.Run.Spells, site.Spell) {
			byFile[site.File] = append(byFile[site.File], site)
		}
	}
	skipped := map[string][]protocol.Skipped{}
	for _, s := range found.Skipped {
		skipped[s.File] = append(skipped[s.File], s)
	}

	var jobs []*job
	var examined []string
	for _, file := range p.files {
		content, err := readInside(r.lead.Path, file)
		if err != nil {
			return nil, err
		}
		text := newSource(string(content))
		for _, s := range skipped[file] {
			if s.End == 0 || r.lines(file).Overlap(text.line(s.Start), text.line(s.End-1)) {
				r.skip(file, s.Reason)
			}
		}
		if len(skipped[file]) == 0 {
			examined = append(examined, file)
		}
		named, err := r.name(p, text, byFile[file])
		if err != nil {
			return nil, err
		}
		admitted := slices.DeleteFunc(named, func(j *job) bool { return !r.admits(j, text) })
		if len(admitted) > 0 {
			r.report.Sources[file] = text.text
		}
		jobs = append(jobs, admitted...)
	}
	r.waivers.examined(examined, r.Config.Run.Spells)
	return jobs, nil
}

// name gives each site of a file its identity. Sites out of scope are numbered too, so that
// an id does not depend on the scope or the noise rules.
func (r *run) name(p *project, text *source, sites []protocol.Site) ([]*job, error) {
	slices.SortFunc(sites, func(a, b protocol.Site) int {
		return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.End, b.End), cmp.Compare(a.Spell, b.Spell), cmp.Compare(a.Replacement, b.Replacement))
	})
	seen := map[waiver.Key]int{}
	fingerprints := map[[2]int]string{}
	jobs := make([]*job, 0, len(sites))
	for _, site := range sites {
		if site.Statement == [2]int{} {
			site.Statement = [2]int{site.Start, site.End}
		}
		if !text.holds(site.Start, site.End) || !text.holds(site.Statement[0], site.Statement[1]) {
			return nil, fmt.Errorf("the worker gave bytes %d to %d of %s, which lie outside it", site.Start, site.End, site.File)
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

		j := &job{site: site, wekufe: report.Wekufe{
			ID:       digest(6, fmt.Sprintf("%q %q %q %q %d", key.File, key.Enclosing, key.Spell, key.Original, key.Ordinal)),
			Language: p.language.Name, File: site.File, Enclosing: site.Enclosing, Ordinal: key.Ordinal, Fingerprint: key.Fingerprint,
			Spell: site.Spell, Original: original, Replacement: site.Replacement,
			Span:    report.Span{Start: text.position(site.Start), End: text.position(site.End)},
			Outcome: report.NotRun, Waiver: key.String(),
		}}
		j.wekufe.Before, j.wekufe.After = text.around(site.Start, site.End)
		for _, edit := range site.Edits {
			j.wekufe.Edits = append(j.wekufe.Edits, report.Edit(edit))
		}
		r.waivers.apply(key, &j.wekufe)
		jobs = append(jobs, j)
	}
	return jobs, nil
}

func digest(bytes int, text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:bytes])
}

// admits decides whether a site is this run's, and counts it as noise or towards the shards.
func (r *run) admits(j *job, text *source) bool {
	line := text.line(cmp.Or(j.site.Anchor, j.site.Start))
	if !r.lines(j.site.File).Overlap(line, line) || !strings.HasPrefix(j.wekufe.ID, r.Only) || (r.kills != nil && !r.revisits(j, line)) {
		return false
	}
	if rule := r.noiseRule(j.site); rule != "" {
		r.report.Noise[rule]++
		return false
	}
	// Dealt in turn, neighbouring sites, which cost much the same, go to different shards.
	r.inScope++
	shard := r.Scope.Shard
	return shard.Count <= 1 || (r.inScope-1)%shard.Count == shard.Index-1
}

func (r *run) noiseRule(site protocol.Site) string {
	if site.Noise != "" && r.Config.Run.SkipNoise {
		return site.Noise
	}
	for _, glob := range r.Config.Run.ExcludeCalls {
		for _, call := range site.Calls {
			if matches, _ := path.Match(glob, call); matches {
				return excludedCalls
			}
		}
	}
	return ""
}

// mostTellingFirst orders jobs so that a run cut short has tried every line once before any twice.
func mostTellingFirst(jobs []*job) {
	slices.SortStableFunc(jobs, func(a, b *job) int { return cmp.Compare(spell.Rank(a.site.Spell), spell.Rank(b.site.Spell)) })
	met := map[place]int{}
	turn := make(map[*job]int, len(jobs))
	for _, j := range jobs {
		turn[j] = met[j.line()]
		met[j.line()]++
	}
	slices.SortStableFunc(jobs, func(a, b *job) int { return cmp.Compare(turn[a], turn[b]) })
}

// place is a line or a declaration of a file.
type place struct {
	file, enclosing string
	line            int
}

func (j *job) line() place        { return place{file: j.site.File, line: j.wekufe.Span.Start.Line} }
func (j *job) declaration() place { return place{file: j.site.File, enclosing: j.site.Enclosing} }
