package witness

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"go/constant"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/workers/golang/inject/calls"
	"github.com/kalku/action/workers/golang/suite"
)

// maxSeeds is how many calls lend their arguments, and maxCandidates how many differences are looked at closely.
const (
	maxSeeds      = 24
	maxCandidates = 40
)

// Search is the search for one wekufe's witness, with some tests of one suite.
type Search struct {
	Site      protocol.Site
	Functions []Function
	Runner    suite.Runner
	Suite     *suite.Suite
	Binary    suite.Binary
	// Request names the tests.
	Request suite.Request
	// AtStart says that the site runs before the tests, so that it can change any call.
	AtStart bool
	// Sealed is the prefix of a command that can have no effect outside its process. Without it nothing is varied.
	Sealed []string
	// VaryFor is processor time, so that a busy machine finds the same.
	VaryFor time.Duration
	// Dir is a folder for the files that the test process reads and writes.
	Dir string
}

// recording is the calls of one run of the tests.
type recording struct {
	// byKey leaves out a call that had different outcomes.
	byKey map[uint64]calls.Call
	keys  []uint64
	// seeds are the calls that never had an effect outside the process.
	seeds []calls.Call
}

// Run compares the calls of the tests, and if those are all alike varies their arguments.
func (s Search) Run(ctx context.Context) (protocol.Witnessed, error) {
	job := calls.Job{All: s.AtStart, Output: filepath.Join(s.Dir, "calls")}
	job.Enclosing = slices.IndexFunc(s.Functions, func(f Function) bool {
		return f.File == s.Site.File && f.Start <= s.Site.Start && s.Site.Start < f.End
	})
	for _, f := range s.Functions {
		job.Functions = append(job.Functions, f.Function)
	}
	changed, err := s.record(ctx, job, s.Site.Key, nil)
	if err != nil || len(changed.keys) == 0 {
		return protocol.Witnessed{}, err
	}
	original, err := s.record(ctx, job, 0, changed.keys)
	if err != nil || len(original.keys) == 0 {
		return protocol.Witnessed{}, err
	}
	pairs, err := s.confirm(ctx, job, original, changed)
	from := protocol.FromTests
	if err == nil && len(pairs) == 0 && len(s.Sealed) > 0 && !s.AtStart && len(original.seeds) > 0 {
		from = protocol.FromVaried
		pairs, err = s.vary(ctx, job, original.seeds)
	}
	return s.best(pairs, from, job.Enclosing), err
}

func (s Search) writeJob(job calls.Job) (variable string, err error) {
	name := filepath.Join(s.Dir, "job.json")
	content, _ := json.Marshal(job) // It holds only text and numbers.
	return calls.Env + "=" + name, os.WriteFile(name, content, 0o644)
}

// record runs the tests with a wekufe on, or none. A run that is cut short gives the calls that it came to.
func (s Search) record(ctx context.Context, job calls.Job, active int, wanted []uint64) (r recording, err error) {
	if wanted != nil {
		job.Wanted = map[uint64]bool{}
	}
	for _, key := range wanted {
		job.Wanted[key] = true
	}
	variable, err := s.writeJob(job)
	if err != nil {
		return r, err
	}
	defer os.Remove(job.Output)
	req := s.Request
	req.Active, req.Env = active, []string{variable}
	report, err := s.Runner.Run(ctx, s.Suite, s.Binary, req)
	if ctx.Err() != nil && report == nil {
		return r, nil
	}
	if err != nil {
		return r, err
	}
	lines, _ := os.ReadFile(job.Output) // A process that died early has left none.
	return readRecording(lines, report.Accesses), nil
}

