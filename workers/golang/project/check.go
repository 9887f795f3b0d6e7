package project

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/types"
	"go/version"
	"io"
	"maps"
	"os"
	"os/exec"
	"path"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
	"golang.org/x/tools/go/gcexportdata"
)

// Dependency is a package of the standard library or of a third party. Its types come from the compiler's output.
type Dependency struct {
	ImportPath, Dir, Export          string
	Standard                         bool
	GoFiles, CgoFiles, Imports, Deps []string
}

func newInfo() *types.Info {
	return &types.Info{
		Types:        map[ast.Expr]types.TypeAndValue{},
		Defs:         map[*ast.Ident]types.Object{},
		Uses:         map[*ast.Ident]types.Object{},
		Implicits:    map[ast.Node]types.Object{},
		FileVersions: map[*ast.File]string{},
	}
}

func (p *Project) check(ctx context.Context) error {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0) + 1)
	group.Go(func() error { return p.listDependencies(ctx) })
	for _, pkg := range p.Checked {
		group.Go(func() error { return p.parsePackage(pkg) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for _, pkg := range p.Checked {
		for _, f := range pkg.Files {
			p.files[f.Path], p.byToken[f.token] = f, f
		}
		p.typesOf(pkg)
	}
	// Test files join their packages last, because the tests of two packages may import each other's.
	for _, pkg := range p.Suites {
		p.checkFiles(pkg.checker, pkg.types, pkg.named(pkg.TestGoFiles))
	}
	for _, pkg := range p.Suites {
		external := types.NewPackage(pkg.ImportPath+"_test", pkg.Name+"_test")
		p.checkFiles(p.newChecker(pkg, external), external, pkg.named(pkg.XTestGoFiles))
	}
	return nil
}

func (p *Project) listDependencies(ctx context.Context) error {
	for _, workspace := range p.workspaces {
		wanted := map[string]bool{}
		for _, pkg := range p.Checked {
			imports := pkg.Imports
			if slices.Contains(p.Suites, pkg) {
				imports = slices.Concat(imports, pkg.TestImports, pkg.XTestImports)
			}
			for _, path := range imports {
				if pkg.Workspace == workspace && workspace.packages[path] == nil && p.Dependencies[path] == nil && path != "C" {
					wanted[path] = true
				}
			}
		}
		if len(wanted) == 0 {
			continue
		}
		args := []string{"-export", "-deps", "-json=ImportPath,Dir,Export,Standard,GoFiles,CgoFiles,Imports,Deps", "--"}
		listed, err := list[Dependency](ctx, p.Tool, workspace, slices.AppendSeq(args, maps.Keys(wanted))...)
		if err != nil {
			return err
		}
		for _, dependency := range listed {
			p.Dependencies[dependency.ImportPath] = cmp.Or(p.Dependencies[dependency.ImportPath], dependency)
		}
	}
	return nil
}

// Fingerprint is a digest of the toolchain and of the packages from outside
// the repository. The build cache names a compiled package by its content.
func (p *Project) Fingerprint() string {
	sum := sha256.New()
	fmt.Fprintln(sum, p.Toolchain)
	for _, name := range slices.Sorted(maps.Keys(p.Dependencies)) {
		fmt.Fprintln(sum, name, path.Base(p.Dependencies[name].Export))
	}
	return hex.EncodeToString(sum.Sum(nil))
}

// Outside names the files that decide the Fingerprint, or none if a package comes from a folder that anyone may edit.
func (p *Project) Outside() []string {
	for _, dependency := range p.Dependencies {
		if !dependency.Standard && !within(dependency.Dir, p.Toolchain.Modules) && !within(dependency.Dir, p.Tool.Tree) {
			return nil
		}
	}
	command, _ := exec.LookPath("go")
	return []string{command, path.Join(p.Toolchain.Root, "VERSION"), p.Toolchain.Config}
}

func (p *Project) parsePackage(pkg *Package) error {
	names := slices.Concat(pkg.GoFiles, pkg.CgoFiles)
	sources := len(names)
	if slices.Contains(p.Suites, pkg) {
		names = slices.Concat(names, pkg.TestGoFiles, pkg.XTestGoFiles)
	}
	for i, name := range names {
		f := &File{Path: path.Join(pkg.Dir, name), Package: pkg, Test: i >= sources, Cgo: slices.Contains(pkg.CgoFiles, name)}
		wellFormed, err := p.parse(f)
		if err != nil {
			return err
		}
		pkg.HasTypeErrors = pkg.HasTypeErrors || !wellFormed
		pkg.Files = append(pkg.Files, f)
	}
	return nil
}

func (pkg *Package) named(names []string) []*File {
	return slices.DeleteFunc(slices.Clone(pkg.Files), func(f *File) bool { return !slices.Contains(names, path.Base(f.Path)) })
}

func (p *Project) typesOf(pkg *Package) *types.Package {
	if pkg.types == nil {
		pkg.types = types.NewPackage(pkg.ImportPath, pkg.Name)
		pkg.checker = p.newChecker(pkg, pkg.types)
		p.checkFiles(pkg.checker, pkg.types, pkg.named(slices.Concat(pkg.GoFiles, pkg.CgoFiles)))
	}
	return pkg.types
}

func (p *Project) newChecker(pkg *Package, into *types.Package) *types.Checker {
	config := p.config(pkg)
	config.Error = func(error) { pkg.HasTypeErrors = true }
	return types.NewChecker(config, p.Fset, into, p.Info)
}

func (p *Project) checkFiles(checker *types.Checker, into *types.Package, files []*File) {
	var syntax []*ast.File
	for _, f := range files {
		f.Types = into
		syntax = append(syntax, f.Syntax)
	}
	if len(syntax) > 0 {
		_ = checker.Files(syntax) // Its errors have marked the package as unsure.
	}
}

// Sizes gives the widths of int and its kin.
func (p *Project) Sizes() types.Sizes { return types.SizesFor("gc", p.Toolchain.Arch) }

func (p *Project) config(pkg *Package) *types.Config {
	return &types.Config{
		// The go command reads a go.mod without a go line as 1.16.
		GoVersion:   "go" + cmp.Or(pkg.Module.GoVersion, "1.16"),
		FakeImportC: true,
		Sizes:       p.Sizes(),
		Importer: importer(func(path string) (*types.Package, error) {
			if own := pkg.Workspace.packages[path]; own != nil {
				return p.typesOf(own), nil
			}
			return p.importDependency(path)
		}),
	}
}

type importer func(path string) (*types.Package, error)

func (i importer) Import(path string) (*types.Package, error) { return i(path) }

func (p *Project) importDependency(path string) (*types.Package, error) {
	if path == "unsafe" {
		return types.Unsafe, nil
	}
	if known := p.imported[path]; known != nil && known.Complete() {
		return known, nil
	}
	dependency := p.Dependencies[path]
	if dependency == nil || dependency.Export == "" {
		return nil, fmt.Errorf("%s was not compiled", path)
	}
	file, err := os.Open(dependency.Export)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var data io.Reader = file
	if version.Compare(p.Toolchain.release(), "go1.28") < 0 {
		//nolint:staticcheck // Toolchains before 1.28 wrap the export data in an archive.
		if data, err = gcexportdata.NewReader(file); err != nil {
			return nil, err
		}
	}
	return gcexportdata.Read(data, p.Fset, p.imported, path)
}

// TypeChecks reports whether a file's package, with its own tests, still type-checks when the file has another text.
// Where the type checker already complained, it cannot tell and says yes.
func (p *Project) TypeChecks(f *File, source []byte) bool {
	if f.Package.HasTypeErrors {
		return true
	}
	patched, err := parser.ParseFile(p.Fset, f.Path, source, parseMode)
	if err != nil {
		return false
	}
	files := []*ast.File{patched}
	for _, other := range f.Package.Files {
		if other != f && other.Types == f.Types {
			files = append(files, other.Syntax)
		}
	}
	_, err = p.config(f.Package).Check(f.Package.ImportPath, p.Fset, files, nil)
	_, refused := errors.AsType[types.Error](err)
	return !refused
}
