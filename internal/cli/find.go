package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/spell"
	"github.com/kalku/action/internal/waiver"
)

var idPattern = regexp.MustCompile(`^[0-9a-f]{4,12}$`)

// found is one wekufe, in the run that last judged it.
type found struct {
	report.Wekufe
	run  *report.Report
	root string
}

// recall finds a wekufe in the last run if its file is as it was then, and otherwise casts it.
func (a *app) recall(ctx context.Context, id string) (found, error) {
	request, err := a.requestFor(ctx, id)
	if err != nil {
		return found{}, err
	}
	last := loadLastRun(request)
	if w, err := pick(last, id); err == nil {
		if now, err := os.ReadFile(filepath.Join(request.Root, w.File)); err == nil && string(now) == last.Sources[w.File] {
			return found{w, last, request.Root}, nil
		}
	}
	return a.cast(ctx, id)
}

// cast judges one wekufe with the tests as they are now.
func (a *app) cast(ctx context.Context, id string) (found, error) {
	request, err := a.requestFor(ctx, id)
	if err != nil {
		return found{}, err
	}
	last := loadLastRun(request)
	if known, err := pick(last, id); err == nil {
		request.Only, request.Scope = known.ID, report.Scope{Kind: report.ScopePaths, Paths: []string{known.File}}
	}
	run := a.measure(ctx, request)
	w, err := pick(run, id)
	if len(run.Errors) > 0 {
		err = errors.New(strings.Join(run.Errors, "\n"))
	}
	if err != nil {
		return found{}, err
	}
	if i := slices.IndexFunc(last.Wekufe, func(old report.Wekufe) bool { return old.ID == w.ID }); i >= 0 && run.Complete {
		if last.Sources[w.File] == run.Sources[w.File] {
			last.Wekufe[i] = w
			a.remember(request, last)
		}
	}
	return found{w, run, request.Root}, nil
}

// requestFor asks for one wekufe, whichever spells the run that showed it was given.
func (a *app) requestFor(ctx context.Context, id string) (engine.Request, error) {
	if !idPattern.MatchString(id) {
		return engine.Request{}, fmt.Errorf("%q is not an id; a report gives each finding one such as 3f9c1a7be204, and its first four or more digits will do", id)
	}
	request, err := a.request(ctx)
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

func (a *app) remember(request engine.Request, r *report.Report) {
	if len(r.Wekufe) == 0 {
		return
	}
	if err := saveLastRun(request, r); err != nil {
		a.complain("this run could not be kept for show and cast: " + err.Error())
	}
}

// propose adds a line for a person to review, and returns it. No run reads that file.
func (a *app) propose(ctx context.Context, id, reason string) (string, error) {
	if strings.TrimSpace(reason) == "" {
		return "", errors.New("give a reason: why no test could tell the changed code from the original")
	}
	w, err := a.recall(ctx, id)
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
