package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/pflag"

	"github.com/kalku/action/internal/cli/local"
	"github.com/kalku/action/internal/diffscope"
	"github.com/kalku/action/internal/engine"
)

// scopeFlags say which lines a run is about.
type scopeFlags struct {
	all         bool
	since, diff string
	paths       []string
}

func (s *scopeFlags) add(flags *pflag.FlagSet) {
	flags.BoolVar(&s.all, "all", false, "take every line")
	flags.Func("since", "take what differs from the merge base with `REF`", notEmpty(&s.since))
	flags.Func("diff", "take the lines that the unified diff in `FILE` adds; - is standard input", notEmpty(&s.diff))
}

// notEmpty keeps an unset shell variable from quietly choosing the default scope.
func notEmpty(value *string) func(string) error {
	return func(given string) error {
		if given == "" {
			return errors.New("it is empty")
		}
		*value = given
		return nil
	}
}

// scopedRequest is the request for the working directory, as the flags change it.
func scopedRequest(ctx context.Context, a *app, flags scopeFlags, settings *settingFlags) (engine.Request, error) {
	scope := local.Scope{All: flags.all, Since: flags.since, Paths: flags.paths}
	if flags.diff != "" {
		scope.Patch = func(root string) (diffscope.Scope, error) {
			changed, err := readInput(ctx, a, flags.diff, func(patch io.Reader) (diffscope.Scope, error) {
				return diffscope.FromPatch(root, patch, a.runner.Languages)
			})
			if err != nil {
				return nil, fmt.Errorf("--diff %w", err)
			}
			return changed, nil
		}
	}
	request, err := a.runner.Request(ctx)
	if err == nil {
		err = settings.apply(&request.Config)
	}
	if err == nil {
		err = a.runner.Narrow(ctx, &request, scope)
	}
	return request, err
}
