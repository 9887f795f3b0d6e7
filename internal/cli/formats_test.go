package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"

	"github.com/kalku/action/internal/report"
)

// execute runs the command with no language, and returns its exit code and all that it wrote.
func execute(in io.Reader, args ...string) (exit int, out, complaint string) {
	var stdout, stderr strings.Builder
	exit = Main(args, nil, Streams{In: in, Out: &stdout, Err: &stderr})
	return exit, stdout.String(), stderr.String()
}

func inEveryFormat(t *testing.T, r *report.Report, check func(format, text string)) {
	t.Helper()
	r.Conclude()
	saved, err := json.Marshal(r)
	if err != nil {
		t.Fatal(err)
	}
	for name := range strings.SplitSeq(formatNames(), ", ") {
		exit, out, complaint := execute(bytes.NewReader(saved), "report", "-", "--format", name)
		if exit != r.Exit || out == "" {
			t.Errorf("%s: exit %d, want %d: %s", name, exit, r.Exit, complaint)
		}
		check(name, out)
	}
}

func TestEveryFormatShowsUnmeasuredSource(t *testing.T) {
	for _, failOn := range []string{"survived", "unmeasured"} {
		r := &report.Report{
			Gate:       report.Gate{FailOn: []string{failOn}},
			Unmeasured: []report.Unmeasured{{File: "lib.rs", Lines: [][2]int{{417, 419}}, Reason: "feature refunds is off", Fix: "set rust.features"}},
		}
		inEveryFormat(t, r, func(format, text string) {
			for _, want := range []string{"lib.rs", "417", "419", "feature refunds is off", "set rust.features"} {
				if !strings.Contains(text, want) {
					t.Errorf("%s lacks %q:\n%s", format, want, text)
				}
			}
			if format == "github" && strings.Contains(text, "::error") != (failOn == "unmeasured") {
				t.Errorf("with fail_on %s:\n%s", failOn, text)
			}
		})
	}
}

// fill puts text into every string that a value can hold, so that a field added later is tested too.
func fill(value reflect.Value, text string) {
	switch value.Kind() {
	case reflect.String:
		value.SetString(text)
	case reflect.Int:
		value.SetInt(1)
	case reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
		fill(value.Elem(), text)
	case reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), 1, 1))
		fill(value.Index(0), text)
	case reflect.Map:
		key, item := reflect.New(value.Type().Key()).Elem(), reflect.New(value.Type().Elem()).Elem()
		fill(key, text)
		fill(item, text)
		value.Set(reflect.MakeMap(value.Type()))
		value.SetMapIndex(key, item)
	case reflect.Struct:
		for _, field := range value.Fields() {
			if field.CanSet() {
				fill(field, text)
			}
		}
	default:
	}
}

func TestNoFormatHoldsAControlCharacterFromAnyField(t *testing.T) {
	const controls = "\x00\a\b\x1b\r\x7f\u009b\u202e\U000e0041"
	for _, complete := range []bool{false, true} {
		var r report.Report
		fill(reflect.ValueOf(&r).Elem(), "a`"+controls+"`"+controls+"z")
		r.Scope.Kind, r.Gate.FailOn = report.ScopeDiff, []string{"survived", "crashed", "unmeasured"}
		model := r.Wekufe[0]
		r.Wekufe = nil
		for _, meaning := range report.Outcomes {
			accepted, weakened, open := model, model, model
			weakened.Accepted, weakened.Weakened, open.Accepted, open.WasKilledBy, open.KilledBy, open.UnsoundTests = "", true, "", nil, nil, nil
			for _, w := range []report.Wekufe{accepted, weakened, open} {
				w.Outcome = meaning.Outcome
				r.Wekufe = append(r.Wekufe, w)
			}
		}
		if complete {
			r.Wekufe, r.Errors, r.FailingTests, r.Unmeasured, r.Gate = nil, nil, nil, nil, report.Gate{}
		}
		inEveryFormat(t, &r, func(format, text string) {
			if i := strings.IndexAny(text, controls); i >= 0 {
				t.Errorf("%s: %q", format, text[max(0, i-60):i+1])
			}
			if format != "json" {
				return
			}
			if read, err := report.Read(strings.NewReader(text)); err != nil || read.Empty != r.Empty {
				t.Errorf("the escapes do not read back: %v", err)
			}
		})
	}
}

// endless gives one byte for ever, and counts how many were taken.
type endless struct {
	of    byte
	taken int
}

func (e *endless) Read(p []byte) (int, error) {
	e.taken += copy(p, bytes.Repeat([]byte{e.of}, len(p)))
	return len(p), nil
}

func TestAnEndlessInputIsRefusedWhileItIsRead(t *testing.T) {
	for args, limit := range map[string]int{"run --diff -": 65 << 20, "report -": 1 << 20, "merge -": 1 << 20, "ratchet -": 1 << 20, "import -": 1 << 20} {
		in := &endless{of: 'x'}
		exit, _, complaint := execute(in, append(strings.Fields(args), "-C", t.TempDir())...)
		if exit != report.ExitUnmeasured || in.taken > limit {
			t.Errorf("%s: exit %d after %d bytes: %s", args, exit, in.taken, complaint)
		}
	}
	_, err := readReportInput(t.Context(), &app{Streams: Streams{In: &endless{of: ' '}}}, "-", func(in io.Reader) (int64, error) {
		return io.Copy(io.Discard, in)
	})
	if !strings.Contains(fmt.Sprint(err), "over the limit of 512 MiB") {
		t.Errorf("a report that never ends: %v", err)
	}
}
