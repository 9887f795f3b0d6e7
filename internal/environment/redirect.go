package environment

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kalku/action/internal/language"
)

// machineOwn name the user's folders, which may happen to lie in the checkout.
var machineOwn = []string{"HOME", "PATH", "TMPDIR", "XDG_*", "KALKU_*"}

// WithoutBuildFolders drops the variables that would send a build of the copy to the user's own folders.
// Those of the language named own stay.
func WithoutBuildFolders(env []string, languages []language.Language, own string) []string {
	for _, known := range languages {
		if known.Name != own {
			env = without(env, known.Toolchain.BuildVariables)
		}
	}
	return env
}

// Redirect points each variable that names a path in the checkout at the same path in a copy, so that
// tests do not write to the checkout through it. locate returns that path, or "" to leave one alone.
func Redirect(env []string, languages []language.Language, locate func(path string) string) []string {
	kept := slices.Concat(shellOwn, machineOwn)
	for _, known := range languages {
		kept = slices.Concat(kept, known.Toolchain.InstallVariables, known.Toolchain.CacheVariables, known.Toolchain.BuildVariables)
	}
	redirected := slices.Clone(env)
	for i, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		if !filepath.IsAbs(value) || strings.ContainsRune(value, os.PathListSeparator) || named(variable, kept) {
			continue
		}
		if path := locate(value); path != "" {
			redirected[i] = name + "=" + path
		}
	}
	return redirected
}
