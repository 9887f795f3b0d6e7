package project

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
)

// Workspace is what one go command sees: the modules of a go.work, or one module that is in none. Paths are relative to the tree.
type Workspace struct {
	Dir string
	Env []string
	// Host is the module that the injected packages are added to.
	Host Module

	// modules are the main modules, and replaced those that they take from folders of the repository.
	modules, replaced []Module
	// changed says that a source file in scope lies in one of its main modules.
	changed   bool
	toolchain Toolchain
	packages  map[string]*Package
}

// Module is a module of the repository.
type Module struct {
	Path, Dir string
}

// findWorkspaces groups the modules whose go.mod files are given, and keeps the workspaces that can see one of the files.
func findWorkspaces(tree string, manifests, files []string) ([]*Workspace, error) {
	var workspaces []*Workspace
	var moduleDirs []string
	byWorkFile := map[string]*Workspace{}
	for _, manifest := range manifests {
		if path.Base(manifest) != "go.mod" {
			continue
		}
		dir := path.Dir(manifest)
		moduleDirs = append(moduleDirs, dir)
		module, replaced, err := readModule(tree, dir)
		if err != nil {
			if slices.ContainsFunc(files, func(file string) bool { return within(file, dir) }) {
				return nil, err
			}
			continue
		}
		workDir, work, err := workFileOf(tree, dir)
		if err != nil {
			return nil, err
		}
		workspace := byWorkFile[workDir]
		switch {
		case work == nil:
			workspace = &Workspace{Dir: dir, Host: module, Env: []string{"GOWORK=off"}}
			workspaces = append(workspaces, workspace)
		case workspace == nil:
			workspace = &Workspace{Dir: workDir, Host: module, replaced: localReplacements(workDir, work.Replace)}
			byWorkFile[workDir] = workspace
			workspaces = append(workspaces, workspace)
		}
		workspace.modules = append(workspace.modules, module)
		workspace.replaced = append(workspace.replaced, replaced...)
	}

	changed, changedSource := map[string]bool{}, map[string]bool{}
	for _, file := range files {
		dir := nearest(file, moduleDirs)
		changed[dir], changedSource[dir] = true, changedSource[dir] || !strings.HasSuffix(file, "_test.go")
	}
	for _, w := range workspaces {
		w.changed = slices.ContainsFunc(w.modules, func(m Module) bool { return changedSource[m.Dir] })
	}
	return slices.DeleteFunc(workspaces, func(w *Workspace) bool {
		return !slices.ContainsFunc(slices.Concat(w.modules, w.replaced), func(m Module) bool { return changed[m.Dir] })
	}), nil
}

// ModuleIn returns the module whose go.mod lies in a folder of the tree.
func ModuleIn(tree, dir string) (Module, error) {
	module, _, err := readModule(tree, dir)
	return module, err
}

func readModule(tree, dir string) (Module, []Module, error) {
	name := path.Join(dir, "go.mod")
	content, err := os.ReadFile(filepath.Join(tree, name))
	if err != nil {
		return Module{}, nil, err
	}
	file, err := modfile.Parse(name, content, nil)
	if err != nil {
		return Module{}, nil, err
	}
	if file.Module == nil {
		return Module{}, nil, errors.New(name + " names no module; add a module line")
	}
	return Module{Path: file.Module.Mod.Path, Dir: dir}, localReplacements(dir, file.Replace), nil
}

func localReplacements(dir string, replacements []*modfile.Replace) []Module {
	var local []Module
	for _, r := range replacements {
		if r.New.Version == "" && !path.IsAbs(r.New.Path) {
			local = append(local, Module{Path: r.Old.Path, Dir: path.Join(dir, r.New.Path)})
		}
	}
	return local
}

// workFileOf returns the nearest go.work above a module, if it uses that module.
func workFileOf(tree, module string) (string, *modfile.WorkFile, error) {
	if os.Getenv("GOWORK") == "off" {
		return "", nil, nil
	}
	for dir := module; ; dir = path.Dir(dir) {
		name := path.Join(dir, "go.work")
		content, err := os.ReadFile(filepath.Join(tree, name))
		if errors.Is(err, fs.ErrNotExist) {
			if dir == "." {
				return "", nil, nil
			}
			continue
		}
		if err != nil {
			return "", nil, err
		}
		work, err := modfile.ParseWork(name, content, nil)
		if err != nil || !slices.ContainsFunc(work.Use, func(u *modfile.Use) bool { return path.Join(dir, u.Path) == module }) {
			return "", nil, err
		}
		return dir, work, nil
	}
}

// listPackages lists the packages that ./... matches, and those of the same modules that these import besides.
func (w *Workspace) listPackages(ctx context.Context, tool Tool) ([]*Package, error) {
	var all []*Package
	known := map[string]bool{}
	for patterns := w.patterns(); len(patterns) > 0; {
		listed, err := list[Package](ctx, tool, w, append([]string{packageFields, "--"}, patterns...)...)
		if err != nil {
			return nil, err
		}
		for _, pkg := range listed {
			known[pkg.ImportPath], pkg.unlisted = true, len(all) > 0
		}
		all, patterns = append(all, listed...), nil
		for _, pkg := range listed {
			for _, imported := range slices.Concat(pkg.Imports, pkg.TestImports, pkg.XTestImports) {
				if !known[imported] && slices.ContainsFunc(w.modules, func(m Module) bool { return within(imported, m.Path) }) {
					known[imported], patterns = true, append(patterns, imported)
				}
			}
		}
	}
	return all, nil
}

// patterns match the workspace's packages that may lie in the repository.
func (w *Workspace) patterns() []string {
	var patterns []string
	for _, module := range w.modules {
		below, _ := filepath.Rel(w.Dir, module.Dir) // Both are relative to the tree.
		patterns = append(patterns, "./"+path.Join(below, "..."))
	}
	for _, module := range w.replaced {
		patterns = append(patterns, module.Path+"/...")
	}
	return patterns
}

func within(file, dir string) bool { return dir == "." || strings.HasPrefix(file, dir+"/") }

func nearest(file string, dirs []string) string {
	dir := path.Dir(file)
	for dir != "." && !slices.Contains(dirs, dir) {
		dir = path.Dir(dir)
	}
	return dir
}
