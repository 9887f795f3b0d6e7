package textpatch

import (
	"context"
	"slices"
	"time"

	"github.com/kalku/action/internal/protocol"
)

// maxTriedAlone bounds the plain runs that are spent on a suite that really is red.
const maxTriedAlone = 10

// PassPlain returns those of the failing tests that fail only in the worker's build. skip lists the tests that may fail anyway.
func PassPlain(ctx context.Context, runner Runner, failing, skip []string, usual time.Duration) []string {
	passes := func(ask protocol.AskPlain) bool {
		result, err := runner.Plain(ctx, ask, nil, controlLimit(usual))
		return err == nil && result.Status == protocol.Passed
	}
	passing, skip := failing, slices.Clone(skip)
	if !passes(protocol.AskPlain{Only: failing}) {
		if len(failing) == 1 || len(failing) > maxTriedAlone {
			return nil
		}
		passing = nil
		for _, id := range failing {
			if passes(protocol.AskPlain{Only: []string{id}}) {
				passing = append(passing, id)
			} else {
				skip = append(skip, id)
			}
		}
	}
	// A test may pass alone, and fail after another in any build.
	if len(passing) == 0 || !passes(protocol.AskPlain{Skip: skip}) {
		return nil
	}
	return passing
}
