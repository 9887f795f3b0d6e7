package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kalku/action/internal/analysis"
	"github.com/kalku/action/internal/cache"
	"github.com/kalku/action/internal/cli/mcp"
	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/environment"
	"github.com/kalku/action/internal/git"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/socket"
)

func serveCommand(a *app) *cobra.Command {
	var (
		idle time.Duration
		stop bool
	)
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Keep this checkout's workers warm; kalku run then uses them",
		Args:  takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			root, _, err := git.Root(ctx, a.runner.Dir)
			switch {
			case err != nil:
				return err
			case stop:
				return socket.Stop(ctx, socket.Address(root))
			case idle <= 0:
				return errors.New("--idle must be above 0, such as 30m")
			}
			listener, err := socket.Listen(ctx, socket.Address(root))
			if err != nil {
				return err
			}
			a.runner.Session = engine.NewSession(a.runner.Languages, analysis.All...)
			server := socket.Server{EnvironmentKey: environmentKey(), Idle: idle}
			server.Run = func(ctx context.Context, ask socket.Request, progress func(engine.Progress)) (*report.Report, error) {
				return runForClient(ctx, a, ask, progress)
			}
			// Tools read the address from this line.
			if err := a.say("%s", socket.Address(root)); err != nil {
				return errors.Join(err, listener.Close())
			}
			return errors.Join(server.Serve(ctx, listener), a.runner.Session.Close())
		},
	}
	cmd.Flags().DurationVar(&idle, "idle", 30*time.Minute, "leave after this much `TIME` without a run")
	cmd.Flags().BoolVar(&stop, "stop", false, "end the session that is running")
	return cmd
}

// environmentKey is a digest of what a run takes from its process: the environment variables, and the kalku binary.
func environmentKey() string {
	self, _ := os.Executable()
	var built time.Time
	if info, err := os.Stat(self); err == nil {
		built = info.ModTime()
	}
	stable, _ := environment.Split()
	return fmt.Sprintf("%x", cache.KeyOf(stable, self, built))
}

func runForClient(ctx context.Context, a *app, ask socket.Request, progress func(engine.Progress)) (*report.Report, error) {
	var given runFlags
	flags := pflag.NewFlagSet("run", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	given.add(flags)
	if err := flags.Parse(ask.Args); err != nil {
		return nil, err
	}
	if given.scope.diff != "" || !filepath.IsAbs(ask.Dir) {
		return nil, errors.New("a session needs an absolute dir, and takes no --diff")
	}
	given.scope.paths = flags.Args()
	client := &app{Streams: a.Streams, runner: a.runner}
	client.runner.Dir = ask.Dir
	request, err := requestFromFlags(ctx, client, &given)
	if err != nil {
		return nil, err
	}
	r := a.runner.Session.Run(ctx, request, progress)
	a.runner.Remember(request, r)
	return r, nil
}

// runInSession returns no report and no error when there is no session that can take the run.
func runInSession(ctx context.Context, a *app, given *runFlags) (*report.Report, error) {
	root, dir, err := git.Root(ctx, a.runner.Dir)
	if err != nil || given.scope.diff != "" {
		return nil, err
	}
	ask := socket.Request{Dir: filepath.Join(root, dir), EnvironmentKey: environmentKey()}
	given.settings.flags.Visit(func(flag *pflag.Flag) {
		if flag.Name == "since" {
			ask.Args = append(ask.Args, "--since="+given.scope.since)
		} else if !slices.Contains([]string{"directory", "format", "output", "watch"}, flag.Name) {
			ask.Args = append(ask.Args, "--"+flag.Name+"="+flag.Value.String())
		}
	})
	ask.Args = slices.Concat(ask.Args, []string{"--"}, given.scope.paths)

	defer a.runner.Progress.Clear()
	r, err := socket.Run(ctx, socket.Address(root), ask, a.runner.Progress.Show)
	switch {
	case errors.Is(err, socket.ErrDeclined):
		a.complain(err.Error() + ", so this run does without it")
	case !errors.Is(err, socket.ErrAbsent):
		return r, err
	}
	return nil, nil
}

func mcpCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "mcp",
		Short: "Serve run, show, cast and propose-equivalent to a coding agent, on standard input and output",
		Args:  takes(0, 0),
		RunE:  func(cmd *cobra.Command, _ []string) error { return mcp.Serve(cmd.Context(), a.runner, a.In, a.Out) },
	}
}
