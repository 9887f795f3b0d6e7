package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/pflag"

	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/report/format"
)

// output is where a report goes, and in which format.
type output struct {
	format, file string
	// checked is set once the file is known to be safe to replace, and delivered once a report has gone out.
	checked, delivered bool
}

func (o *output) add(flags *pflag.FlagSet) {
	flags.StringVar(&o.format, "format", humanFormat, "the `FORMAT` of the report: "+formatNames())
	flags.StringVar(&o.file, "output", "", "write the report to `FILE` instead of standard output")
}

func (o *output) toFile() bool { return o.file != "" && o.file != "-" }

// checkOutput refuses, before any work is done, a report that could not be written or would destroy something.
func (a *app) checkOutput(ctx context.Context, inputs ...string) error {
	if _, err := findFormat(a.output.format, false); err != nil {
		return err
	}
	if a.output.toFile() {
		var paths []string
		for _, input := range inputs {
			paths = append(paths, a.path(input))
		}
		if err := checkWritable(ctx, a.path(a.output.file), paths, a.runner.Languages); err != nil {
			return fmt.Errorf("--output %s: %w", a.output.file, err)
		}
	}
	a.output.checked = true
	return nil
}

// deliver writes the report and takes its exit code. Where the report is not
// what the user is looking at, the verdict also goes to standard error.
func (a *app) deliver(r *report.Report) error {
	a.exit = r.Exit
	if err := a.write(r); err != nil {
		return err
	}
	if a.output.toFile() || (a.output.format != humanFormat && !r.Complete) {
		message := format.Headline(r)
		for _, reason := range r.Incomplete {
			message += "\n  " + reason
		}
		a.complain(message)
	}
	return nil
}

// deliverFailure writes a report that says the run failed. Otherwise a program that expects a report would find none, or an old one.
func (a *app) deliverFailure(cause error) {
	if a.output.delivered || (a.output.format == humanFormat && !a.output.toFile()) || (a.output.toFile() && !a.output.checked) {
		return
	}
	// The cause has been told, and the exit code is 2 whatever happens here.
	_ = a.write(report.Failure(report.Scope{}, cause))
}

func (a *app) write(r *report.Report) error {
	f, err := findFormat(a.output.format, !a.output.toFile() && wantsColour(a.Out))
	if err != nil {
		return err
	}
	var text bytes.Buffer
	if err := f.write(&text, r); err != nil {
		return err
	}
	a.output.delivered = true
	var fileErr error
	if a.output.toFile() {
		if fileErr = os.WriteFile(a.path(a.output.file), text.Bytes(), 0o644); fileErr == nil {
			return nil
		}
		fileErr = fmt.Errorf("%w; the report went to standard output instead", fileErr)
	}
	_, err = a.Out.Write(text.Bytes())
	return errors.Join(fileErr, err)
}
