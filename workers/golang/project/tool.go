// Package project finds a repository's Go modules and packages, and type-checks those that a change concerns.
package project

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"go/version"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// oldest is the first toolchain that builds several test binaries at once and lets a file choose its language version.
const oldest = "go1.21"

// Tool runs the go command in one copy of the repository.
type Tool struct {
	Tree string
	// Flags are the user's build flags.
	Flags []string
}

// Failure is a go command that ran and failed.
type Failure struct {
	Verb, Output string
}

func (f *Failure) Error() string { return fmt.Sprintf("go %s failed:\n%s", f.Verb, f.Output) }

// Run runs a go command that takes build flags, and returns its standard output.
func (t Tool) Run(ctx context.Context, workspace *Workspace, verb string, args ...string) ([]byte, error) {
	return t.run(ctx, workspace, slices.Concat([]string{verb, "-buildvcs=false"}, t.Flags, args)...)
}

func (t Tool) run(ctx context.Context, workspace *Workspace, args ...string) ([]byte, error) {
	command := exec.CommandContext(ctx, "go", args...)
	command.Dir = filepath.Join(t.Tree, workspace.Dir)
	command.Env = append(command.Environ(), workspace.Env...)
	var complaints bytes.Buffer
	command.Stderr = &complaints
	output, err := command.Output()
	if _, failed := errors.AsType[*exec.ExitError](err); failed && ctx.Err() == nil {
		text := strings.ReplaceAll(complaints.String()+string(output), t.Tree+"/", "")
		return nil, &Failure{Verb: args[0], Output: strings.TrimSpace(text)}
	}
	return output, err
}

// Toolchain is what the go command says of itself.
type Toolchain struct {
	Version string `json:"GOVERSION"`
	Root    string `json:"GOROOT"`
	Arch    string `json:"GOARCH"`
	Flags   string `json:"GOFLAGS"`
	Cgo     string `json:"CGO_ENABLED"`
	Config  string `json:"GOENV"`
	Modules string `json:"GOMODCACHE"`
}

// release is the version without the experiments that may follow it.
func (t Toolchain) release() string {
	release, _, _ := strings.Cut(t.Version, " ")
	return release
}

// Toolchain asks which toolchain builds a workspace, and refuses one that is too old.
func (t Tool) Toolchain(ctx context.Context, workspace *Workspace) (Toolchain, error) {
	var found Toolchain
	output, err := t.run(ctx, workspace, "env", "-json", "GOVERSION", "GOROOT", "GOARCH", "GOFLAGS", "CGO_ENABLED", "GOENV", "GOMODCACHE")
	if err != nil {
		return found, err
	}
	if err := json.Unmarshal(output, &found); err != nil {
		return found, err
	}
	if release := found.release(); version.IsValid(release) && version.Compare(release, oldest) < 0 {
		return found, fmt.Errorf("kalku needs %s or later, and found %s; install a newer Go", oldest, release)
	}
	return found, nil
}

func list[T any](ctx context.Context, tool Tool, workspace *Workspace, args ...string) ([]*T, error) {
	output, err := tool.Run(ctx, workspace, "list", append([]string{"-e"}, args...)...)
	if err != nil {
		return nil, err
	}
	var listed []*T
	for decoder := json.NewDecoder(bytes.NewReader(output)); decoder.More(); {
		entry := new(T)
		if err := decoder.Decode(entry); err != nil {
			return nil, fmt.Errorf("reading the output of go list: %w", err)
		}
		listed = append(listed, entry)
	}
	return listed, nil
}
