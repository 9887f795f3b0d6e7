package report

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// Merge joins the reports of every shard of one run into the report of the whole.
func Merge(shards []*Report) (*Report, error) {
	whole, err := merge(shards)
	if err == nil {
		return whole, nil
	}
	// A shard that failed is the likely cause of any mismatch, so its own error comes first.
	for _, r := range shards {
		switch shard := r.Scope.Shard; {
		case len(r.Errors) == 0:
		case shard.Count == 0:
			return nil, fmt.Errorf("one of the runs could not start: %s", r.Errors[0])
		default:
			return nil, fmt.Errorf("shard %d/%d failed: %s\nalso, %w", shard.Index, shard.Count, r.Errors[0], err)
		}
	}
	return nil, err
}

func merge(shards []*Report) (*Report, error) {
	if err := checkShards(shards); err != nil {
		return nil, err
	}
	whole := &Report{
		Scope: shards[0].Scope, Gate: shards[0].Gate, Loosened: shards[0].Loosened,
		Noise: map[string]int{}, Sources: map[string]string{}, LackingSpells: map[string][]string{},
	}
	whole.Scope.Shard, whole.Scope.Plan = Shard{}, ""
	seen := map[string]bool{}
	for _, shard := range slices.SortedFunc(slices.Values(shards), func(a, b *Report) int { return a.Scope.Shard.Index - b.Scope.Shard.Index }) {
		for file, source := range shard.Sources {
			if other, ok := whole.Sources[file]; ok && other != source {
				return nil, fmt.Errorf("the shards saw different versions of %s; run them all on the same files", file)
			}
		}
		for _, w := range shard.Wekufe {
			if seen[w.ID] {
				return nil, fmt.Errorf("two shards tried the change at %s; run them all on the same files, with the same settings", w.Location())
			}
			seen[w.ID] = true
		}
		whole.absorb(shard)
	}
	if err := checkPlans(shards); err != nil {
		return nil, err
	}
	if len(whole.Wekufe) > 0 {
		whole.Empty = ""
	}
	whole.Conclude()
	return whole, nil
}

func checkShards(shards []*Report) error {
	if len(shards) == 0 {
		return errors.New("no report to merge")
	}
	first, given := shards[0], map[int]bool{}
	for _, r := range shards {
		shard := r.Scope.Shard
		switch {
		case shard.Index < 1 || shard.Index > shard.Count:
			return errors.New("one of the reports is not a shard's; merge takes those of kalku run --shard I/N")
		case shard.Count != first.Scope.Shard.Count:
			return fmt.Errorf("the shards are of a run in %d parts and of one in %d; give them all the same N", first.Scope.Shard.Count, shard.Count)
		case r.Scope.Head != first.Scope.Head || r.Scope.Base != first.Scope.Base:
			return fmt.Errorf("the shards are of different commits, %s and %s; run them all on the same", first.Scope.commits(), r.Scope.commits())
		case r.Scope.Kind != first.Scope.Kind || !slices.Equal(r.Scope.Paths, first.Scope.Paths) || !reflect.DeepEqual(r.Gate, first.Gate):
			return errors.New("the shards differ in scope or gate; run them all with the same flags and settings")
		case given[shard.Index]:
			return fmt.Errorf("shard %d/%d is given twice", shard.Index, shard.Count)
		}
		given[shard.Index] = true
	}
	const maxNamed = 10
	var missing []string
	count := first.Scope.Shard.Count
	for index := 1; index <= count && len(missing) < maxNamed; index++ {
		if !given[index] {
			missing = append(missing, fmt.Sprintf("%d/%d", index, count))
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("%s missing: %s; merge needs the report of each", Count(count-len(given), "shard is", "shards are"), strings.Join(missing, ", "))
	}
	return nil
}

// checkPlans passes over a report without a plan, which an earlier kalku wrote.
func checkPlans(shards []*Report) error {
	planned := slices.DeleteFunc(slices.Clone(shards), func(r *Report) bool { return r.Scope.Plan == "" })
	for _, r := range planned {
		if first := planned[0].Scope; r.Scope.Plan != first.Plan {
			return fmt.Errorf("shards %d/%d and %d/%d divided different sets of changes between them, so some may have been tried by neither; "+
				"run them all on the same files, with the same flags and settings", first.Shard.Index, first.Shard.Count, r.Scope.Shard.Index, r.Scope.Shard.Count)
		}
	}
	return nil
}

func (s Scope) commits() string {
	return strings.TrimPrefix(fmt.Sprintf("%.12s..%.12s", s.Base, cmp.Or(s.Head, "none")), "..")
}

// absorb adds a shard. Every shard plans the whole run, so lists such as Skipped repeat in each, and are joined without duplicates.
func (r *Report) absorb(shard *Report) {
	r.Wekufe = append(r.Wekufe, shard.Wekufe...)
	r.SlowPath, r.SparedTests = r.SlowPath+shard.SlowPath, max(r.SparedTests, shard.SparedTests)
	r.FailingTests = union(r.FailingTests, shard.FailingTests)
	r.KnownFailures = union(r.KnownFailures, shard.KnownFailures)
	r.FlakyTests = union(r.FlakyTests, shard.FlakyTests)
	r.Skipped = union(r.Skipped, shard.Skipped)
	r.Unmeasured = unionBy(r.Unmeasured, shard.Unmeasured, func(u Unmeasured) string { return fmt.Sprintf("%#v", u) })
	for name, spells := range shard.LackingSpells {
		r.LackingSpells[name] = union(r.LackingSpells[name], spells)
	}
	r.Projects = union(r.Projects, shard.Projects)
	r.Warnings = union(r.Warnings, shard.Warnings)
	r.Errors = union(r.Errors, shard.Errors)
	r.Empty = cmp.Or(r.Empty, shard.Empty)
	maps.Copy(r.Noise, shard.Noise)
	maps.Copy(r.Sources, shard.Sources)
	// Shards run side by side, so the run took as long as the slowest.
	if shard.Timing.Total > r.Timing.Total {
		r.Timing = shard.Timing
	}
}

func union[T comparable](list, more []T) []T {
	return unionBy(list, more, func(item T) T { return item })
}

func unionBy[T any, Key comparable](list, more []T, key func(T) Key) []T {
	seen := map[Key]bool{}
	return slices.DeleteFunc(append(list, more...), func(item T) bool {
		again := seen[key(item)]
		seen[key(item)] = true
		return again
	})
}

// ParseShard reads I/N. The empty text is the whole run.
func ParseShard(text string) (Shard, error) {
	if text == "" {
		return Shard{}, nil
	}
	before, after, _ := strings.Cut(text, "/")
	index, indexErr := strconv.Atoi(before)
	count, countErr := strconv.Atoi(after)
	if indexErr != nil || countErr != nil || index < 1 || index > count {
		return Shard{}, fmt.Errorf("%q must be I/N with I from 1 to N, such as 1/4", text)
	}
	return Shard{Index: index, Count: count}, nil
}
