package action

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/kalku/action/internal/language"
)

// minTokenLength keeps a placeholder such as "x" from matching half of the environment.
const minTokenLength = 16

// secret matches the step's inputs and the runner's tokens. The engine withholds them from the
// tests too, but it shares a user with them and so must not hold them either.
var secret = regexp.MustCompile(`^(INPUT_.*|ACTIONS_.*|GITHUB_TOKEN)$`)

// anyToolchain holds the variables that belong to no one language.
var anyToolchain = language.Toolchain{
	InstallVariables: []string{"LD_LIBRARY_PATH", "PKG_CONFIG_PATH"},
	CacheVariables:   []string{"XDG_*_HOME", "TMPDIR"},
}

// withoutSecrets also drops the token under any name that the workflow gave it.
func withoutSecrets(env []string, token string) []string {
	return slices.DeleteFunc(env, func(variable string) bool {
		name, value, _ := strings.Cut(variable, "=")
		return secret.MatchString(name) || (token != "" && value == token) || (len(token) >= minTokenLength && strings.Contains(value, token))
	})
}

// withoutHostToolchains drops what a job's setup steps set for the host's toolchains, where it would break the image's:
// a variable that names no folder in the container, or only caches that the user cannot write to. dropped names those.
func withoutHostToolchains(env []string, uid uint32, languages []language.Language) (kept, dropped []string) {
	installs, caches, hostOnly := anyToolchain.InstallVariables, anyToolchain.CacheVariables, []string(nil)
	for _, known := range languages {
		installs, caches = slices.Concat(installs, known.Toolchain.InstallVariables), slices.Concat(caches, known.Toolchain.CacheVariables)
		hostOnly = append(hostOnly, known.Toolchain.HostOnlyEnv...)
	}
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		isCache := matchesAny(caches, name)
		usable := func(path string) bool {
			info, err := os.Stat(path)
			if err != nil || !isCache {
				return err == nil
			}
			owner, _ := ownerOf(info)
			return owner == uid || info.Mode()&0o002 != 0
		}
		switch {
		case slices.Contains(hostOnly, variable):
		case (isCache || matchesAny(installs, name)) && !slices.ContainsFunc(filepath.SplitList(value), usable):
			dropped = append(dropped, name)
		default:
			kept = append(kept, variable)
		}
	}
	return kept, dropped
}

func matchesAny(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		matches, _ := filepath.Match(glob, name)
		return matches
	})
}

func ownerOf(info os.FileInfo) (uid, gid uint32) {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return stat.Uid, stat.Gid
	}
	return 0, 0
}
