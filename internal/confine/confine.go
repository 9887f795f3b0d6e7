// Package confine runs a command under bubblewrap, so that it can write only to some folders.
// It guards against accidents. For a stranger's code there is package sandbox.
package confine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kalku/action/internal/language"
	"github.com/kalku/action/internal/timeouts"
)

// Prefix returns what to put before a command. It fails where the limit cannot be enforced.
// The folders in readOnly stay so even if they lie in a writable one.
func Prefix(ctx context.Context, writable, readOnly []string) ([]string, error) {
	const fix = "; or turn run.confine off"
	bwrap, err := exec.LookPath("bwrap")
	if err != nil {
		return nil, errors.New("run.confine needs Linux and bubblewrap, and bwrap is not on PATH; install bubblewrap" + fix)
	}
	mounts := map[string]string{}
	for option, dirs := range map[string][]string{"--bind": writable, "--ro-bind": readOnly} {
		for _, dir := range dirs {
			// A toolchain could not make its cache under a read-only parent. A folder that cannot be made is of no use to it.
			if os.MkdirAll(dir, 0o755) != nil {
				continue
			}
			if dir, err = filepath.EvalSymlinks(dir); err != nil {
				return nil, err
			}
			if mounts[dir] != "--ro-bind" {
				mounts[dir] = option
			}
		}
	}
	// Without its capabilities root cannot mount the machine writable again.
	prefix := []string{bwrap, "--cap-drop", "ALL", "--ro-bind", "/", "/", "--dev", "/dev", "--tmpfs", "/dev/shm"}
	// Sorted, a folder is mounted after those that hold it.
	for _, dir := range slices.Sorted(maps.Keys(mounts)) {
		prefix = append(prefix, mounts[dir], dir, dir)
	}
	prefix = append(prefix, "--")

	ctx, cancel := timeouts.Within(ctx, timeouts.Hello, "bubblewrap")
	defer cancel()
	if out, err := exec.CommandContext(ctx, bwrap, slices.Concat(prefix[1:], []string{"true"})...).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("run.confine cannot be enforced here (%w: %s); allow unprivileged user namespaces"+fix, err, strings.TrimSpace(string(out)))
	}
	return prefix, nil
}

// Caches returns the folders that a toolchain writes to by itself.
func Caches(tools language.Toolchain) []string {
	home, _ := os.UserHomeDir()
	cache, _ := os.UserCacheDir()
	var dirs []string
	for _, dir := range tools.Caches {
		dirs = append(dirs, os.Expand(dir, func(name string) string { return map[string]string{"HOME": home, "XDG_CACHE_HOME": cache}[name] }))
	}
	for _, name := range tools.CacheVariables {
		if !slices.Contains(tools.BuildVariables, name) {
			dirs = append(dirs, filepath.SplitList(os.Getenv(name))...)
		}
	}
	return slices.DeleteFunc(dirs, func(dir string) bool { return !filepath.IsAbs(dir) })
}
