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
	body     string
	resolved bool
}

// draft is a thread that is yet to be started.
type draft struct {
	topic
	body string
}

// planReview keeps each wekufe in the thread that has it, wherever its code has moved.
// A new wekufe joins the open thread on its line, if there is one.
func planReview(writer threadWriter, threads []*thread, topics []topic) reviewPlan {
	threads = slices.DeleteFunc(slices.Clone(threads), func(t *thread) bool { return t.Part != writer.part })
	threadOf, ids := map[string]*thread{}, map[*thread][]string{}
	for _, t := range threads {
		for _, e := range t.Entries {
			threadOf[e.ID], ids[t] = t, append(ids[t], e.ID)
		}
	}

	var plan reviewPlan
	for _, whole := range topics {
		fresh := whole
		fresh.wekufe = slices.DeleteFunc(slices.Clone(whole.wekufe), func(w report.Wekufe) bool { return threadOf[w.ID] != nil })
		if len(fresh.wekufe) > 0 {
			joining := threadFor(whole, threads, threadOf)
			joined := slices.Concat(ids[joining], fresh.ids())
			if body, _ := writer.write(joined); joining == nil || !writer.knows(joined) || len(body) > maxBodyBytes {
				plan.waiting = append(plan.waiting, fresh)
				continue
			}
			ids[joining] = joined
		}
		plan.threaded = append(plan.threaded, whole)
	}

	for _, t := range threads {
		resolved := t.resolved()
		allGone := !slices.ContainsFunc(ids[t], func(id string) bool { return writer.byID[id] != nil })
		// A resolved thread keeps its text when its code goes away.
		keepText := allGone && (resolved || writer.isUnmeasured(t))
		if writer.knows(ids[t]) && !keepText {
			var body string
			body, resolved = writer.write(ids[t])
			if body != strings.ReplaceAll(t.comment.Body, "\r\n", "\n") && len(body) <= maxBodyBytes {
				plan.edits = append(plan.edits, threadEdit{t, body, resolved})
			}
		}
		if !resolved {
			plan.open++
		}
	}
	return plan
}

// threadFor returns the thread that has some of the topic already, or else an open one on its line, or nil.
func threadFor(about topic, threads []*thread, threadOf map[string]*thread) *thread {
	for _, id := range about.ids() {
		if threadOf[id] != nil {
			return threadOf[id]
		}
	}
	for _, t := range threads {
		if !t.resolved() && t.comment.Path == about.file && t.comment.Line == about.last {
			return t
		}
	}
	return nil
}

// choose gives threads to the waiting topics that there is room for and that GitHub can show.
func (p reviewPlan) choose(writer threadWriter, visible visibleLines, maxOpen int) (drafts []draft, rest []topic) {
	major, minor, doubtful := rank(p.waiting, p.threaded)
	for i, t := range slices.Concat(major, minor) {
		if i == len(major) {
			maxOpen = min(maxOpen, maxThreadsForMinor)
		}
		if anchored, ok := visible.anchor(t); ok && p.open+len(drafts) < maxOpen {
			if body, _ := writer.write(t.ids()); len(body) <= maxBodyBytes {
				drafts = append(drafts, draft{anchored, body})
				continue
			}
		}
		rest = append(rest, t)
	}
	return drafts, append(rest, doubtful...)
}
