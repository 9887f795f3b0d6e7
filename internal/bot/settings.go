//go:build linux

package bot

import (
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/kalku/action/internal/sandbox"
	"github.com/kalku/action/workers"
)

const (
	envPrefix = "KALKU_BOT_"
	dotCom    = "https://github.com"
)

type settings struct {
	listen, dataDir, databaseURL string
	publicURL, organization      string
	githubURL, apiURL            string
	appID                        int64
	keyFile, webhookSecret       string

	runs, workers      int
	timeLimit          time.Duration
	sandbox            sandbox.Policy
	warm               bool
	keepCaches         time.Duration
	catchUpEvery, pace time.Duration
	grace              time.Duration
	logLevel           slog.Level
	version            bool
}

func (s *settings) flags() *pflag.FlagSet {
	f := pflag.NewFlagSet("kalku-bot", pflag.ContinueOnError)
	f.SortFlags = false
	f.StringVar(&s.listen, "listen", ":8080", "address of the HTTP server")
	f.StringVar(&s.dataDir, "data-dir", defaultDataDir(), "this process's folder for the App's credentials, SQLite, checkouts and caches")
	f.StringVar(&s.databaseURL, "database-url", "", "PostgreSQL URL, to share the work between machines (default: SQLite)")
	f.StringVar(&s.githubURL, "github-url", dotCom, "GitHub, or an Enterprise Server")
	f.StringVar(&s.apiURL, "api-url", "", "GitHub's REST API (default: follows from --github-url)")
	f.StringVar(&s.publicURL, "public-url", "", "where GitHub reaches this server; needed to create the App")
	f.StringVar(&s.organization, "organization", "", "organization that is to own the App (default: your account)")
	f.Int64Var(&s.appID, "app-id", 0, "id of an App that exists (default: the one that setup created)")
	f.StringVar(&s.keyFile, "private-key-file", "", "that App's private key, in PEM")
	f.StringVar(&s.webhookSecret, "webhook-secret", "", "that App's webhook secret; prefer the variable, as others can read a command line")

	f.IntVar(&s.runs, "runs", 1, "pull requests that this process measures at once")
	f.IntVar(&s.workers, "workers", 0, "most workers in one run (default: the cores, shared between --runs)")
	f.DurationVar(&s.timeLimit, "time-limit", 30*time.Minute, "longest run")
	f.IntVar(&s.sandbox.MemoryMB, "memory-limit-mb", 4096, "memory of one run, compilers included")
	f.IntVar(&s.sandbox.DiskMB, "disk-limit-mb", 10240, "disk of one run, its cache included")
	f.IntVar(&s.sandbox.Processes, "process-limit", 2048, "processes and threads of one run")
	f.StringSliceVar(&s.sandbox.Registries, "registries", defaultRegistries(), "the only hosts that installing dependencies reaches; host or host:port, after git+ or redirect+ for less than all of it")
	f.StringSliceVar(&s.sandbox.Read, "sandbox-read", nil, "folders that runs may read besides /usr, such as a toolchain's")
	f.StringSliceVar(&s.sandbox.Env, "sandbox-env", nil, "NAME=value pairs for runs; every pull request can read them")
	f.StringVar(&s.sandbox.HomeTemplate, "home-template", "", "folder that each pull request's home starts as a copy of")
	f.BoolVar(&s.sandbox.Off, "no-sandbox", false, "run pull requests' code as this user, with the App's key in its reach")
	f.BoolVar(&s.warm, "warm", true, "run the default branch's tests, and start each pull request with a copy of their caches")
	f.DurationVar(&s.keepCaches, "keep-caches", 72*time.Hour, "how long an idle pull request keeps its cache")

	f.DurationVar(&s.catchUpEvery, "catch-up-every", 5*time.Minute, "how often GitHub is asked for missed deliveries")
	f.DurationVar(&s.pace, "pace", time.Second, "time between writes to GitHub, and the first pause after a failure")
	f.DurationVar(&s.grace, "shutdown-grace", 20*time.Second, "time that jobs get to finish on SIGTERM before they are put back")
	f.TextVar(&s.logLevel, "log-level", slog.LevelInfo, "debug, info, warn or error")
	f.BoolVar(&s.version, "version", false, "print the version")
	f.Usage = func() {}
	return f
}

