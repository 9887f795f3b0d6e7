package project

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"go/token"
	"go/types"
	"go/version"
	"io"
	"maps"
	"os"
	"path"
	"slices"

	"golang.org/x/tools/go/gcexportdata"
)

// Dependency is a package of the standard library or of a third party. Its types come from the compiler's output.
type Dependency struct {
	ImportPath, Dir, Export          string
	Standard                         bool
	GoFiles, CgoFiles, Imports, Deps []string
}

// Dependencies are by import path.
type Dependencies map[string]*Dependency

// add compiles the packages with these import paths, and all that they import.
func (d Dependencies) add(ctx context.Context, tool Tool, workspace *Workspace, paths []string) error {
	paths = slices.DeleteFunc(paths, func(path string) bool { return workspace.packages[path] != nil || d[path] != nil || path == "C" })
	if len(paths) == 0 {
		return nil
	}
	slices.Sort(paths)
	args := []string{"-export", "-deps", "-json=ImportPath,Dir,Export,Standard,GoFiles,CgoFiles,Imports,Deps", "--"}
	listed, err := list[Dependency](ctx, tool, workspace, append(args, slices.Compact(paths)...)...)
	for _, dependency := range listed {
		d[dependency.ImportPath] = cmp.Or(d[dependency.ImportPath], dependency)
	}
	return err
}

// Fingerprint is a digest of the toolchain and the dependencies. The build cache names a compiled package by its content.
func (d Dependencies) Fingerprint(toolchain Toolchain) string {
	sum := sha256.New()
	fmt.Fprintln(sum, toolchain)
	for _, name := range slices.Sorted(maps.Keys(d)) {
		fmt.Fprintln(sum, name, path.Base(d[name].Export))
	}
	return hex.EncodeToString(sum.Sum(nil))
}

// FoldersOutside returns the folders of third-party packages that are not in the tree, with the given
// ones, leaving out those that lie in another. The module cache counts, since people edit it to try a fix.
func (d Dependencies) FoldersOutside(tree string, more []string) []string {
	folders := map[string]bool{}
	for _, dir := range more {
		folders[dir] = true
	}
	for _, dependency := range d {
		if !dependency.Standard && dependency.Dir != "" && !within(dependency.Dir+"/", tree) {
			folders[dependency.Dir] = true
		}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(folders)), func(dir string) bool {
		for dir != path.Dir(dir) {
			if dir = path.Dir(dir); folders[dir] {
				return true
			}
		}
		return false
	})
}

// readTypes reads the types of a compiled package, adding them to those already imported.
func (d *Dependency) readTypes(toolchain Toolchain, positions *token.FileSet, imported map[string]*types.Package) (*types.Package, error) {
	file, err := os.Open(d.Export)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var data io.Reader = file
	if version.Compare(toolchain.release(), "go1.28") < 0 {
		//nolint:staticcheck // Toolchains before 1.28 wrap the export data in an archive.
		if data, err = gcexportdata.NewReader(file); err != nil {
			return nil, err
		}
	}
	return gcexportdata.Read(data, positions, imported, d.ImportPath)
}
