package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/kalku/action/internal/engine/discover"
	"github.com/kalku/action/internal/language"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/timeouts"
)

// Diagnosis is one project, and what a run of it would find or miss.
type Diagnosis struct {
	Language, Dir string
	Checks        []language.Check
	// Excused says that a run would list its code as not measured, and go on.
	Excused bool
}

// Doctor is Survey, and then takes each project that looks sound as far as a run would before its first test.
func Doctor(ctx context.Context, req Request, languages []language.Language, progress func(Progress)) ([]Diagnosis, error) {
	diagnoses, err := Survey(ctx, req, languages)
	if err != nil {
		return nil, err
	}
	place := func(p *discover.Project) int {
		return slices.IndexFunc(diagnoses, func(d Diagnosis) bool { return d.Language == p.Language.Name && d.Dir == p.Dir })
	}
	looksSound := func(p *discover.Project, _ string) bool {
		return place(p) >= 0 && !slices.ContainsFunc(diagnoses[place(p)].Checks, func(c language.Check) bool { return c.Fix != "" })
	}
	req.BuildOnly, req.NoCache, req.Scope.Kind = true, true, report.ScopeAll
	var found outcome
	r := run{session: &Session{languages: languages, once: true}, request: req, filter: Filter{Files: looksSound}, progress: serialized(progress)}
	if err := r.measure(ctx, &found); err != nil {
		return diagnoses, err
	}
	for _, work := range found.assignment.Work {
		f := found.findings[slices.IndexFunc(found.findings, func(f Findings) bool { return f.Subject == work.String() })]
		check := language.Check{Name: "build", Found: "the project and its tests build"}
		if err := cmp.Or(f.Err, f.excused); err != nil {
			check = language.Check{Name: "build", Fix: err.Error()}
		}
		diagnoses[place(work.Project)].Checks = append(diagnoses[place(work.Project)].Checks, check)
	}
	return diagnoses, nil
}

// Survey finds the projects in reach of req and checks their toolchains. It builds nothing.
func Survey(ctx context.Context, req Request, languages []language.Language) ([]Diagnosis, error) {
	layout, err := req.layOut(ctx, languages, nil)
	if err != nil {
		return nil, err
	}
	ctx, cancel := timeouts.Within(ctx, timeouts.ProjectCommand, "checking the toolchains")
	defer cancel()
	var diagnoses []Diagnosis
	for _, p := range layout.Projects {
		if !layout.Reaches(p, req.scope().Dir) {
			continue
		}
		diagnosis := Diagnosis{Language: p.Language.Name, Dir: p.Dir, Excused: layout.Excuses(p)}
		if p.Language.Doctor != nil {
			diagnosis.Checks = p.Language.Doctor(ctx, req.launch(p))
		}
		diagnoses = append(diagnoses, diagnosis)
	}
	return diagnoses, nil
}
