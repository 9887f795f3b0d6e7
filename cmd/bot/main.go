//go:build linux

// Command bot is the GitHub App: it measures pull requests in a sandbox, and answers with a check run and review threads.
package main

import (
	"os"

	"github.com/kalku/action/internal/bot"
	"github.com/kalku/action/internal/sandbox"
	"github.com/kalku/action/internal/selfexec"
)

func main() {
	selfexec.Dispatch()
	sandbox.Dispatch()
	os.Exit(bot.Main(os.Args[1:], os.Stdout, os.Stderr))
}
