// Package selfexec serves the hidden subcommands through which kalku starts itself:
// as a subreaper, as a sealed process, as the Go worker, or as the engine in a process with fewer rights.
package selfexec

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/kalku/action/internal/language"
	"github.com/kalku/action/internal/process"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/sealed"
	"github.com/kalku/action/workers"
)

// unpackSubcommand takes a directory, and optionally languages, and builds their workers into it.
const unpackSubcommand = "__unpack"

// Dispatch exits the process after serving a hidden subcommand, and returns if there is none.
// Every program that runs the engine calls it first.
func Dispatch() {
	if len(os.Args) < 2 {
		return
	}
	switch args := os.Args[2:]; {
	case os.Args[1] == process.SubreaperSubcommand && len(args) > 0:
		os.Exit(process.RunSubreaper(args))
	case os.Args[1] == sealed.Subcommand && len(args) > 0:
		os.Exit(sealed.Exec(args))
	case os.Args[1] == MeasureSubcommand:
		os.Exit(serveMeasure())
	case os.Args[1] == unpackSubcommand && len(args) > 0:
		os.Exit(unpack(args[0], args[1:]))
	}
	for _, known := range workers.All {
		if known.Serve != nil && os.Args[1] == known.Subcommand {
			os.Exit(known.Serve(os.Stdin, os.Stdout))
		}
	}
}

func unpack(dir string, only []string) int {
	for _, known := range workers.All {
		if len(only) > 0 && !slices.Contains(only, known.Name) {
			continue
		}
		if _, err := known.Command(context.Background(), language.Launch{Cache: filepath.Join(dir, known.Name)}); err != nil {
			fmt.Fprintf(os.Stderr, "kalku: %s: %v\n", known.Name, err)
			return report.ExitUnmeasured
		}
	}
	return 0
}
