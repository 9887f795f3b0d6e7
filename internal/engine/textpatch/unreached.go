package textpatch

import (
	"cmp"
	"context"
	"slices"

	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/internal/report"
)

// Unreached checks sites that no test was seen to run. If that is so, the tests pass with all their wekufe
// written in together, which takes one run or two. Only where they do not are the wekufe tried one by one.
// After an error none of its verdicts holds.
func (j *Judge) Unreached(ctx context.Context, sites []protocol.Site) ([]Verdict, error) {
	all := candidates(sites)
	if err := j.narrow(ctx, slices.SortedStableFunc(slices.Values(all), byPlace)); err != nil {
		return nil, err
	}
	verdicts := make([]Verdict, len(sites))
	for i, c := range all {
		verdicts[i] = c.verdict
		if c.verdict.Outcome == "" && slices.ContainsFunc(all, c.isShownToRunBy) {
			verdicts[i] = Verdict{report.Survived, "The tests run this code outside kalku's build, and pass with the change."}
		}
	}
	return verdicts, j.confirm(ctx)
}

// PassesTogether reports whether the tests pass the first step of Unreached.
func (j *Judge) PassesTogether(ctx context.Context, sites []protocol.Site) bool {
	return !slices.ContainsFunc(batches(candidates(sites)), func(batch []protocol.Site) bool {
		result, err := j.runner.Plain(ctx, j.ask, batch, j.limit)
		return err != nil || result.Status != protocol.Passed
	})
}

func candidates(sites []protocol.Site) (all []*candidate) {
	for _, site := range sites {
		all = append(all, &candidate{Site: site})
	}
	return all
}

type candidate struct {
	protocol.Site
	verdict Verdict
}

func byPlace(a, b *candidate) int {
	return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Start, b.Start))
}

func (c *candidate) isShownToRunBy(other *candidate) bool {
	return other.verdict.Outcome != "" && other.verdict.Outcome != report.CompileError && other.File == c.File && other.Statement == c.Statement
}

func (j *Judge) narrow(ctx context.Context, group []*candidate) (err error) {
	if len(group) == 1 {
		group[0].verdict, err = j.one(ctx, group[0].Site)
		return err
	}
	for _, batch := range batches(group) {
		result, err := j.run(ctx, batch...)
		if err != nil {
			return err
		}
		if result.Status == protocol.Passed {
			continue
		}
		for _, part := range split(group, result.Status == protocol.CompileError) {
			if err := j.narrow(ctx, part); err != nil {
				return err
			}
		}
		break
	}
	return nil
}

// split halves a group between declarations. Within one that the tests run, any wekufe may hide another, so each goes alone.
func split(group []*candidate, didNotCompile bool) [][]*candidate {
	var borders []int
	for i := 1; i < len(group); i++ {
		if group[i].File != group[i-1].File || group[i].Enclosing != group[i-1].Enclosing {
			borders = append(borders, i)
		}
	}
	middle := len(group) / 2
	if len(borders) > 0 {
		middle = borders[len(borders)/2]
	} else if !didNotCompile {
		return slices.Collect(slices.Chunk(group, 1))
	}
	return [][]*candidate{group[:middle], group[middle:]}
}

// batches deals the sites into at most two sets whose edits do not overlap. Sites of one statement take turns, since
// two changes there could undo each other. A site that fits in neither lies inside wider ones, which stand for it.
func batches(group []*candidate) [][]protocol.Site {
	type statement struct {
		file  string
		bytes [2]int
	}
	widestFirst := func(a, b *candidate) int { return cmp.Compare(b.End-b.Start, a.End-a.Start) }
	dealt, turn := make([][]protocol.Site, 2), map[statement]int{}
	taken := [2]map[string][]protocol.Edit{{}, {}}
	for _, c := range slices.SortedStableFunc(slices.Values(group), widestFirst) {
		at := statement{c.File, c.Statement}
		for _, i := range []int{turn[at], 1 - turn[at]} {
			if !overlap(taken[i][c.File], c.Patch()) {
				dealt[i], taken[i][c.File], turn[at] = append(dealt[i], c.Site), append(taken[i][c.File], c.Patch()...), 1-i
				break
			}
		}
	}
	return slices.DeleteFunc(dealt, func(batch []protocol.Site) bool { return len(batch) == 0 })
}

// overlap counts edits that touch, since the order of two insertions at one place is not defined.
func overlap(some, others []protocol.Edit) bool {
	return slices.ContainsFunc(some, func(a protocol.Edit) bool {
		return slices.ContainsFunc(others, func(b protocol.Edit) bool { return a.Start <= b.End && b.Start <= a.End })
	})
}
