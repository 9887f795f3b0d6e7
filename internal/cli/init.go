package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kalku/action/internal/config"
	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/language"
)

func initCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "init",
		Short: "Write a " + config.FileName + " for the projects that are here",
		Args:  takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			path := a.path(config.FileName)
			text := config.Template(survey(cmd.Context(), a))
			file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
			if errors.Is(err, fs.ErrExist) {
				return fmt.Errorf("%s is there already; edit it, or remove it to start again", path)
			}
			if err != nil {
				return err
			}
			_, err = file.WriteString(text)
			if err := errors.Join(err, file.Close()); err != nil {
				return err
			}
			return a.say("Wrote %s. Next: kalku doctor checks the toolchains and the build, and kalku run measures your changes.", path)
		},
	}
}

// survey returns the languages in use, and a line on each project. With no project yet, any language may come.
func survey(ctx context.Context, a *app) (languages []language.Language, found []string) {
	request, err := a.runner.Request(ctx)
	if err != nil {
		return a.runner.Languages, nil
	}
	projects, err := engine.Survey(ctx, request, a.runner.Languages)
	if err != nil {
		return a.runner.Languages, nil
	}
	for _, project := range projects {
		line := fmt.Sprintf("a %s project in %s", project.Language, project.Dir)
		for _, check := range project.Checks {
			// The file is shared, and a path of this machine means nothing on another.
			if check.Found != "" && !strings.Contains(check.Found, "/") {
				line += fmt.Sprintf("; %s: %s", check.Name, check.Found)
			}
		}
		found = append(found, line)
	}
	return slices.DeleteFunc(slices.Clone(a.runner.Languages), func(known language.Language) bool {
		return !slices.ContainsFunc(projects, func(p engine.Diagnosis) bool { return p.Language == known.Name })
	}), found
}
