package selfexec

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"github.com/kalku/action/internal/analysis"
	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/process"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/toolchain"
	"github.com/kalku/action/workers"
)

// MeasureSubcommand runs the engine on the request on its standard input, until that closes.
const MeasureSubcommand = "__measure"

const (
	// cleanUpTime is what a cancelled child gets to remove its reni; the runner allows 7.5 s in all.
	cleanUpTime = 5 * time.Second
	// mostOutput bounds what is read from a child, which shares a user with the code it tests.
	mostOutput = 256 << 20
)

// update is one line of the child's output. The last holds the report.
type update struct {
	Progress *engine.Progress `json:"progress,omitempty"`
	Report   *report.Report   `json:"report,omitempty"`
}

// Measure is engine.Run in a child process. cmd must run this program with MeasureSubcommand,
// and leave its standard streams unset. progress may be nil.
func Measure(ctx context.Context, cmd *exec.Cmd, req engine.Request, progress func(engine.Progress)) *report.Report {
	result, err := measure(ctx, cmd, req, progress)
	if err != nil {
		return report.Failure(req.Scope, fmt.Errorf("the run ended without a result: %w", cmp.Or(context.Cause(ctx), err)))
	}
	result.Conclude()
	return result
}

func measure(ctx context.Context, cmd *exec.Cmd, req engine.Request, progress func(engine.Progress)) (*report.Report, error) {
	var log process.Tail
	cmd.Stderr, cmd.WaitDelay = &log, cleanUpTime
	input, inputErr := cmd.StdinPipe()
	output, outputErr := cmd.StdoutPipe()
	if err := errors.Join(inputErr, outputErr); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() {
		// Closing its input reaches the child through any wrapper, as a signal might not.
		_ = input.Close()
		time.AfterFunc(cleanUpTime, func() { _, _ = cmd.Process.Kill(), output.Close() })
	})()

	var result *report.Report
	updates := json.NewDecoder(io.LimitReader(output, mostOutput))
	err := json.NewEncoder(input).Encode(req)
	for err == nil && result == nil {
		var next update
		if err = updates.Decode(&next); next.Progress != nil && progress != nil {
			progress(*next.Progress)
		}
		result = next.Report
	}
	_, _ = input.Close(), output.Close()
	if err := cmp.Or(cmd.Wait(), err); err != nil {
		return nil, fmt.Errorf("%w\n%s", err, &log)
	}
	return result, nil
}

func serveMeasure() int {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGPIPE)
	defer stop()
	var req engine.Request
	if err := errors.Join(process.HideFromTests(), json.NewDecoder(os.Stdin).Decode(&req)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return report.ExitUnmeasured
	}
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		stop()
	}()
	updates := json.NewEncoder(os.Stdout)
	result := runOnOwnToolchains(ctx, req, func(p engine.Progress) { _ = updates.Encode(update{Progress: &p}) })
	if updates.Encode(update{Report: result}) != nil {
		return report.ExitUnmeasured
	}
	return 0
}

// runOnOwnToolchains first installs the versions that the projects pin, if the request allows installing.
func runOnOwnToolchains(ctx context.Context, req engine.Request, progress func(engine.Progress)) *report.Report {
	var warnings []string
	if req.Install {
		began := time.Now()
		var err error
		if warnings, err = toolchain.Select(ctx, req, workers.All, func(message string) { progress(engine.Progress{Message: message}) }); err != nil {
			return report.Failure(req.Scope, err)
		}
		if req.Budget > 0 {
			req.Budget = max(req.Budget-time.Since(began), 1)
		}
	}
	result := engine.Run(ctx, req, workers.All, progress, analysis.All...)
	result.Warnings = append(warnings, result.Warnings...)
	return result
}
