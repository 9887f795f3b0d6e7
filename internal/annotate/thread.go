package annotate

import (
	"context"
	"slices"

	"github.com/kalku/action/internal/github"
	"github.com/kalku/action/internal/report"
)

// threadMark is all that kalku remembers of a thread. It lives in the thread's first comment.
type threadMark struct {
	// Part is that of Review.part, under the key that released comments have.
	Part    string  `json:"lane,omitempty"`
	Entries []entry `json:"wekufe"`
	// Tests are those that the comment shows, if something listens for the reply that commits them.
	Tests []report.OfferedTest `json:"tests,omitempty"`
}

// entry is one wekufe of a thread. Waiver is empty once it is dealt with.
type entry struct {
	ID     string `json:"id"`
	Waiver string `json:"waiver,omitempty"`
}

func (m threadMark) resolved() bool {
	return !slices.ContainsFunc(m.Entries, func(e entry) bool { return e.Waiver != "" })
}

// thread is one of kalku's review threads as it stands on GitHub.
type thread struct {
	threadMark
	comment github.Comment
}

func ownThreads(ctx context.Context, pull github.Pull) ([]*thread, error) {
	comments, err := pull.OwnReviewComments(ctx)
	var threads []*thread
	for _, comment := range comments {
		if t := (&thread{comment: comment}); !comment.IsReply && readMark("thread", comment.Body, &t.threadMark) {
			threads = append(threads, t)
		}
	}
	return threads, err
}

// Remedies are the ways to deal with what is still open in a thread.
type Remedies struct {
	// Waivers are lines for a waiver file, up to the reason.
	Waivers []string
	Tests   []report.OfferedTest
}

// OpenInThread reads a thread. found is false for one that this client did not start.
func OpenInThread(ctx context.Context, pull github.Pull, threadID int64) (open Remedies, found bool, err error) {
	threads, err := ownThreads(ctx, pull)
	i := slices.IndexFunc(threads, func(t *thread) bool { return t.comment.ID == threadID })
	if i < 0 {
		return open, false, err
	}
	for _, e := range threads[i].Entries {
		if e.Waiver != "" {
			open.Waivers = append(open.Waivers, e.Waiver)
		}
	}
	open.Tests = threads[i].Tests
	return open, true, nil
}

func isOpen(w *report.Wekufe) bool {
	return w.Accepted == "" && (w.Weakened || w.Outcome == report.Survived || w.Outcome == report.NoCoverage)
}

// topic is what one thread is about: the survivors of a line with their repeats, a block that no test runs, or an edit that weakens a test.
type topic struct {
	file, enclosing string
	first, last     int
	wekufe          []report.Wekufe
}

// topicsOf returns the report's topics, most telling first.
func topicsOf(r *report.Report) []topic {
	type line struct {
		file   string
		number int
	}
	var topics []topic
	byLine := map[line]int{}
	for _, w := range r.Open(report.Survived) {
		at := line{w.PlaceFile(), w.Place().Start.Line}
		if _, known := byLine[at]; !known {
			byLine[at] = len(topics)
			topics = append(topics, topic{file: at.file, enclosing: w.Enclosing, first: at.number, last: at.number})
		}
		topics[byLine[at]].wekufe = slices.Concat(topics[byLine[at]].wekufe, []report.Wekufe{w}, w.Repeats())
	}
	for _, block := range r.Uncovered() {
		file := block.Wekufe[0].PlaceFile()
		if i, shared := byLine[line{file, block.First}]; shared && block.First == block.Last {
			topics[i].wekufe = append(topics[i].wekufe, block.Wekufe...)
		} else {
			topics = append(topics, topic{file, block.Enclosing, block.First, block.Last, block.Wekufe})
		}
	}
	for _, k := range r.Weakenings() {
		file, line := k.Place()
		topics = append(topics, topic{file, k.Test, line, line, k.Wekufe})
	}
	return topics
}

func (t topic) ids() []string {
	ids := make([]string, len(t.wekufe))
	for i := range t.wekufe {
		ids[i] = t.wekufe[i].ID
	}
	return ids
}
