package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kalku/action/internal/diffscope"
	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/internal/report"
)

// Unmeasured lists all the lines in scope of a file that nothing tried. A file with no such line gives no entry.
func Unmeasured(file File, reason, fix string) []report.Unmeasured {
	_, unmeasured := accountFor(file, newSource(file.Text), []protocol.Skipped{{Reason: reason, Fix: fix}})
	return unmeasured
}

// accountFor keeps what a worker skipped in the lines in scope. Unless a rule left those lines out, they are unmeasured.
func accountFor(file File, text *source, skipped []protocol.Skipped) (reasons []report.Skipped, unmeasured []report.Unmeasured) {
	for _, s := range skipped {
		first, last := 1, text.lastLine()
		if s.End > 0 {
			first, last = text.line(s.Start), text.line(s.End-1)
		}
		lines := inScope(file.Lines, first, last)
		if reason := (report.Skipped{File: file.Path, Reason: s.Reason}); (s.End == 0 || len(lines) > 0) && !slices.Contains(reasons, reason) {
			reasons = append(reasons, reason)
		}
		if len(lines) == 0 || strings.HasPrefix(s.Reason, protocol.SkipGenerated) || s.Reason == protocol.SkipVendored {
			continue
		}
		reason := s.Reason
		if s.Detail != "" {
			reason += ": " + s.Detail
		}
		i := slices.IndexFunc(unmeasured, func(u report.Unmeasured) bool { return u.Reason == reason && u.Fix == s.Fix })
		if i < 0 {
			i, unmeasured = len(unmeasured), append(unmeasured, report.Unmeasured{File: file.Path, Reason: reason, Fix: s.Fix})
		}
		unmeasured[i].Lines = append(unmeasured[i].Lines, lines...)
	}
	for i := range unmeasured {
		unmeasured[i].Lines = joined(unmeasured[i].Lines)
	}
	return reasons, unmeasured
}

// inScope returns the ranges of the lines from first to last that are in scope.
func inScope(scope diffscope.Lines, first, last int) (lines [][2]int) {
	ranges := scope.Ranges
	if scope.Whole {
		ranges = []diffscope.Range{{First: first, Last: last}}
	}
	for _, r := range ranges {
		if from, to := max(first, r.First), min(last, r.Last); from <= to {
			lines = append(lines, [2]int{from, to})
		}
	}
	return lines
}

// joined sorts ranges, and makes one of those that touch.
func joined(ranges [][2]int) (whole [][2]int) {
	slices.SortFunc(ranges, func(a, b [2]int) int { return cmp.Compare(a[0], b[0]) })
	for _, r := range ranges {
		if n := len(whole); n > 0 && r[0] <= whole[n-1][1]+1 {
			whole[n-1][1] = max(whole[n-1][1], r[1])
		} else {
			whole = append(whole, r)
		}
	}
	return whole
}
