package suite

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kalku/action/workers/golang/inject/shm"
)

// reportOf describes a run of TestA, TestB and ExampleC, as far as there are states.
func reportOf(exitCode int, output string, states ...shm.State) *Report {
	r := &Report{names: []string{"TestA", "TestB", "ExampleC"}[:len(states)], exitCode: exitCode, exit: "exit status", output: output}
	r.Record = shm.View(shm.New(shm.Header{Tests: uint32(len(states)), Keys: 1}, "", "", ""))
	for i, state := range states {
		r.Entries[i] = shm.Entry{State: state, Order: uint32(i + 1)}
	}
	r.readExampleFailures()
	return r
}

func TestHowAProcessEnded(t *testing.T) {
	const trace = "\n\ngoroutine 7 [running]:\nm.TestA(0x1)\n"
	aborted, looped := reportOf(-1, "", shm.Passed), reportOf(-1, "", shm.Running)
	aborted.stoppedBy, looped.stoppedBy = context.Canceled, errLooped
	for name, c := range map[string]struct {
		report *Report
		want   string
	}{
		"a pass that prints like a panic": {reportOf(0, "panic: no\n", shm.Passed), ""},
		"a panic":                         {reportOf(2, "panic: x"+trace, shm.Failed), "panicked"},
		"a panic after an open line":      {reportOf(2, "..panic: x"+trace, shm.Running), "panicked"},
		"a panic that quotes memory":      {reportOf(2, "panic: out of memory"+trace, shm.Running), "panicked"},
		"no memory":                       {reportOf(2, "fatal error: runtime: out of memory"+trace, shm.Passed), "memory"},
		"its own timeout":                 {reportOf(2, "panic: test timed out after 1s"+trace, shm.Passed), "hung panicked"},
		"a check after the tests":         {reportOf(1, "PASS\nleak\n", shm.Passed, shm.Skipped), "after"},
		"an exit between tests":           {reportOf(1, "", shm.Passed, shm.Waiting), ""},
		"a wrong example":                 {reportOf(1, "--- FAIL: ExampleC (0s)\n", shm.Passed, shm.Passed, shm.Passed), ""},
		"an abort":                        {aborted, "aborted hung"},
		"the loop guard":                  {looped, "hung looped"},
	} {
		r := c.report
		var got []string
		for word, holds := range map[string]bool{
			"panicked": r.Panicked(), "memory": r.OutOfMemory(), "hung": r.Hung(), "aborted": r.Aborted(),
			"looped": r.Looped(), "after": r.FailedAfterTests(),
		} {
			if holds {
				got = append(got, word)
			}
		}
		if slices.Sort(got); strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestWhichOfTwoParallelTestsDied(t *testing.T) {
	hung := reportOf(-1, "", shm.Running, shm.Running)
	hung.stoppedBy, hung.LastHitBy = context.Canceled, 1
	for name, c := range map[string]struct {
		report *Report
		want   int
	}{
		"the one in the trace":        {reportOf(2, "panic: x\n\ngoroutine 7:\nm.TestA.func1()\n", shm.Running, shm.Running), 0},
		"the one that ran the wekufe": {hung, 0},
		"the last to begin":           {reportOf(3, "", shm.Running, shm.Running), 1},
	} {
		if got, found := c.report.DiedIn(); !found || got != c.want {
			t.Errorf("%s: got %d, %v", name, got, found)
		}
	}
}

func TestAMessageIsItsOwnTestsAndShort(t *testing.T) {
	r := reportOf(1, "--- FAIL: TestA (0s)\n  a\n--- FAIL: TestB (0s)\n"+strings.Repeat("  b\n", 20)+"FAIL\n", shm.Failed, shm.Failed)
	if a, b := r.Message(0), r.Message(1); a != "--- FAIL: TestA (0s)\n  a" || strings.Count(b, "\n") != messageLines-1 {
		t.Errorf("got %q and %q", a, b)
	}
}

func TestTheFirstFailedSubtestIsNamedInFull(t *testing.T) {
	r := reportOf(1, `--- FAIL: TestA (0s)
    --- PASS: TestA/fine (0s)
    --- FAIL: TestA/edge (0s)
        --- FAIL: TestA/edge/low_(1) (0s)
        --- FAIL: TestA/edge/high (0s)
    --- FAIL: TestA/later (0s)
--- FAIL: TestB (0s)
    b_test.go:3: --- FAIL: TestB/quoted (0s)
`, shm.Failed, shm.Failed)
	if a, b := r.FailedSubtest(0), r.FailedSubtest(1); a != "TestA/edge/low_(1)" || b != "" {
		t.Errorf("got %q and %q", a, b)
	}
}

func TestTheTranscriptKeepsBothEnds(t *testing.T) {
	var output transcript
	for _, part := range []string{"first", strings.Repeat(".", 5*transcriptPart), "last"} {
		_, _ = output.Write([]byte(part))
	}
	if text := output.String(); !strings.HasPrefix(text, "first") || !strings.HasSuffix(text, "last") || len(text) > 3*transcriptPart {
		t.Errorf("kept %d bytes", len(text))
	}
}

func TestTimeoutOf(t *testing.T) {
	for args, want := range map[string]time.Duration{
		"-test.v": defaultTimeout, "-test.timeout=1s -test.timeout 2s": 2 * time.Second, "-test.timeout=0": 0, "-delay 3s": defaultTimeout,
	} {
		if got := timeoutOf(strings.Fields(args)); got != want {
			t.Errorf("%s: got %v", args, got)
		}
	}
}

func TestASpecOfGinkgoIsNamedWithItsMessage(t *testing.T) {
	const output = "  Timeline >>\n  [FAILED] in [It] - /m/a_test.go:34\n  << Timeline\n\n" +
		"  \x1b[38;5;9m[FAILED] Expected\n      <bool>: false\n  to be true\x1b[0m\n  \x1b[38;5;9mIn \x1b[1m[It]\x1b[0m at: /m/a_test.go:34\n\n" +
		"\x1b[38;5;9m\x1b[1mSummarizing 1 Failure:\x1b[0m\n  \x1b[38;5;9m[FAIL]\x1b[0m \x1b[0mGate \x1b[38;5;9m\x1b[1m[It] opens at the edge\x1b[0m\n" +
		"  /m/a_test.go:34\n\n--- FAIL: TestA (0.01s)\n--- FAIL: TestB (0.00s)\nFAIL\n"
	r := reportOf(1, output, shm.Failed, shm.Failed)
	if name, message := r.FailedSubtest(0), r.Message(0); name != "TestA/Gate opens at the edge" || message != "Expected\n      <bool>: false\n  to be true" {
		t.Errorf("%q failed with %q", name, message)
	}
	if name := r.FailedSubtest(1); name != "" {
		t.Errorf("a later test is given the spec %q", name)
	}
}
