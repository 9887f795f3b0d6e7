// Package golang is the worker for Go. It is kalku's own binary under a hidden subcommand.
package golang

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"regexp"

	"github.com/kalku/action/internal/language"
	"github.com/kalku/action/workers/golang/project"
)

// Subcommand is the argument that makes kalku's binary Serve.
const Subcommand = "__go-worker"

const installGo = "install Go 1.21 or later and put it on PATH"

// Language describes the worker.
var Language = language.Language{
	Name:       "go",
	Extensions: []string{".go"},
	Manifests:  []string{"go.mod"},
	Grouping:   language.Together,
	Tests: language.TestSyntax{
		Files:    regexp.MustCompile(`_test\.go$`),
		Silences: regexp.MustCompile(`go:build`),
		Imports:  regexp.MustCompile(`^\s*(import .*|([\w.]+ )?"[^"]+")\s*$`),
		Beside:   true,
		Opening:  regexp.MustCompile(`(?m)^func ((?:Test|Fuzz|Example)[\pL\w]*)\(`),
	},
	Source:    sourceTraits,
	Toolchain: toolchainTraits,
	Settings: []language.Setting{
		{Key: "tags", Kind: language.TextList, Help: "build tags, as for go test -tags", ChoosesSites: true},
		{Key: "build_flags", Kind: language.TextList, Help: "other build flags, such as -race", ChoosesSites: true},
		{Key: "test_args", Kind: language.TextList, Help: "arguments for the tests, such as -short"},
	},
	Command: func(context.Context, language.Launch) ([]string, error) {
		self, err := os.Executable()
		return []string{self, Subcommand}, err
	},
	Serve:      Serve,
	Subcommand: Subcommand,
	Doctor:     doctor,
}

func describe(toolchain project.Toolchain) string {
	if toolchain.Version == "" {
		return ""
	}
	return toolchain.Version + " (" + toolchain.Root + "/bin/go)"
}

// explain says how to install Go when the go command is missing.
func explain(err error) error {
	if errors.Is(err, exec.ErrNotFound) {
		return errors.New("the go command was not found; " + installGo)
	}
	return err
}
