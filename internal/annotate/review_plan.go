package annotate

import (
	"slices"
	"strings"

	"github.com/kalku/action/internal/report"
)

// reviewPlan is what a report means for the threads that are there.
type reviewPlan struct {
	edits []threadEdit
	// open counts the threads that are open after the edits.
	open int
	// threaded topics have a thread, and waiting ones have none.
	threaded, waiting []topic
}

type threadEdit struct {
	*thread
	body    string
	settled bool
}

// draft is a thread that is yet to be started.
type draft struct {
	topic
	body string
}

// planReview keeps each wekufe in the thread that has it, wherever its code has moved.
// A new one joins the thread of its line.
func planReview(writer threadWriter, threads []*thread, topics []topic) reviewPlan {
	threads = slices.DeleteFunc(threads, func(t *thread) bool { return t.Lane != writer.lane })
	home, ids := map[string]*thread{}, map[*thread][]string{}
	for _, t := range threads {
		for _, e := range t.Entries {
			home[e.ID], ids[t] = t, append(ids[t], e.ID)
		}
	}

	var plan reviewPlan
	for _, whole := range topics {
		fresh := whole
		fresh.wekufe = slices.DeleteFunc(slices.Clone(whole.wekufe), func(w report.Wekufe) bool { return home[w.ID] != nil })
		if len(fresh.wekufe) > 0 {
			host := hostFor(whole, threads, home)
			joined := slices.Concat(ids[host], fresh.ids())
			if body, _ := writer.write(joined); host == nil || !writer.knows(joined) || len(body) > longestBody {
				plan.waiting = append(plan.waiting, fresh)
				continue
			}
			ids[host] = joined
		}
		plan.threaded = append(plan.threaded, whole)
	}

	for _, t := range threads {
		settled := t.settled()
		// A thread that was settled keeps its last words when its code goes away.
		history := settled && !slices.ContainsFunc(ids[t], func(id string) bool { return writer.byID[id] != nil })
		if writer.knows(ids[t]) && !history {
			var body string
			body, settled = writer.write(ids[t])
			if body != strings.ReplaceAll(t.comment.GetBody(), "\r\n", "\n") && len(body) <= longestBody {
				plan.edits = append(plan.edits, threadEdit{t, body, settled})
			}
		}
		if !settled {
			plan.open++
		}
	}
	return plan
}

// hostFor returns the thread that has some of the topic already, or else an open one on its line, or nil.
func hostFor(about topic, threads []*thread, home map[string]*thread) *thread {
	for _, id := range about.ids() {
		if home[id] != nil {
			return home[id]
		}
	}
	for _, t := range threads {
		if !t.settled() && t.comment.GetPath() == about.file && t.comment.GetLine() == about.last {
			return t
		}
	}
	return nil
}

// choose gives threads to the waiting topics that there is room for and that GitHub can show.
func (p reviewPlan) choose(writer threadWriter, visible visibleLines, most int) (drafts []draft, rest []topic) {
	major, minor := rank(p.waiting, p.threaded)
	for i, t := range slices.Concat(major, minor) {
		if i == len(major) {
			most = min(most, fewThreads)
		}
		if anchored, ok := visible.anchor(t); ok && p.open+len(drafts) < most {
			if body, _ := writer.write(t.ids()); len(body) <= longestBody {
				drafts = append(drafts, draft{anchored, body})
				continue
			}
		}
		rest = append(rest, t)
	}
	return drafts, rest
}
