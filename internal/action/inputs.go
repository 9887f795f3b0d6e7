package action

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kalku/action/internal/config"
	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/runner"
)

// The values of the review input.
const (
	reviewAuto   = "auto"
	reviewAlways = "true"
	reviewNever  = "false"
)

// inputs are the step's. An empty one leaves the choice to the event or to .kalku.toml.
type inputs struct {
	token, workingDirectory, scope, base  string
	spells, failOn, setup, review, report string
	cache                                 bool
	budget                                time.Duration
	shard                                 report.Shard
}

// readInputs returns all that it could read, also with an error.
func readInputs() (inputs, error) {
	var faults []error
	choice := func(name string, values ...string) string {
		value := cmp.Or(runner.Input(name), values[0])
		if !slices.Contains(values, value) {
			faults = append(faults, fmt.Errorf("the %s input is %q; choose from %s", name, value, strings.Join(values, ", ")))
			return values[0]
		}
		return value
	}
	in := inputs{
		token: runner.Input("token"), workingDirectory: runner.Input("working-directory"), base: runner.Input("base"),
		spells: runner.Input("spells"), failOn: runner.Input("fail-on"), setup: runner.Input("setup"), report: runner.Input("report"),
		scope:  choice("scope", report.ScopeDiff, report.ScopeAll),
		review: choice("review", reviewAuto, reviewAlways, reviewNever),
		cache:  choice("cache", "true", "false") == "true",
	}
	var err error
	if text := runner.Input("budget"); text != "" {
		if in.budget, err = time.ParseDuration(text); err != nil || in.budget < 0 {
			faults = append(faults, fmt.Errorf("the budget input is %q; give a time with its unit, such as 90s or 5m", text))
		}
	}
	if in.shard, err = report.ParseShard(runner.Input("shard")); err != nil {
		faults = append(faults, fmt.Errorf("the shard input %w", err))
	}
	return in, errors.Join(faults...)
}

// apply lets the inputs beat the settings.
func (in inputs) apply(request *engine.Request) error {
	request.Budget, request.Scope.Shard = in.budget, in.shard
	settings := &request.Config
	if in.setup != "" {
		settings.Run.Setup, settings.Run.SetupDir = in.setup, request.Dir
	}
	for _, list := range []struct {
		name, text string
		setting    *[]string
	}{{"spells", in.spells, &settings.Run.Spells}, {"fail-on", in.failOn, &settings.Score.FailOn}} {
		if list.text == "" {
			continue
		}
		*list.setting = config.CommaList(list.text)
		if err := settings.Check(); err != nil {
			return fmt.Errorf("with the %s input: %w", list.name, err)
		}
	}
	return nil
}
