//go:build linux || darwin

// Command kalku finds the changes to your code that no test would notice.
package main

import (
	"os"

	"github.com/kalku/action/internal/cli"
	"github.com/kalku/action/internal/selfexec"
	"github.com/kalku/action/workers"
)

func main() {
	selfexec.Dispatch()
	os.Exit(cli.Main(os.Args[1:], workers.All, cli.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}))
}
