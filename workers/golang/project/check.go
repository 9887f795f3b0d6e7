package project

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/types"
	"path"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
)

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
	return p.unreadable
}

func (p *Project) listDependencies(ctx context.Context) error {
	for _, workspace := range p.workspaces {
		var imports []string
		for _, pkg := range p.Checked {
			if pkg.Workspace != workspace {
				continue
			}
			if imports = append(imports, pkg.Imports...); slices.Contains(p.Suites, pkg) {
				imports = append(append(imports, pkg.TestImports...), pkg.XTestImports...)
			}
		}
		if err := p.Dependencies.add(ctx, p.Tool, workspace, imports); err != nil {
			return err
		}
	}
	return nil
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
		_ = checker.Files(syntax) // Its errors have set HasTypeErrors.
	}
}

// Sizes gives the widths of int, uint and uintptr.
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
	imported, err := dependency.readTypes(p.Toolchain, p.Fset, p.imported)
	if err != nil && p.unreadable == nil {
		p.unreadable = fmt.Errorf("kalku cannot read the compiled package %s in %s: %w\n"+
			"If the build cache is damaged, run go clean -cache. If %s is newer than kalku, update kalku", path, dependency.Export, err, p.Toolchain.Version)
	}
	return imported, err
}

// TypeChecks reports whether a file's package, with its own tests, still type-checks when the file has another text.
// It returns true for a package that already had type errors.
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
