package annotate

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/kalku/action/internal/report"
)

const (
	// maxThreadsForMinor is how many open threads leave no room for a minor topic.
	maxThreadsForMinor = 3
	// repeatDistance is how many lines below a topic the same changes still count as a repeat of it.
	repeatDistance = 3
)

var (
	number   = regexp.MustCompile(`^\d`)
	lastName = regexp.MustCompile(`([\pL_][\pL\d_]*)[^\pL_]*$`)
)

type function struct{ file, name string }

// rank orders the topics that wait for a thread. It sets apart those that are seldom worth a reviewer's time, and those that get none.
func rank(waiting, threaded []topic) (major, minor, doubtful []topic) {
	repeated := repeats(slices.Concat(threaded, waiting))
	for _, t := range waiting {
		switch {
		case t.isDoubtful():
			doubtful = append(doubtful, t)
		case t.wekufe[0].Witness == nil && (repeated[t.wekufe[0].ID] || t.onlyInnerNumbers()):
			minor = append(minor, t)
		default:
			major = append(major, t)
		}
	}
	return spread(major, threaded), spread(minor, slices.Concat(threaded, major)), doubtful
}

// isDoubtful reports whether a search found no call that goes wrong. Most such survivors are not worth a test.
func isDoubtful(w report.Wekufe) bool { return w.Searched && w.Witness == nil }

// isDoubtful passes over a survivor that is the same program as another, since only that one was searched.
func (t topic) isDoubtful() bool {
	ids := t.ids()
	return !slices.ContainsFunc(t.wekufe, func(w report.Wekufe) bool {
		return !isDoubtful(w) && (w.Outcome != report.Survived || !slices.Contains(ids, w.SameAs))
	})
}

// repeats marks, by their first wekufe, the topics that make the same changes as one just above them.
func repeats(topics []topic) map[string]bool {
	type kind struct {
		function
		changes string
	}
	slices.SortStableFunc(topics, func(a, b topic) int { return cmp.Compare(a.first, b.first) })
	repeatsUntil, repeated := map[kind]int{}, map[string]bool{}
	for _, t := range topics {
		if !t.isSurvivors() {
			continue
		}
		var changes []string
		end := t.last
		for _, w := range t.wekufe {
			changes, end = append(changes, w.Spell+" "+w.Replacement), max(end, w.Place().End.Line)
		}
		like := kind{function{t.file, t.enclosing}, strings.Join(slices.Compact(changes), "\n")}
		repeated[t.wekufe[0].ID], repeatsUntil[like] = t.first <= repeatsUntil[like], end+repeatDistance
	}
	return repeated
}

func (t topic) isSurvivors() bool {
	return t.wekufe[0].Outcome == report.Survived && !t.wekufe[0].Weakened
}

// onlyInnerNumbers reports whether all of the survivors are numbers inside a function, such as offsets, sizes and seeds.
// The value of a constant or a default is not one: its line has the declaration's name before it.
func (t topic) onlyInnerNumbers() bool {
	name := lastName.FindStringSubmatch(t.enclosing)
	return t.isSurvivors() && name != nil && !slices.ContainsFunc(t.wekufe, func(w report.Wekufe) bool {
		return w.Spell != "literal" || !number.MatchString(w.Original) || strings.Contains(w.Before, name[1])
	})
}

// spread reorders topics so that every function has one before any has two, counting the earlier ones.
func spread(topics, earlier []topic) []topic {
	seen := map[function]int{}
	turn := map[string]int{}
	for _, t := range slices.Concat(earlier, topics) {
		turn[t.wekufe[0].ID] = seen[function{t.file, t.enclosing}]
		seen[function{t.file, t.enclosing}]++
	}
	return slices.SortedStableFunc(slices.Values(topics), func(a, b topic) int {
		return cmp.Compare(turn[a.wekufe[0].ID], turn[b.wekufe[0].ID])
	})
}
