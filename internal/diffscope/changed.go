package diffscope

import (
	"path"
	"slices"
	"strings"
)

const (
	// minMovedWeight is how many letters and digits a block needs to count as moved, as in git's --color-moved.
	// A shorter one, such as "return nil", is written anew as often as it is moved.
	minMovedWeight = 20
	// maxOrigins bounds the search for where one line came from. Giving up only keeps it in scope.
	maxOrigins = 64
)

// side is a file before or after an edit.
type side struct {
	// meanings are the lines with their layout taken out.
	meanings []string
	// open marks the removed or added lines that have not been matched with a line of the other side.
	open []bool
}

// comparison is both sides of an edit.
type comparison struct {
	*edit
	old, new side
}

// origin is a removed line.
type origin struct {
	*side
	line int
}

// changedLines returns the added lines that neither moved nor changed in layout alone.
func changedLines(edits []*edit, syntaxes syntaxTable) Scope {
	scope := Scope{}
	byExtension := map[string][]*comparison{}
	for _, e := range edits {
		extension := path.Ext(e.path())
		if e.converted() || (e.whole && e.after == nil) {
			scope[e.newPath] = Lines{Whole: true}
		} else if e.whole || len(e.hunks) > 0 {
			byExtension[extension] = append(byExtension[extension], compare(e, syntaxes[extension]))
		}
	}
	for _, comparisons := range byExtension {
		closeMoves(comparisons)
		for _, c := range comparisons {
			c.edit.lineEdits = c.lineEdits()
			if ranges := c.new.openRanges(); len(ranges) > 0 {
				scope[c.newPath] = Lines{Ranges: ranges}
			}
		}
	}
	return scope
}

func compare(e *edit, s *syntax) *comparison {
	c := &comparison{
		edit: e,
		old:  side{s.meanings(e.before), make([]bool, len(e.before))},
		new:  side{s.meanings(e.after), make([]bool, len(e.after))},
	}
	hunks := e.hunks
	if e.whole {
		hunks = []hunk{{added: lineRange{0, len(e.after)}}}
	}
	for _, h := range hunks {
		removed, added := c.old.written(h.removed), c.new.written(h.added)
		if s != nil && c.old.joined(removed) == c.new.joined(added) {
			continue
		}
		// A block that is indented anew makes a single hunk with the lines that really changed.
		spare := map[string][]int{}
		for _, i := range removed {
			c.old.open[i] = true
			spare[c.old.meanings[i]] = append(spare[c.old.meanings[i]], i)
		}
		for _, i := range added {
			if same := spare[c.new.meanings[i]]; len(same) > 0 {
				c.old.open[same[0]], spare[c.new.meanings[i]] = false, same[1:]
			} else {
				c.new.open[i] = true
			}
		}
	}
	return c
}

// written returns the lines of a range that are not blank.
func (s *side) written(lines lineRange) []int {
	var found []int
	for i := lines.start; i < min(lines.end, len(s.meanings)); i++ {
		if s.meanings[i] != "" {
			found = append(found, i)
		}
	}
	return found
}

func (s *side) joined(lines []int) string {
	var text strings.Builder
	for _, i := range lines {
		text.WriteString(s.meanings[i])
	}
	return text.String()
}

// closeMoves takes moved lines out of scope, by pairing added lines with removed ones.
// A removed line is paired only once, so a copy of it stays in scope.
func closeMoves(comparisons []*comparison) {
	origins := map[string][]origin{}
	for _, c := range comparisons {
		for i, open := range c.old.open {
			if open {
				origins[c.old.meanings[i]] = append(origins[c.old.meanings[i]], origin{&c.old, i})
			}
		}
	}
	for _, c := range comparisons {
		for i, meaning := range c.new.meanings {
			if !c.new.open[i] {
				continue
			}
			candidates := origins[meaning]
			found := slices.IndexFunc(candidates[:min(len(candidates), maxOrigins)], func(from origin) bool {
				return weight(meaning)+sharedWeight(from, origin{&c.new, i}, -1)+sharedWeight(from, origin{&c.new, i}, 1) >= minMovedWeight
			})
			if found >= 0 {
				c.new.open[i], candidates[found].open[candidates[found].line] = false, false
				candidates[found] = candidates[0]
				origins[meaning] = candidates[1:]
			}
		}
	}
}

// sharedWeight weighs the lines that are the same next to a and b, going up or down and passing over blank ones.
// They need not be part of the diff, as git leaves out of a moved block whatever it can match in place.
func sharedWeight(a, b origin, direction int) int {
	total := 0
	for range minMovedWeight {
		if total >= minMovedWeight || !a.advance(direction) || !b.advance(direction) || a.meanings[a.line] != b.meanings[b.line] {
			break
		}
		total += weight(a.meanings[a.line])
	}
	return total
}

func (o *origin) advance(direction int) bool {
	for o.line += direction; o.line >= 0 && o.line < len(o.meanings); o.line += direction {
		if o.meanings[o.line] != "" {
			return true
		}
	}
	return false
}

func weight(meaning string) int {
	letters := 0
	for _, r := range meaning {
		if isWordPart(r) {
			letters++
		}
	}
	return letters
}

// openRanges returns the open lines as ranges. A range may run across blank lines.
func (s *side) openRanges() []Range {
	var ranges []Range
	running := false
	for i, open := range s.open {
		switch {
		case open && running:
			ranges[len(ranges)-1].Last = i + 1
		case open:
			ranges = append(ranges, Range{i + 1, i + 1})
		}
		running = open || (running && s.meanings[i] == "")
	}
	return ranges
}
