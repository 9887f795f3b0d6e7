package suite

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/kalku/action/workers/golang/inject/shm"
)

// messageLines is how much of a failure is quoted.
const messageLines = 6

// Report is what one run of a binary came to. Tests are known by their places in the request.
type Report struct {
	shm.Record
	Took time.Duration
	// Accesses says what each test was seen to touch.
	Accesses []Access

	names []string
	// exitCode is -1 after a signal, and exit says the same in words.
	exitCode int
	exit     string
	// stoppedBy is why the worker killed the process, if it did.
	stoppedBy error
	output    string
}

// readExampleFailures marks the examples that printed something else than they should, which only the output shows.
func (r *Report) readExampleFailures() {
	if r.Succeeded() {
		return
	}
	for test, name := range r.names {
		if r.Entries[test].State == shm.Passed && strings.HasPrefix(name, "Example") && r.failure(test) != "" {
			r.Entries[test].State = shm.Failed
		}
	}
}

// Succeeded reports whether go test would print ok.
func (r *Report) Succeeded() bool { return r.exitCode == 0 }

// Looped reports whether the loop guard ended the process.
func (r *Report) Looped() bool { return errors.Is(r.stoppedBy, errLooped) }

// Aborted reports whether the process was killed because the context of its run ended.
func (r *Report) Aborted() bool { return errors.Is(r.stoppedBy, context.Canceled) }

// Hung reports whether the process was ended for taking too long, by the worker or by its own -timeout.
func (r *Report) Hung() bool {
	return r.stoppedBy != nil || strings.HasPrefix(r.crashOutput(), "panic: test timed out after ")
}

// FailedAfterTests reports whether every test passed or was skipped, and the process then
// chose to fail, as TestMain does when a check after m.Run fails.
func (r *Report) FailedAfterTests() bool {
	return r.exitCode > 0 && !r.Hung() && (r.crashOutput() == "" || r.Panicked()) &&
		len(r.In(shm.Passed, shm.Skipped)) == len(r.Entries)
}

// In returns the tests that are in one of the states, in the order they began.
func (r *Report) In(states ...shm.State) []int {
	var tests []int
	for test, entry := range r.Entries {
		if slices.Contains(states, entry.State) {
			tests = append(tests, test)
		}
	}
	slices.SortFunc(tests, func(a, b int) int { return cmp.Compare(r.Entries[a].Order, r.Entries[b].Order) })
	return tests
}

// Begun returns the tests that began, in that order.
func (r *Report) Begun() []int {
	return r.In(shm.Running, shm.Passed, shm.Failed, shm.Skipped)
}

// Panicked reports whether a panic ended the process, as opposed to a fatal error of the runtime, a signal or an exit.
func (r *Report) Panicked() bool { return strings.HasPrefix(r.crashOutput(), "panic: ") }

// OutOfMemory reports whether the process died for want of memory.
func (r *Report) OutOfMemory() bool {
	cause, _, _ := strings.Cut(r.crashOutput(), "\n")
	return !r.Panicked() && (strings.Contains(cause, "out of memory") || strings.Contains(cause, "cannot allocate memory"))
}

// crashOutput is the output from where the runtime began to end the process, if it did.
func (r *Report) crashOutput() string {
	at := max(strings.LastIndex(r.output, "fatal error: "), strings.LastIndex("\n"+r.output, "\npanic: "))
	if at < 0 && strings.Contains(r.output, "\ngoroutine ") {
		at = strings.LastIndex(r.output, "panic: ") // It followed output with no line end.
	}
	if at < 0 || r.exitCode != 2 {
		return ""
	}
	return r.output[at:]
}

// Cause says in a few lines why the process ended badly.
func (r *Report) Cause() string {
	if errors.Is(r.stoppedBy, context.DeadlineExceeded) {
		return "the tests were still running a minute after their -timeout"
	}
	if words := r.crashOutput(); words != "" {
		words, _, _ = strings.Cut(words, "\n\n")
		return firstLines(words)
	}
	lines := strings.Split(strings.TrimSpace(r.output), "\n")
	return strings.TrimSpace("the tests ended with " + r.exit + "\n" + firstLines(strings.Join(lines[max(0, len(lines)-messageLines):], "\n")))
}

// Message is the beginning of what a failed test printed.
func (r *Report) Message(test int) string {
	if r.Entries[test].State != shm.Failed {
		return r.Cause()
	}
	_, ofSpec := r.failedSpec(test)
	return cmp.Or(firstLines(ofSpec), firstLines(r.failure(test)), r.Cause())
}

// FailedSubtest is the full name of the first subtest of a test that failed, at its deepest level, or empty if none did.
// A spec of Ginkgo counts as a subtest.
func (r *Report) FailedSubtest(test int) (name string) {
	parent := r.names[test]
	if spec, _ := r.failedSpec(test); spec != "" {
		return firstLines(parent + "/" + spec)
	}
	for line := range strings.Lines(r.failure(test)) {
		heading, isFailure := strings.CutPrefix(strings.TrimLeft(line, " "), "--- FAIL: ")
		// The testing package replaces the spaces in a name.
		if failed, _, whole := strings.Cut(heading, " ("); isFailure && whole && strings.HasPrefix(failed, parent+"/") {
			name, parent = failed, failed
		}
	}
	return firstLines(name)
}

// failedSpec reads Ginkgo's report, which ends just before the line that says that its test failed.
func (r *Report) failedSpec(test int) (name, message string) {
	before, _, failed := strings.Cut(r.output, "--- FAIL: "+r.names[test]+" (")
	if !failed {
		return "", ""
	}
	return failedSpec(before[max(0, strings.LastIndex(before, "--- FAIL: ")):])
}

func (r *Report) failure(test int) string {
	if at := strings.Index(r.output, "--- FAIL: "+r.names[test]+" ("); at >= 0 {
		own, _, _ := strings.Cut(r.output[at:], "\n--- ")
		own, _, _ = strings.Cut(own, "\nFAIL\n")
		return own
	}
	return ""
}

// DiedIn returns the test that brought the process down or hung, if one did. Among several it is, after a hang,
// the last to run the wekufe; else one that the stack trace names; else the last to begin.
func (r *Report) DiedIn() (test int, found bool) {
	suspects := r.In(shm.Running)
	if r.Panicked() && !r.Hung() {
		suspects = r.In(shm.Running, shm.Failed) // A test that panics has ended as failed.
	}
	if len(suspects) == 0 {
		return 0, false
	}
	words := r.crashOutput()
	if last := int(r.LastHitBy) - 1; r.Hung() && slices.Contains(suspects, last) {
		return last, true
	}
	for _, test := range suspects {
		if slices.ContainsFunc([]string{"(", ".", " "}, func(after string) bool { return strings.Contains(words, "."+r.names[test]+after) }) {
			return test, true
		}
	}
	return suspects[len(suspects)-1], true
}

func firstLines(text string) string {
	lines := strings.SplitN(text, "\n", messageLines+1)
	lines = lines[:min(len(lines), messageLines)]
	for i, line := range lines {
		lines[i] = strings.ToValidUTF8(line[:min(len(line), 300)], "")
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}