func defaultRegistries() []string {
	hosts := slices.Clone(sandbox.GitHosts)
	for _, known := range workers.All {
		hosts = append(hosts, known.Toolchain.Registries...)
	}
	return slices.Compact(slices.Sorted(slices.Values(hosts)))
}

func defaultDataDir() string {
	if config, err := os.UserConfigDir(); err == nil && os.Geteuid() != 0 {
		return filepath.Join(config, "kalku-bot")
	}
	return "/var/lib/kalku-bot"
}

func usage() string {
	return "Usage: kalku-bot [flags]\n\nA GitHub App that runs kalku on pull requests.\n" +
		"Every flag is also a variable: --data-dir is " + envPrefix + "DATA_DIR. A flag beats its variable.\n\n" +
		new(settings).flags().FlagUsages()
}

func readSettings(args []string) (settings, error) {
	var s settings
	flags := s.flags()
	err := flags.Parse(args)
	if err != nil {
		return s, err
	}
	if flags.NArg() > 0 {
		return s, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	}
	flags.VisitAll(func(flag *pflag.Flag) {
		name := envPrefix + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		// KALKU_BOT_VERSION is a likely name for something else, such as an image's tag.
		if value := os.Getenv(name); value != "" && !flag.Changed && flag.Name != "version" {
			if invalid := flag.Value.Set(value); invalid != nil {
				err = errors.Join(err, fmt.Errorf("%s: %w", name, invalid))
			}
		}
	})
	if err := errors.Join(err, s.check()); err != nil {
		return s, err
	}
	return s, s.derive()
}

func (s *settings) check() error {
	var problems []error
	need := func(holds bool, format string, args ...any) {
		if !holds {
			problems = append(problems, fmt.Errorf(format, args...))
		}
	}
	for _, u := range [][2]string{{"github-url", s.githubURL}, {"api-url", s.apiURL}, {"public-url", s.publicURL}} {
		parsed, err := url.Parse(u[1])
		web := err == nil && parsed.Host != "" && (parsed.Scheme == "https" || parsed.Scheme == "http")
		need(web || (u[1] == "" && u[0] != "github-url"), "--%s %q must be a URL that starts with https:// or http://", u[0], u[1])
	}
	given := s.appID != 0
	need(given == (s.keyFile != "") && given == (s.webhookSecret != ""), "--app-id, --private-key-file and --webhook-secret go together; give all or none")
	need(min(s.runs, s.sandbox.MemoryMB, s.sandbox.DiskMB, s.sandbox.Processes) > 0 && s.workers >= 0, "--runs, --workers and the limits must be above 0")
	need(min(s.timeLimit, s.keepCaches, s.catchUpEvery, s.pace, s.grace) > 0, "every duration must be above 0")
	for _, registry := range s.sandbox.Registries {
		need(!strings.Contains(registry, "/"), "--registries takes hosts, such as registry.example.com, not %q", registry)
	}
	for _, pair := range s.sandbox.Env {
		need(strings.Index(pair, "=") > 0, "--sandbox-env takes NAME=value, not %q", pair)
	}
	for _, dir := range s.sandbox.Read {
		need(filepath.IsAbs(dir), "--sandbox-read takes absolute paths, not %q", dir)
	}
	return errors.Join(problems...)
}

// derive fills in the defaults that depend on other settings.
func (s *settings) derive() (err error) {
	s.githubURL, s.publicURL = strings.TrimSuffix(s.githubURL, "/"), strings.TrimSuffix(s.publicURL, "/")
	if s.apiURL == "" {
		s.apiURL = s.githubURL + "/api/v3"
		if s.githubURL == dotCom || strings.HasSuffix(s.githubURL, ".ghe.com") {
			s.apiURL = strings.Replace(s.githubURL, "://", "://api.", 1)
		}
	}
	if s.workers == 0 {
		s.workers = max(1, runtime.GOMAXPROCS(0)/s.runs)
	}
	for _, known := range workers.All {
		s.sandbox.Toolchains = append(s.sandbox.Toolchains, known.Toolchain)
	}
	s.dataDir, err = filepath.Abs(s.dataDir)
	s.sandbox.Secrets = []string{s.dataDir}
	if s.keyFile != "" {
		s.sandbox.Secrets = append(s.sandbox.Secrets, s.keyFile)
	}
	return err
}
