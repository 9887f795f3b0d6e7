// Package plan turns the sites that a worker found into the wekufe of a run. It reads no file and changes none of its input.
package plan

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/kalku/action/internal/diffscope"
	"github.com/kalku/action/internal/language"
	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/spell"
)

// excludedCalls is the name under which run.exclude_calls is counted among the noise rules.
const excludedCalls = "exclude_calls"

// File is a source file, and its lines in scope.
type File struct {
	Path, Language, Text string
	Lines                diffscope.Lines
	// Lexer finds its comments, and may be nil.
	Lexer *language.Lexer
}

// Rules say which sites become wekufe.
type Rules struct {
	Spells, ExcludeCalls []string
	SkipNoise            bool
	Waivers              Waivers
	// IDPrefix and Wanted, where set, narrow the run. Wanted gets the line that decides whether the site is in scope.
	IDPrefix string
	Wanted   func(w *report.Wekufe, line int) bool
	// Shard is this run's part. Dealt is how many sites earlier plans of the run have dealt to the shards.
	Shard report.Shard
	Dealt int
}

// Job is a site in scope, and its wekufe. The outcome is not_run, unless it is declared equivalent.
type Job struct {
	Site   protocol.Site
	Wekufe report.Wekufe
}

// Plan is the jobs of some files, and an account of their other lines in scope.
type Plan struct {
	Jobs []Job
	Account
}

// Account is what planning adds to a report, beside the wekufe.
type Account struct {
	// InScope has the ids of the wekufe of all shards.
	InScope    []string
	Skipped    []report.Skipped
	Unmeasured []report.Unmeasured
	Noise      map[string]int
	// Sources holds the text of each file that has a job.
	Sources map[string]string
	Waivers WaiverUse
	// Comments describes the waivers in comments on the lines in scope.
	Comments []string
}

// Make plans the sites that were found in these files.
func Make(files []File, found protocol.Sites, rules Rules) (Plan, error) {
	sites, skipped := map[string][]protocol.Site{}, map[string][]protocol.Skipped{}
	for _, file := range files {
		sites[file.Path] = nil
	}
	for _, site := range found.Sites {
		if _, asked := sites[site.File]; !asked || spell.Rank(site.Spell) < 0 {
			return Plan{}, fmt.Errorf("the worker gave a site of the spell %q in %q, which it was not asked for", site.Spell, site.File)
		}
		if slices.Contains(rules.Spells, site.Spell) {
			sites[site.File] = append(sites[site.File], site)
		}
	}
	for _, s := range found.Skipped {
		skipped[s.File] = append(skipped[s.File], s)
	}

	p := Plan{Account: Account{Noise: map[string]int{}, Sources: map[string]string{}}}
	var examined []string
	for _, file := range files {
		if err := p.add(file, sites[file.Path], skipped[file.Path], rules); err != nil {
			return Plan{}, err
		}
		// A waiver may name a site in a part that another machine or setting builds.
		if !slices.ContainsFunc(skipped[file.Path], func(s protocol.Skipped) bool { return s.End == 0 || s.Reason == protocol.SkipNotBuilt }) {
			examined = append(examined, file.Path)
		}
	}
	p.Waivers.examined = rules.Waivers.of(examined, rules.Spells)
	return p, nil
}

