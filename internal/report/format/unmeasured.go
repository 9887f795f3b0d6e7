package format

import (
	"fmt"
	"strings"

	"github.com/kalku/action/internal/report"
)

const unmeasuredHeading = "Code that was not measured"

// How much of the unmeasured source is spelled out where a person reads it.
const (
	maxUnmeasuredReasons = 20
	maxUnmeasuredFiles   = 10
	maxUnmeasuredRanges  = 8
)

func unmeasuredFiles(all []report.Unmeasured) map[string]bool {
	files := map[string]bool{}
	for _, u := range all {
		files[u.File] = true
	}
	return files
}

// unmeasuredClause is the part of the verdict that tells of unmeasured source, or is empty.
func unmeasuredClause(all []report.Unmeasured) string {
	if len(all) == 0 {
		return ""
	}
	return "code in " + report.Count(len(unmeasuredFiles(all)), "file", "files") + " was not measured"
}

// unmeasuredItems gives one item for each reason, so that many files with one reason crowd no other reason out.
func unmeasuredItems(all []report.Unmeasured) []string {
	var explanations []string
	places := map[string][]string{}
	for _, u := range all {
		explanation := unmeasuredExplanation(u)
		if places[explanation] == nil {
			explanations = append(explanations, explanation)
		}
		places[explanation] = append(places[explanation], unmeasuredPlace(u))
	}
	var items []string
	for i, explanation := range explanations {
		if i == maxUnmeasuredReasons {
			return append(items, "and code for "+report.Count(len(explanations)-i, "more reason", "more reasons")+"; the JSON report has it all")
		}
		items = append(items, firstFew(places[explanation], maxUnmeasuredFiles)+": "+explanation)
	}
	return items
}

// UnmeasuredLine gives one entry's place, reason and fix in plain text.
func UnmeasuredLine(u report.Unmeasured) string {
	return unmeasuredPlace(u) + ": " + unmeasuredExplanation(u)
}

func unmeasuredExplanation(u report.Unmeasured) string {
	return u.Reason + prefixed("; to measure it, ", u.Fix)
}

// unmeasuredPlace is the file with its lines: a.go (lines 3-5, 9).
func unmeasuredPlace(u report.Unmeasured) string {
	ranges := each(u.Lines, func(lines [2]int) string {
		if lines[0] == lines[1] {
			return fmt.Sprint(lines[0])
		}
		return fmt.Sprintf("%d-%d", lines[0], lines[1])
	})
	switch {
	case len(ranges) == 0:
		return u.File
	case len(ranges) == 1 && u.Lines[0][0] == u.Lines[0][1]:
		return u.File + " (line " + ranges[0] + ")"
	}
	return u.File + " (lines " + firstFew(ranges, maxUnmeasuredRanges) + ")"
}

// firstFew joins at most limit items with commas, and counts the rest.
func firstFew(items []string, limit int) string {
	if len(items) > limit {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:limit], ", "), len(items)-limit)
	}
	return strings.Join(items, ", ")
}
