package reni

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kalku/action/internal/git"
)

// harmlessConfig matches the settings that a copy needs to read the repository. Remotes,
// includes and headers stay behind: they may hold credentials or lead back to the original.
const harmlessConfig = `^(core\.(repositoryformatversion|filemode|ignorecase|symlinks|precomposeunicode|autocrlf|eol)|extensions\.(objectformat|refstorage)|user\.(name|email))$`

// borrowRepository gives a copy a .git of its own that reads the original's objects, so
// tests can run git, and nothing they write reaches the original.
func borrowRepository(ctx context.Context, original, copied string) error {
	dirs, err := git.In(original).Text(ctx, "rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir")
	if err != nil {
		return nil //nolint:nilerr // A .git that git cannot read was no use to the tests either.
	}
	own, common, _ := strings.Cut(dirs, "\n")
	to := filepath.Join(copied, ".git")

	err = mirror{from: common, to: to, skip: func(path string, _ fs.DirEntry) bool {
		top, _, _ := strings.Cut(path, string(filepath.Separator))
		return !slices.Contains([]string{"refs", "packed-refs", "reftable", "shallow", "info"}, top)
	}}.run(ctx)
	shared, _ := filepath.Glob(filepath.Join(own, "sharedindex.*"))
	for _, file := range append(shared, filepath.Join(own, "HEAD"), filepath.Join(own, "index")) {
		err = errors.Join(err, mirror{from: file, to: filepath.Join(to, filepath.Base(file))}.run(ctx))
	}
	return errors.Join(err,
		os.MkdirAll(filepath.Join(to, "objects", "info"), 0o755),
		os.WriteFile(filepath.Join(to, "objects", "info", "alternates"), []byte(filepath.Join(common, "objects")+"\n"), 0o644),
		os.WriteFile(filepath.Join(to, "config"), copyOfConfig(ctx, original), 0o644),
	)
}

func copyOfConfig(ctx context.Context, original string) []byte {
	// git fails when no key matches, and the copy then needs none.
	settings, _ := git.In(original).Text(ctx, "config", "--local", "-z", "--get-regexp", harmlessConfig)
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	var config []byte
	for setting := range strings.SplitSeq(settings, "\x00") {
		if name, value, ok := strings.Cut(setting, "\n"); ok {
			section, key, _ := strings.Cut(name, ".")
			config = fmt.Appendf(config, "[%s]\n\t%s = \"%s\"\n", section, key, quote.Replace(value))
		}
	}
	return config
}
