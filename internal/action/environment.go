package action

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
)

// shortestToken keeps a placeholder such as "x" from matching half of the environment.
const shortestToken = 16

var (
	// secret matches the step's inputs and the runner's tokens. The engine withholds them from the
	// tests too, but it shares a user with them and so must not hold them either.
	secret = regexp.MustCompile(`^(INPUT_.*|ACTIONS_.*|GITHUB_TOKEN)$`)
	// readFrom and writtenTo match the variables with which a job's setup steps point at the host's folders.
	readFrom = regexp.MustCompile(`^(GOROOT|GOMODCACHE|JAVA_HOME.*|M2_HOME|MAVEN_HOME|GRADLE_HOME|RUSTUP_HOME|VIRTUAL_ENV|CONDA_PREFIX|` +
		`PYTHONHOME|pythonLocation|Python[23]?_ROOT_DIR|LD_LIBRARY_PATH|PKG_CONFIG_PATH|INSTALL_DIR_FOR_.*)$`)
	writtenTo = regexp.MustCompile(`^(GOPATH|GOCACHE|GOTMPDIR|GRADLE_USER_HOME|CARGO_HOME|CARGO_TARGET_DIR|MIX_HOME|HEX_HOME|` +
		`PIP_CACHE_DIR|UV_CACHE_DIR|UV_PYTHON_INSTALL_DIR|XDG_[A-Z]+_HOME|TMPDIR)$`)
)

// withoutSecrets also drops the token under any name that the workflow gave it.
func withoutSecrets(env []string, token string) []string {
	return slices.DeleteFunc(env, func(variable string) bool {
		name, value, _ := strings.Cut(variable, "=")
		return secret.MatchString(name) || (token != "" && value == token) || (len(token) >= shortestToken && strings.Contains(value, token))
	})
}

// withoutDangling drops the toolchain variables that would break the image's own toolchains for this user.
func withoutDangling(env []string, uid uint32) (kept, dropped []string) {
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		usable := func(path string) bool {
			info, err := os.Stat(path)
			if err != nil || !writtenTo.MatchString(name) {
				return err == nil
			}
			owner, _ := ownerOf(info)
			return owner == uid || info.Mode()&0o002 != 0
		}
		switch {
		case variable == "GOTOOLCHAIN=local":
			// setup-go pins the version that it installed on the host. Ours may need to fetch a newer one.
		case (readFrom.MatchString(name) || writtenTo.MatchString(name)) && !slices.ContainsFunc(filepath.SplitList(value), usable):
			dropped = append(dropped, name)
		default:
			kept = append(kept, variable)
		}
	}
	return kept, dropped
}

func ownerOf(info os.FileInfo) (uid, gid uint32) {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return stat.Uid, stat.Gid
	}
	return 0, 0
}
