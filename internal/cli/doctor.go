package cli

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kalku/action/internal/config"
	"github.com/kalku/action/internal/diffscope"
	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/language"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/report/format"
	"github.com/kalku/action/internal/waiver"
)

// diagnosis is the table that doctor prints.
type diagnosis struct {
	rows   [][]string
	faulty bool
}

func (d *diagnosis) add(mark, name, detail string) {
	d.rows = append(d.rows, []string{mark, name, strings.Join(strings.Fields(detail), " ")})
}

func (d *diagnosis) fault(name, fix string) {
	d.faulty = true
	d.add("FIX", name, fix)
}

func (d *diagnosis) check(name, found string, err error) {
	if err != nil {
		d.fault(name, err.Error())
	} else {
		d.add("ok", name, found)
	}
}

func doctorCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Check the toolchains and build each project as a run would, without running a test",
		Args:  takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			request, err := a.runner.Request(cmd.Context())
			if request.Root == "" {
				return err
			}
			d := &diagnosis{}
			d.add("ok", "root", request.Root)
			d.check("settings", "valid", err)
			if err != nil {
				request.Config = config.Default()
			}
			d.declarations(request.Root)
			d.base(cmd.Context(), request.Root, a.runner.Languages)
			if engine.RunsAsRoot(request) {
				d.add("note", "user", strings.Replace(engine.RootWarning, "tests ran", "tests would run", 1))
			}
			d.projects(engine.Doctor(cmd.Context(), request, a.runner.Languages, a.runner.Progress.Show))
			a.runner.Progress.Clear()
			if d.faulty {
				a.exit = report.ExitUnmeasured
			}
			return a.table(d.rows)
		},
	}
}

func (d *diagnosis) declarations(root string) {
	for _, name := range []string{waiver.EquivalentFile, waiver.AcceptedFile, waiver.ScoreFile} {
		content, err := os.ReadFile(filepath.Join(root, name))
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			d.fault(name, err.Error())
		case name == waiver.ScoreFile:
			score, err := waiver.ParseScore(content)
			d.check(name, format.Percent(score), err)
		default:
			waivers, err := waiver.Parse(name, content)
			d.check(name, report.Count(len(waivers), "waiver", "waivers"), err)
		}
	}
}

// base looks for the default base. Its lack is only a note, since --all and paths need no base.
func (d *diagnosis) base(ctx context.Context, root string, languages []language.Language) {
	if change, err := diffscope.Since(ctx, root, "", languages); err != nil {
		d.add("note", "base", err.Error())
	} else {
		d.add("ok", "base", strings.TrimSpace(change.Base+" "+change.BaseRef))
	}
}

func (d *diagnosis) projects(found []engine.Diagnosis, err error) {
	if err != nil {
		d.fault("projects", err.Error())
	} else if len(found) == 0 {
		d.fault("projects", "none found; kalku info languages lists the files that mark one")
	}
	for _, project := range found {
		d.add("ok", project.Language+" project", project.Dir)
		for _, check := range project.Checks {
			switch {
			case check.Fix == "":
				d.add("ok", "  "+check.Name, check.Found)
			case project.Excused:
				d.add("note", "  "+check.Name, check.Fix)
			default:
				d.fault("  "+check.Name, check.Fix)
			}
		}
	}
}