func (p *Plan) add(file File, sites []protocol.Site, skipped []protocol.Skipped, rules Rules) error {
	text := newSource(file.Text)
	jobs, keys, err := identify(file.Language, text, sites)
	if err != nil {
		return err
	}
	comments, err := commentWaivers(file, text, sites)
	if err != nil {
		return err
	}
	p.Comments = append(p.Comments, addedComments(file, comments)...)
	for i := range jobs {
		j := &jobs[i]
		p.Waivers.matched = append(p.Waivers.matched, rules.Waivers.apply(keys[i], &j.Wekufe)...)
		for _, comment := range comments {
			comment.apply(text.line(cmp.Or(j.Site.Anchor, j.Site.Start)), &j.Wekufe)
		}
	}
	joinSamePrograms(jobs)

	before := len(p.InScope)
	for _, j := range jobs {
		line := text.line(cmp.Or(j.Site.Anchor, j.Site.Start))
		if j.Site.Reserved || !file.Lines.Overlap(line, line) {
			continue
		}
		if !strings.HasPrefix(j.Wekufe.ID, rules.IDPrefix) || (rules.Wanted != nil && !rules.Wanted(&j.Wekufe, line)) {
			continue
		}
		if rule := rules.noiseRule(j.Site); rule != "" {
			p.Noise[rule]++
			continue
		}
		// Dealt in turn, neighbouring sites, which cost much the same, go to different shards.
		if shard := rules.Shard; shard.Count <= 1 || (rules.Dealt+len(p.InScope))%shard.Count == shard.Index-1 {
			p.Jobs, p.Sources[file.Path] = append(p.Jobs, j), file.Text
		}
		p.InScope = append(p.InScope, j.Wekufe.ID)
	}

	reasons, unmeasured := accountFor(file, text, skipped)
	p.Unmeasured = append(p.Unmeasured, unmeasured...)
	if len(p.InScope) == before {
		p.Skipped = append(p.Skipped, reasons...)
	}
	return nil
}

// joinSamePrograms gives a site that repeats another that one's id, and its waiver.
func joinSamePrograms(jobs []Job) {
	comparisons := map[[2]int]*report.Wekufe{}
	for i, j := range jobs {
		if j.Site.Spell == "compare" && j.Site.SameAs == [2]int{} {
			comparisons[[2]int{j.Site.Start, j.Site.End}] = &jobs[i].Wekufe
		}
	}
	for i, j := range jobs {
		first, w := comparisons[j.Site.SameAs], &jobs[i].Wekufe
		if first == nil || j.Site.SameAs == [2]int{} {
			continue
		}
		if w.SameAs, w.Accepted = first.ID, cmp.Or(w.Accepted, first.Accepted); first.Outcome == report.Equivalent {
			w.Outcome, w.Why = first.Outcome, first.Why
		}
	}
}

func (r Rules) noiseRule(site protocol.Site) string {
	if site.Noise != "" && r.SkipNoise {
		return site.Noise
	}
	for _, glob := range r.ExcludeCalls {
		for _, call := range site.Calls {
			if matches, _ := path.Match(glob, call); matches {
				return excludedCalls
			}
		}
	}
	return ""
}

// MostTellingFirst orders jobs so that a run cut short has tried every line once before any twice.
func MostTellingFirst(jobs []*Job) {
	type line struct {
		file   string
		number int
	}
	slices.SortStableFunc(jobs, func(a, b *Job) int { return cmp.Compare(spell.Rank(a.Site.Spell), spell.Rank(b.Site.Spell)) })
	met, turn := map[line]int{}, make(map[*Job]int, len(jobs))
	for _, j := range jobs {
		at := line{j.Site.File, j.Wekufe.Span.Start.Line}
		turn[j] = met[at]
		met[at]++
	}
	slices.SortStableFunc(jobs, func(a, b *Job) int { return cmp.Compare(turn[a], turn[b]) })
}

// Finished returns the wekufe with the hint for its outcome.
func (j Job) Finished() report.Wekufe {
	w := j.Wekufe
	switch w.Outcome {
	case report.Survived:
		from, to := w.Original, w.Replacement
		if len(j.Site.Operator) == 2 {
			from, to = j.Site.Operator[0], j.Site.Operator[1]
		}
		w.Hint = spell.Hint(w.Spell, from, to)
	case report.NoCoverage:
		w.Hint = "No test runs this code; add one that does, and assert what it gives."
	case report.Killed, report.Equivalent:
		w.Accepted = ""
	default:
	}
	return w
}
