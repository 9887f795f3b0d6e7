package engine

import (
	"context"

	"github.com/kalku/action/internal/language"
)

// Finding is one project, and what a run of it would find or miss.
type Finding struct {
	Language, Dir string
	Checks        []language.Check
}

// Survey finds the projects in reach of req and checks their toolchains. It runs none of their tests.
func Survey(ctx context.Context, req Request, languages []language.Language) ([]Finding, error) {
	layout, err := req.layOut(ctx, languages, false)
	if err != nil {
		return nil, err
	}
	var findings []Finding
	for _, p := range layout.projects {
		if !p.touches(req.Dir) {
			continue
		}
		finding := Finding{Language: p.language.Name, Dir: p.dir}
		if p.language.Doctor != nil {
			finding.Checks = p.language.Doctor(ctx, p.launch)
		}
		findings = append(findings, finding)
	}
	return findings, nil
}
