package elixir

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/kalku/action/internal/language"
	"github.com/kalku/action/internal/timeouts"
)

const (
	minVersion = "1.14"
	howToGetIt = "install Elixir " + minVersion + " or newer, and put elixir and erl on PATH"
)

// describe prints what toolchain holds, one field a line.
const describe = `IO.puts(Enum.join([System.version(), System.otp_release(), Path.expand("../../bin", :code.lib_dir(:elixir)), Path.join(:code.root_dir(), "bin")], "\n")); System.halt()`

// toolchain is the Elixir that the project's folder selects. It is named by its folders,
// since a version manager's shim could choose another one elsewhere.
type toolchain struct {
	elixir, otp       string
	elixirBin, erlBin string
}

func (t toolchain) String() string { return fmt.Sprintf("Elixir %s (OTP %s)", t.elixir, t.otp) }

func (t toolchain) program(name string) string { return filepath.Join(t.elixirBin, name) }

func (t toolchain) path() string {
	return strings.Join([]string{t.elixirBin, t.erlBin, os.Getenv("PATH")}, string(os.PathListSeparator))
}

func findToolchain(ctx context.Context, launch language.Launch) (toolchain, error) {
	ctx, cancel := timeouts.Within(ctx, timeouts.Hello, "asking elixir for its version")
	defer cancel()
	ask := exec.CommandContext(ctx, "elixir", "--erl", vmFlags, "-e", describe)
	ask.Dir = filepath.Join(launch.Origin, launch.Project)
	// A VM that fails to start would leave its dump in the user's checkout.
	ask.Env = append(ask.Environ(), "ERL_CRASH_DUMP_SECONDS=0")
	var complaint strings.Builder
	ask.Stderr = &complaint
	ask.WaitDelay = timeouts.LastOutput
	output, err := ask.Output()
	if ctx.Err() != nil {
		return toolchain{}, context.Cause(ctx)
	}
	if errors.Is(err, exec.ErrNotFound) {
		return toolchain{}, errors.New("elixir was not found; " + howToGetIt)
	}
	fields := strings.Split(strings.TrimSpace(string(output)), "\n")
	if err != nil || len(fields) != 4 {
		return toolchain{}, fmt.Errorf("elixir does not start; %s\n%s", howToGetIt, strings.TrimSpace(complaint.String()))
	}
	found := toolchain{elixir: fields[0], otp: fields[1], elixirBin: fields[2], erlBin: fields[3]}
	if semver.Compare("v"+found.elixir, "v"+minVersion) < 0 {
		return toolchain{}, fmt.Errorf("%s is too old; %s", found, howToGetIt)
	}
	return found, nil
}
