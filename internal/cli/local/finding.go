package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kalku/action/internal/cli/lastrun"
	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/report/format"
	"github.com/kalku/action/internal/spell"
	"github.com/kalku/action/internal/waiver"
)

var idPattern = regexp.MustCompile(`^[0-9a-f]{4,12}$`)

// Found is one wekufe, in the run that last judged it.
type Found struct {
	report.Wekufe
	Run  *report.Report
	root string
}

// Find returns a wekufe from the last run if its file has not changed since, and otherwise casts it.
func (r *Runner) Find(ctx context.Context, id string) (Found, error) {
	request, err := r.requestFor(ctx, id)
	if err != nil {
		return Found{}, err
	}
	last := lastrun.Load(request)
	if w, err := pick(last, id); err == nil {
		if now, err := os.ReadFile(filepath.Join(request.Root, w.File)); err == nil && string(now) == last.Sources[w.File] {
			return Found{w, last, request.Root}, nil
		}
	}
	return r.Cast(ctx, id)
}

// Cast judges one wekufe with the tests as they are now.
func (r *Runner) Cast(ctx context.Context, id string) (Found, error) { return r.judge(ctx, id, false) }

// Suggest looks for a test that passes now and kills a wekufe. With write, it adds the test to the project.
func (r *Runner) Suggest(ctx context.Context, id string, write bool) (Suggestion, error) {
	w, err := r.judge(ctx, id, true)
	if err != nil {
		return Suggestion{}, err
	}
	return w.suggestion(write)
}

func (r *Runner) judge(ctx context.Context, id string, suggest bool) (Found, error) {
	request, err := r.requestFor(ctx, id)
	if err != nil {
		return Found{}, err
	}
	// Nothing is gated here, so no search has to be waited for.
	request.Suggest, request.Config.Score.FailOn = suggest, slices.DeleteFunc(request.Config.Score.FailOn, func(word string) bool { return word == report.Proven })
	last := lastrun.Load(request)
	if known, err := pick(last, id); err == nil {
		request.Only, request.Scope = known.ID, report.Scope{Kind: report.ScopePaths, Paths: []string{known.File}}
	}
	run := r.Measure(ctx, request)
	w, err := pick(run, id)
	if len(run.Errors) > 0 {
		err = errors.New(strings.Join(run.Errors, "\n"))
	}
	if err != nil {
		return Found{}, err
	}
	if i := slices.IndexFunc(last.Wekufe, func(old report.Wekufe) bool { return old.ID == w.ID }); i >= 0 && run.Complete {
		if last.Sources[w.File] == run.Sources[w.File] {
			last.Wekufe[i] = w
			r.Remember(request, last)
		}
	}
	return Found{w, run, request.Root}, nil
}

// requestFor returns a request for one wekufe. It turns every spell on, as the run that showed the id may have had any.
func (r *Runner) requestFor(ctx context.Context, id string) (engine.Request, error) {
	if !idPattern.MatchString(id) {
		return engine.Request{}, fmt.Errorf("%q is not an id; a report gives each finding one such as 3f9c1a7be204, and its first four or more digits will do", id)
	}
	request, err := r.Request(ctx)
	request.Only, request.Config.Score.Ratchet, request.Config.Run.Spells = id, false, nil
	for _, s := range spell.All {
		if s.Name != spell.Foreign {
			request.Config.Run.Spells = append(request.Config.Run.Spells, s.Name)
		}
	}
	return request, err
}

func pick(r *report.Report, id string) (report.Wekufe, error) {
	matching := slices.DeleteFunc(slices.Clone(r.Wekufe), func(w report.Wekufe) bool { return !strings.HasPrefix(w.ID, id) })
	switch len(matching) {
	case 0:
		return report.Wekufe{}, fmt.Errorf("nothing here has the id %s; if its code has changed, kalku run gives the new id", id)
	case 1:
		return matching[0], nil
	default:
		return report.Wekufe{}, fmt.Errorf("both %s and %s start with %s; give more of the id", matching[0].ID, matching[1].ID, id)
	}
}

// Propose adds a waiver line to the file of proposals, for a person to review, and returns the line.
func (r *Runner) Propose(ctx context.Context, id, reason string) (string, error) {
	if strings.TrimSpace(reason) == "" {
		return "", errors.New("give a reason: why no test could tell the changed code from the original")
	}
	w, err := r.Find(ctx, id)
	if err != nil {
		return "", err
	}
	switch w.Outcome {
	case report.Killed:
		return "", fmt.Errorf("a test notices %s, so it is not equivalent", w.ID)
	case report.Equivalent:
		return "", fmt.Errorf("%s already counts as equivalent: %s", w.ID, w.Why)
	default:
		line := waiver.Line(w.Waiver, reason)
		return line, appendProposal(w.root, w.Waiver, line)
	}
}

// appendProposal replaces any earlier proposal for the same key.
func appendProposal(root, key, line string) error {
	path := filepath.Join(root, waiver.ProposedFile)
	content, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var kept strings.Builder
	for old := range strings.Lines(string(content)) {
		if !strings.HasPrefix(old, key+" ") {
			kept.WriteString(strings.TrimSuffix(old, "\n") + "\n")
		}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(kept.String()+line+"\n"), 0o644)
}

// CastResult says whether a test kills a wekufe that was cast again.
type CastResult struct {
	Killed       bool         `json:"killed" jsonschema:"a test fails with the change and passes without it"`
	Verdict      string       `json:"verdict"`
	FailingTests []string     `json:"failing_tests" jsonschema:"tests that fail on the unchanged code"`
	Exit         int          `json:"exit"`
	Finding      format.Brief `json:"finding"`
}

// Result says whether a test now kills it.
func (w Found) Result() CastResult {
	result := CastResult{FailingTests: w.Run.FailingTests, Exit: report.ExitGated, Finding: format.BriefOf(w.Run, w.Wekufe)}
	switch {
	case !w.Run.Complete && len(w.Run.FailingTests) == 0:
		result.Exit = report.ExitUnmeasured
		result.Verdict = fmt.Sprintf("Could not tell: %s. %s", strings.Join(w.Run.Incomplete, "; "), w.Why)
	case w.Outcome == report.Killed && w.KilledBy != nil:
		result.Killed, result.Exit = true, report.ExitPass
		result.Verdict = fmt.Sprintf("Killed: %s fails with the change at %s, and passes without it.", *w.KilledBy, w.Location())
	case w.Outcome == report.Killed:
		result.Killed, result.Exit = true, report.ExitPass
		result.Verdict = "Killed. " + w.Why
	default:
		result.Verdict = fmt.Sprintf("Not killed: the outcome at %s is %s. %s", w.Location(), w.Outcome, cmp.Or(format.Witness(w.Wekufe), w.Why))
	}
	if len(w.Run.FailingTests) > 0 {
		result.Exit = report.ExitUnmeasured
		result.Verdict += " These tests fail on the unchanged code, and were left out: " + strings.Join(w.Run.FailingTests, ", ")
	}
	return result
}

// AfterProposing tells what a proposal does.
const AfterProposing = "It changes nothing until a person moves the line from " + waiver.ProposedFile + " to " + waiver.EquivalentFile + "."
