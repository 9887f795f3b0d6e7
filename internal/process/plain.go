package process

import (
	"context"
	"strings"
	"time"

	"github.com/kalku/action/internal/protocol"
)

// RunWithin runs one of the project's own commands within the limits of time and memory, and ends all that it started.
// The result is Passed or Failed by the exit code, and Aborted or Crashed when the command did not exit.
func RunWithin(ctx context.Context, spec Spec, limits Limits) (result Result, err error) {
	p, err := start(spec, nil, nil)
	if err != nil {
		return Result{}, err
	}
	defer p.Close()
	tree, running := processTree{root: p.subreaper.Process.Pid}, clock{began: time.Now()}
	poll := time.NewTicker(recountEvery)
	defer poll.Stop()
	for result.Status == "" {
		select {
		case <-ctx.Done():
			return Result{}, context.Cause(ctx)
		case <-p.ended:
			p.Close()
			result.Status, result.Message = statusOf(p.failure), p.exitSummary()
		case <-poll.C:
			if members := tree.members(); limits.Memory > 0 && resident(members) > limits.Memory {
				result.Result = overCeiling(limits.Memory)
			} else if running.past(limits.Time, members) {
				result.Result = aborted
			}
		}
	}
	result.Took = time.Since(running.began)
	return result, nil
}

func statusOf(failure string) protocol.Status {
	switch {
	case failure == "":
		return protocol.Passed
	case strings.HasPrefix(failure, exitStatus):
		return protocol.Failed
	}
	return protocol.Crashed
}
