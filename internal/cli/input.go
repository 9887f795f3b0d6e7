package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
)

// maxReportBytes bounds a report that is read, kalku's own or another framework's.
const maxReportBytes = 512 << 20

var errReportTooLarge = fmt.Errorf("it is over the limit of %d MiB for a report; make the report of fewer files", maxReportBytes>>20)

// readInput parses a file named on the command line, or standard input for "-". A signal ends the wait.
// parse gets the stream rather than its content, so that it can refuse a huge input without holding it.
func readInput[T any](ctx context.Context, a *app, given string, parse func(io.Reader) (T, error)) (T, error) {
	var parsed, none T
	read := func() (err error) {
		in := a.In
		if given != "-" {
			file, err := os.Open(a.path(given))
			if err != nil {
				return fmt.Errorf("%s: %w", given, errors.Unwrap(err))
			}
			defer file.Close()
			in = file
		}
		if parsed, err = parse(in); err != nil {
			return fmt.Errorf("%s: %w", given, err)
		}
		return nil
	}
	done := make(chan error, 1)
	go func() { done <- read() }()
	select {
	case err := <-done:
		return parsed, err
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}

// readReportInput is readInput for a report of at most maxReportBytes.
func readReportInput[T any](ctx context.Context, a *app, given string, parse func(io.Reader) (T, error)) (T, error) {
	return readInput(ctx, a, given, func(in io.Reader) (T, error) {
		limited := &io.LimitedReader{R: in, N: maxReportBytes + 1}
		parsed, err := parse(limited)
		if limited.N == 0 {
			err = errReportTooLarge
		}
		return parsed, err
	})
}
