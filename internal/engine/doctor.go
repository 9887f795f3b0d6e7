package engine

import (
	"context"

	"github.com/kalku/action/internal/language"
	"github.com/kalku/action/internal/timeouts"
)

// Diagnosis is one project, and what a run of it would find or miss.
type Diagnosis struct {
	Language, Dir string
	Checks        []language.Check
}

// Doctor finds the projects in reach of req and checks their toolchains. It runs none of their tests.
func Doctor(ctx context.Context, req Request, languages []language.Language) ([]Diagnosis, error) {
	layout, err := req.layOut(ctx, languages, nil)
	if err != nil {
		return nil, err
	}
	ctx, cancel := timeouts.Within(ctx, timeouts.ProjectCommand, "checking the toolchains")
	defer cancel()
	var diagnoses []Diagnosis
	for _, p := range layout.Projects {
		if !p.Touches(req.scope().Dir) {
			continue
		}
		diagnosis := Diagnosis{Language: p.Language.Name, Dir: p.Dir}
		if p.Language.Doctor != nil {
			diagnosis.Checks = p.Language.Doctor(ctx, req.launch(p))
		}
		diagnoses = append(diagnoses, diagnosis)
	}
	return diagnoses, nil
}
