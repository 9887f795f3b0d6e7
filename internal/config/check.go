package config

import (
	"cmp"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/kalku/action/internal/spell"
)

// Gating lists what score.fail_on may name. The other outcomes are good news, or already make a run incomplete.
var Gating = []string{"survived", "proven", "no_coverage", "timeout", "crashed", "nondeterministic", "weakened", "unmeasured"}

// maxWorkers catches a mistyped number, which would fill the disk: each worker gets a copy of the project.
const maxWorkers = 1024

// workerName allows few characters, because a folder is named after the worker.
var workerName = regexp.MustCompile(`^[A-Za-z0-9][\w-]*$`)

// Check refuses values out of range. Load calls it; call it again once flags are applied.
func (c Config) Check() error {
	err := cmp.Or(c.Run.check(), c.Score.check(), atLeast("review.max_comments", c.Review.MaxComments, 0))
	if !c.Run.Weakened && slices.Contains(c.Score.FailOn, "weakened") {
		err = cmp.Or(err, faultIn("run.weakened", " is false, so the \"weakened\" of score.fail_on would never be measured; drop one of the two"))
	}
	for _, name := range slices.Sorted(maps.Keys(c.Workers)) {
		err = cmp.Or(err, c.Workers[name].check(name))
	}
	for _, name := range slices.Sorted(maps.Keys(c.Foreign)) {
		err = cmp.Or(err, c.Foreign[name].check(foreignTable+"."+name))
	}
	return err
}

func (r Run) check() error {
	if len(r.Spells) == 0 {
		return faultIn("run.spells", " is empty, so nothing would be measured; choose from %s", strings.Join(spell.Defaults(), ", "))
	}
	if err := spell.Check(r.Spells); err != nil {
		return faultIn("run.spells", ": %v", err)
	}
	if r.Workers < 0 || r.Workers > maxWorkers {
		return faultIn("run.workers", " must be from 1 to %d, or 0 for one per core, not %d", maxWorkers, r.Workers)
	}
	return cmp.Or(
		atLeast("run.memory_limit_mb", *cmp.Or(r.MemoryLimitMB, new(0)), 0),
		atLeast("run.timeout_floor_ms", r.TimeoutFloorMS, 1),
		globs("run.exclude", r.Exclude),
		globs("run.leave_out", r.LeaveOut),
		globs("run.exclude_calls", r.ExcludeCalls),
	)
}

func (s Score) check() error {
	for _, outcome := range s.FailOn {
		if !slices.Contains(Gating, outcome) {
			return faultIn("score.fail_on", ": %q cannot gate; choose from %s", outcome, strings.Join(Gating, ", "))
		}
	}
	if s.Threshold == nil || (*s.Threshold >= 0 && *s.Threshold <= 1) {
		return nil
	}
	return faultIn("score.threshold", " must be from 0 to 1 (0.8 for 80%%), not %v", *s.Threshold)
}

func (w Worker) check(name string) error {
	key := workersTable + "." + name
	switch {
	case !workerName.MatchString(name) || isOwnTable(name):
		return faultIn(key, " needs another name: letters, digits, - and _, and not that of a table of kalku's own")
	case len(w.Command) == 0 || w.Command[0] == "":
		return faultIn(key+".command", ` must name the worker's program, such as ["python3", "tools/worker.py"]`)
	case len(w.Extensions) == 0 || slices.ContainsFunc(w.Extensions, func(e string) bool { return !strings.HasPrefix(e, ".") }):
		return faultIn(key+".extensions", ` must list the endings of its source files with their dots, such as [".lua"]`)
	}
	return globs(key+".manifests", w.Manifests)
}

func (d Driver) check(key string) error {
	switch {
	case d.Command == "":
		return faultIn(key+".command", ` must be the shell command that runs the framework, such as "npx stryker run --reporters json"`)
	case !filepath.IsLocal(d.Report):
		return faultIn(key+".report", ` must be the relative path of the report that it writes, such as "reports/mutation/mutation.json"`)
	case len(d.Files) == 0:
		return faultIn(key+".files", ` must list globs of the files that it mutates, such as ["src/**/*.js"]`)
	}
	return globs(key+".files", d.Files)
}

func atLeast(key string, value, least int) error {
	if value < least {
		return faultIn(key, " must be at least %d, not %d", least, value)
	}
	return nil
}

func globs(key string, patterns []string) error {
	for _, pattern := range patterns {
		if pattern == "" || !doublestar.ValidatePattern(pattern) {
			return faultIn(key, ": %q is not a valid glob", pattern)
		}
	}
	return nil
}

// CommaList reads a list as a flag or an input gives it. The word none is the empty list.
func CommaList(text string) []string {
	if text == "none" {
		return []string{}
	}
	return strings.Fields(strings.ReplaceAll(text, ",", " "))
}
