package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/kalku/action/internal/config"
)

func initCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "init",
		Short: "Write a " + config.FileName + " that lists every setting",
		Args:  takes(0, 0),
		RunE: func(*cobra.Command, []string) error {
			path := a.path(config.FileName)
			file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
			if errors.Is(err, fs.ErrExist) {
				return fmt.Errorf("%s is there already; edit it, or remove it to start again", path)
			}
			if err != nil {
				return err
			}
			_, err = file.WriteString(config.Template(a.runner.Languages))
			if err := errors.Join(err, file.Close()); err != nil {
				return err
			}
			return a.say("Wrote %s. Next: kalku doctor checks the toolchains, and kalku run measures your changes.", path)
		},
	}
}