func readRecording(lines []byte, accesses []suite.Access) recording {
	r := recording{byKey: map[uint64]calls.Call{}}
	unsteady, hasEffects := map[uint64]bool{}, map[int]bool{}
	for line := range bytes.Lines(lines) {
		var call calls.Call
		if json.Unmarshal(line, &call) != nil {
			continue
		}
		if earlier, seen := r.byKey[call.Key]; !seen {
			r.byKey[call.Key], r.keys = call, append(r.keys, call.Key)
		} else if earlier.Outcome != call.Outcome {
			unsteady[call.Key] = true
		}
		if call.Seed != nil && accesses[call.Test]&(suite.Writes|suite.Outside) == 0 {
			r.seeds = append(r.seeds, call)
		}
		hasEffects[call.Function] = hasEffects[call.Function] || call.HadEffect
	}
	r.keys = slices.DeleteFunc(r.keys, func(key uint64) bool { return unsteady[key] })
	for key := range unsteady {
		delete(r.byKey, key)
	}
	r.seeds = slices.DeleteFunc(r.seeds, func(call calls.Call) bool { return hasEffects[call.Function] })
	return r
}

// confirm runs the tests both ways again, and returns the calls that differ just as they did before.
func (s Search) confirm(ctx context.Context, job calls.Job, original, changed recording) (pairs []calls.Pair, err error) {
	keys := slices.DeleteFunc(slices.Clone(original.keys), func(key uint64) bool { return original.byKey[key].Outcome == changed.byKey[key].Outcome })
	if len(keys) == 0 {
		return nil, nil
	}
	keys, job.Details = keys[:min(len(keys), maxCandidates)], true
	changedAgain, err := s.record(ctx, job, s.Site.Key, keys)
	if err != nil {
		return nil, err
	}
	originalAgain, err := s.record(ctx, job, 0, keys)
	for _, key := range keys {
		pair := calls.Pair{Original: originalAgain.byKey[key], Changed: changedAgain.byKey[key]}
		if pair.Original.Outcome == original.byKey[key].Outcome && pair.Changed.Outcome == changed.byKey[key].Outcome {
			pairs = append(pairs, pair)
		}
	}
	return pairs, err
}

func (s Search) vary(ctx context.Context, job calls.Job, seeds []calls.Call) ([]calls.Pair, error) {
	// Parallel tests end in any order, and the search must not.
	slices.SortFunc(seeds, func(a, b calls.Call) int { return cmp.Compare(a.Key, b.Key) })
	job.Seeds, job.Key, job.Time = seeds[:min(len(seeds), maxSeeds)], uint32(s.Site.Key), s.VaryFor
	for _, kind := range []token.Token{token.INT, token.FLOAT} {
		job.Constants = append(job.Constants, dataOf(constant.MakeFromLiteral(s.Site.Replacement, kind, 0)))
	}
	if job.Enclosing >= 0 {
		job.Constants = append(job.Constants, s.Functions[job.Enclosing].Constants...)
	}
	variable, err := s.writeJob(job)
	if err != nil {
		return nil, err
	}
	// The process cannot count its time while a call hangs.
	const slack = 6
	ctx, cancel := context.WithTimeout(ctx, slack*s.VaryFor)
	defer cancel()
	var last []calls.Pair
	for line := range bytes.Lines(s.Runner.RunSealed(ctx, s.Suite, s.Binary, s.Sealed, calls.VaryingTest, variable)) {
		var pair calls.Pair
		if text, marked := bytes.CutPrefix(line, []byte(calls.Mark)); marked && json.Unmarshal(text, &pair) == nil {
			last = []calls.Pair{pair}
		}
	}
	return last, nil
}

// best prefers a call that can be made in a test, then one that a test made itself, and then the shortest.
func (s Search) best(pairs []calls.Pair, from string, enclosing int) protocol.Witnessed {
	best, lowest := protocol.Witnessed{Searched: true}, 0
	for _, pair := range pairs {
		function := s.Functions[pair.Original.Function]
		d := differenceOf(function, *pair.Original.Detail, *pair.Changed.Detail)
		found := &protocol.Witness{Call: d.shortCall(), From: from, Test: s.Request.Tests[pair.Original.Test]}
		found.Original, found.Changed = d.outcomes()
		offered, cost := d.test(s.Site), len(found.Call)+len(found.Original)
		if offered == nil {
			cost += 2000
		}
		if pair.Original.Function == enclosing {
			cost += 1000
		}
		if found.Original != found.Changed && (best.Found == nil || cost < lowest) {
			best.Found, best.Offered, lowest = found, offered, cost
		}
	}
	return best
}
