package golang

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kalku/action/internal/language"
	"github.com/kalku/action/workers/golang/project"
)

// doctor names the toolchain, and the modules, which are all one project.
func doctor(ctx context.Context, launch language.Launch) []language.Check {
	toolchain, err := project.Tool{Tree: launch.Origin}.Toolchain(ctx, &project.Workspace{Dir: launch.Project})
	check := language.Check{Name: "go", Found: describe(toolchain)}
	if err != nil {
		check.Found, check.Fix = "", explain(err).Error()
	}
	checks := []language.Check{check}
	for _, dir := range moduleFolders(filepath.Join(launch.Origin, launch.Project)) {
		check := language.Check{Name: "module"}
		if module, err := project.ModuleIn(launch.Origin, path.Join(launch.Project, dir)); err != nil {
			check.Fix = err.Error()
		} else {
			check.Found = module.Path + " in " + module.Dir
		}
		checks = append(checks, check)
	}
	return checks
}

func moduleFolders(root string) (dirs []string) {
	// A folder that cannot be read is passed over, so the walk has no error.
	_ = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, _ error) error {
		switch base := path.Base(name); {
		case base == "go.mod":
			dirs = append(dirs, path.Dir(name))
		case name != "." && entry.IsDir() && (strings.HasPrefix(base, ".") || slices.Contains([]string{"testdata", "vendor", "node_modules"}, base)):
			return fs.SkipDir
		}
		return nil
	})
	slices.Sort(dirs)
	return dirs
}
