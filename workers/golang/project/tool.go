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
	"regexp"
	"slices"
	"strings"

	"github.com/kalku/action/internal/timeouts"
)

// minVersion is the first toolchain that builds several test binaries at once and lets a file choose its language version.
const minVersion = "go1.21"

// Tool runs the go command in one copy of the repository.
type Tool struct {
	Tree string
	// Flags are the user's build flags.
	Flags []string
}

// Failure is a go command that ran and failed.
type Failure struct {
	// Command is its verb with the user's flags, and Dir its folder in the tree.
	Command, Dir, Output string
}

func (f *Failure) Error() string {
	return fmt.Sprintf("`go %s` failed in %q:\n%s", f.Command, f.Dir, f.Output)
}

var (
	sourceComplaint  = regexp.MustCompile(`\.go:\d+`)
	machineComplaint = regexp.MustCompile(`could not import|no space left|signal: killed|out of memory|cannot allocate memory`)
)

// BlamesSource reports whether the compiler refused the code, as opposed to a full disk or a damaged cache.
func (f *Failure) BlamesSource() bool {
	return sourceComplaint.MatchString(f.Output) && !machineComplaint.MatchString(f.Output)
}

// Run runs a go command that takes build flags, and returns its standard output.
func (t Tool) Run(ctx context.Context, workspace *Workspace, verb string, args ...string) ([]byte, error) {
	return t.run(ctx, workspace, slices.Concat([]string{verb, "-buildvcs=false"}, t.Flags, args)...)
}

func (t Tool) run(ctx context.Context, workspace *Workspace, args ...string) ([]byte, error) {
	command := exec.CommandContext(ctx, "go", args...)
	command.Dir = filepath.Join(t.Tree, workspace.Dir)
	command.Env = append(command.Environ(), workspace.Env...)
	var complaints bytes.Buffer
	// A compiler that the go command started may hold the output open after that is killed.
	command.Stderr, command.WaitDelay = &complaints, timeouts.LastOutput
	output, err := command.Output()
	if _, failed := errors.AsType[*exec.ExitError](err); failed && ctx.Err() == nil {
		text := strings.ReplaceAll(complaints.String()+string(output), t.Tree+"/", "")
		return nil, &Failure{Command: strings.Join(append([]string{args[0]}, t.Flags...), " "), Dir: workspace.Dir, Output: strings.TrimSpace(text)}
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
	Path    string `json:"GOPATH"`
	Bin     string `json:"GOBIN"`
	TempDir string `json:"GOTMPDIR"`
}

// Files returns the files that decide which toolchain runs, and with which settings.
func (t Toolchain) Files() []string {
	command, _ := exec.LookPath("go") // The toolchain has run, so it is there.
	return []string{command, filepath.Join(t.Root, "VERSION"), filepath.Join(t.Root, "go.env"), t.Config}
}

// release is the version without the experiments that may follow it.
func (t Toolchain) release() string {
	release, _, _ := strings.Cut(t.Version, " ")
	return release
}

// Toolchain asks which toolchain builds a workspace, and refuses one that is too old.
func (t Tool) Toolchain(ctx context.Context, workspace *Workspace) (Toolchain, error) {
	var found Toolchain
	output, err := t.run(ctx, workspace, "env", "-json",
		"GOVERSION", "GOROOT", "GOARCH", "GOFLAGS", "CGO_ENABLED", "GOENV", "GOMODCACHE", "GOPATH", "GOBIN", "GOTMPDIR")
	if err != nil {
		return found, err
	}
	if err := json.Unmarshal(output, &found); err != nil {
		return found, err
	}
	if release := found.release(); version.IsValid(release) && version.Compare(release, minVersion) < 0 {
		return found, fmt.Errorf("kalku needs %s or later, and found %s; install a newer Go", minVersion, release)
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
