package toolchain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/kalku/action/internal/language"
	"github.com/kalku/action/internal/timeouts"
)

// retryAfter is how long a pin that could not be installed is not tried again, as each try can take a minute.
const retryAfter = 24 * time.Hour

// installation is one version of a runtime. home is empty for the machine's own.
type installation struct{ home, version string }

// store is the folder with the installed versions of one runtime.
type store struct {
	runtime language.Runtime
	dir     string
	say     func(string)
}

// inspect asks an installation for its version.
func (s store) inspect(ctx context.Context, home string) (installation, error) {
	ctx, cancel := timeouts.Within(ctx, timeouts.ToolQuery, "asking "+s.runtime.Name+" for its version")
	defer cancel()
	command := s.runtime.Version
	if home != "" {
		bin := filepath.Join(home, "bin")
		command = append([]string{"env", "PATH=" + before(bin), filepath.Join(bin, command[0])}, command[1:]...)
	}
	output, err := run(ctx, command)
	version := number.FindString(output)
	if err == nil && version == "" {
		err = fmt.Errorf("%s gave no version", s.runtime.Version[0])
	}
	return installation{home, version}, err
}

// getPinned is get for a version that has a stand-in, and so remembers a failure.
func (s store) getPinned(ctx context.Context, want language.Pin) (installation, error) {
	failure := filepath.Join(s.dir, want.Version+".failed")
	if info, err := os.Stat(failure); err == nil && time.Since(info.ModTime()) < retryAfter {
		why, _ := os.ReadFile(failure)
		return installation{}, errors.New(string(why))
	}
	found, err := s.get(ctx, want)
	if err != nil && ctx.Err() == nil {
		_ = os.WriteFile(failure, []byte(err.Error()), 0o644) // Without it the next run only tries again.
	}
	return found, err
}

// get installs a version, unless an earlier run has.
func (s store) get(ctx context.Context, want language.Pin) (installation, error) {
	dir := filepath.Join(s.dir, want.Version)
	// This is written last, so an installation without it was cut short.
	homeFile := dir + ".home"
	if home, err := os.ReadFile(homeFile); err == nil {
		if found, err := s.inspect(ctx, filepath.Join(dir, string(home))); err == nil {
			return found, nil
		}
	}
	if len(s.runtime.Installers) == 0 {
		return installation{}, errors.New("kalku has no installer for it")
	}
	s.say(fmt.Sprintf("installing %s %s", s.runtime.Name, want.Version))
	var failures []string
	for _, installer := range s.runtime.Installers {
		found, err := s.install(ctx, installer, want, dir)
		if err == nil {
			return found, os.WriteFile(homeFile, []byte(strings.TrimPrefix(found.home, dir)), 0o644)
		}
		failures = append(failures, err.Error())
	}
	return installation{}, errors.Join(errors.New(strings.Join(failures, "; ")), os.RemoveAll(dir))
}

func (s store) install(ctx context.Context, installer language.Installer, want language.Pin, dir string) (installation, error) {
	scratch, err := os.MkdirTemp("", "kalku-install-")
	if err != nil {
		return installation{}, err
	}
	defer os.RemoveAll(scratch)
	if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(s.dir, 0o755)); err != nil {
		return installation{}, err
	}
	ctx, cancel := timeouts.Within(ctx, timeouts.Download, "installing")
	defer cancel()
	if _, err := run(ctx, installer.Command(want, dir, scratch)); err != nil {
		return installation{}, err
	}
	homes, _ := fs.Glob(os.DirFS(dir), installer.Home)
	if len(homes) == 0 {
		return installation{}, errors.New("the installer made no " + installer.Home)
	}
	found, err := s.inspect(ctx, filepath.Join(dir, homes[0]))
	if err == nil && isNumber(want.Version) && !inSeries(found.version, want.Version) {
		err = errors.New("the installer gave " + found.version)
	}
	return found, err
}

// run starts a command outside the checkout, where a version manager would follow the project's files on its own.
func run(ctx context.Context, command []string) (string, error) {
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Dir, cmd.WaitDelay = "/", timeouts.LastOutput
	var complaint strings.Builder
	cmd.Stderr = &complaint
	output, err := cmd.Output()
	if err != nil {
		const maxChars = 200
		words := []rune(strings.Join(strings.Fields(string(output)+complaint.String()), " "))
		return "", fmt.Errorf("%w: %s", cmp.Or(context.Cause(ctx), err), string(words[max(len(words)-maxChars, 0):]))
	}
	return string(output), nil
}

// before returns PATH with a folder in front.
func before(dir string) string { return dir + string(os.PathListSeparator) + os.Getenv("PATH") }
