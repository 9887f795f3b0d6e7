// Package cli is the kalku command: flags in, a report and an exit code out.
package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/kalku/action/internal/cli/local"
	"github.com/kalku/action/internal/language"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/report/format"
	"github.com/kalku/action/internal/version"
)

// Streams are the command's standard input, output and error.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// app is the state of one invocation.
type app struct {
	Streams
	// runner works in the folder given with -C.
	runner local.Runner
	output output
	exit   int
}

// Main runs the command line and returns its exit code.
func Main(args []string, languages []language.Language, streams Streams) int {
	// Later signals are caught too, so that none cuts the cleaning up short.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

	a := &app{Streams: streams}
	a.runner = local.Runner{Languages: languages, Progress: newProgressDisplay(streams.Err), Warn: a.complain}
	root := a.command()
	root.SetArgs(args)
	if err := root.ExecuteContext(ctx); err != nil {
		a.complain(err.Error())
		a.deliverFailure(err)
		return report.ExitUnmeasured
	}
	return a.exit
}

func (a *app) command() *cobra.Command {
	root := &cobra.Command{
		Use:   "kalku",
		Short: "Find the changes to your code that no test would notice",
		Long: `kalku makes small deliberate changes to a copy of your code, runs the tests that
reach each one, and shows those that no test noticed.

It exits 0 when nothing fails the gate, 1 when something does, and 2 when it
could not measure all that it was asked to.`,
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetOut(a.Out)
	root.SetErr(a.Err)
	root.SetVersionTemplate("kalku {{.Version}}\n")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	root.PersistentFlags().StringVarP(&a.runner.Dir, "directory", "C", ".", "act as if started in `DIR`")
	root.AddCommand(
		runCommand(a), showCommand(a), castCommand(a), suggestCommand(a), proposeCommand(a),
		mergeCommand(a), reportCommand(a), ratchetCommand(a), importCommand(a),
		baselineCommand(a), initCommand(a), doctorCommand(a), infoCommand(a), serveCommand(a), mcpCommand(a),
	)
	return root
}

// takes refuses a wrong number of arguments by showing how the command is used. A maxCount of -1 is any number.
func takes(minCount, maxCount int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < minCount || (maxCount >= 0 && len(args) > maxCount) {
			return fmt.Errorf("wrong number of arguments; usage: %s", cmd.UseLine())
		}
		return nil
	}
}

// path resolves a path from the command line, which is relative to -C.
func (a *app) path(given string) string {
	if filepath.IsAbs(given) {
		return given
	}
	return filepath.Join(a.runner.Dir, given)
}

// complain writes one message, of any number of lines, to standard error.
func (a *app) complain(message string) {
	fmt.Fprint(a.Err, printable("kalku: "+message))
}

// say writes a result to standard output.
func (a *app) say(format string, args ...any) error {
	_, err := fmt.Fprint(a.Out, printable(fmt.Sprintf(format, args...)))
	return err
}

// printable makes a message safe for a terminal or a CI log, line by line.
func printable(message string) string {
	var text strings.Builder
	for line := range strings.Lines(strings.TrimSpace(message)) {
		text.WriteString(format.LogLine(strings.TrimRight(line, "\r\n")) + "\n")
	}
	return text.String()
}

// table writes rows in aligned columns to standard output.
func (a *app) table(rows [][]string) error {
	table := tabwriter.NewWriter(a.Out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		fmt.Fprintln(table, format.LogLine(strings.Join(row, "\t")))
	}
	return table.Flush()
}
