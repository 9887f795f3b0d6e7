package project

import (
	"context"
	"errors"
	"go/token"
	"go/types"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// Project is the part of a repository that some changed files concern.
type Project struct {
	Tool      Tool
	Toolchain Toolchain
	Fset      *token.FileSet
	Info      *types.Info
	// Checked are the packages that have syntax and types.
	Checked []*Package
	// Suites are the packages whose tests can depend on the changed files.
	Suites []*Package
	// Dependencies are the imported packages that are not the repository's own.
	Dependencies Dependencies
	// Unusable says why the go command refuses some modules that use the changed ones. Their tests are left out.
	Unusable []*Failure

	workspaces []*Workspace
	packages   map[string]*Package
	files      map[string]*File
	byToken    map[*token.File]*File
	imported   map[string]*types.Package
	// unreadable is the first failure to read a dependency's types. Without them sites would be missed.
	unreadable error
}

// Package is a package of the repository, as go list gives it. Dir is relative to the tree.
type Package struct {
	ImportPath, Name, Dir                                string
	GoFiles, CgoFiles, SFiles, TestGoFiles, XTestGoFiles []string
	Imports, TestImports, XTestImports                   []string
	EmbedPatterns, TestEmbedPatterns, XTestEmbedPatterns []string
	Module                                               *struct {
		Main      bool
		GoVersion string
	}
	Error *struct{ Err string }

	Workspace *Workspace `json:"-"`
	// Files includes the test files if the package is one of Project.Suites.
	Files []*File `json:"-"`
	// HasTypeErrors says that the type checker complained, so its types may have gaps.
	HasTypeErrors bool `json:"-"`
	// Uses holds the repository's packages that its tests are built from, itself included.
	Uses map[*Package]bool `json:"-"`

	// mayBuild says that its tests may build a program of the repository, and so depend on code they do not import.
	mayBuild bool
	// unlisted marks a package that ./... passes over, such as one in a folder named _x. Its own tests do not run.
	unlisted bool
	types    *types.Package
	checker  *types.Checker
}

const packageFields = "-json=ImportPath,Name,Dir,GoFiles,CgoFiles,SFiles,TestGoFiles,XTestGoFiles,Imports,TestImports," +
	"XTestImports,EmbedPatterns,TestEmbedPatterns,XTestEmbedPatterns,Module,Error"

// untidy matches the go command's refusal to work in a module whose go.mod, go.sum or vendor folder is out of date.
var untidy = regexp.MustCompile(`updates to go\.(mod|sum) needed|missing go\.sum entry|inconsistent vendoring`)

// Load lists the packages, fetches what they need, and type-checks those that the files concern.
func Load(ctx context.Context, tool Tool, manifests, files []string) (*Project, error) {
	workspaces, err := findWorkspaces(tool.Tree, manifests, files)
	if err != nil {
		return nil, err
	}
	var unusable []*Failure
	for {
		p, err := load(ctx, tool, workspaces, files)
		if err == nil {
			p.Unusable = unusable
			return p, nil
		}
		// A module that only uses the changed one, as a folder of examples does, is often stale. Its tests cannot run under go test either.
		refusal, refused := errors.AsType[*Failure](err)
		i := slices.IndexFunc(workspaces, func(w *Workspace) bool { return refused && w.Dir == refusal.Dir && !w.changed })
		if i < 0 || !untidy.MatchString(refusal.Output) {
			return nil, err
		}
		workspaces, unusable = slices.Delete(workspaces, i, i+1), append(unusable, refusal)
	}
}

func load(ctx context.Context, tool Tool, workspaces []*Workspace, files []string) (*Project, error) {
	p := &Project{
		Tool: tool, Fset: token.NewFileSet(), Info: newInfo(), Dependencies: Dependencies{},
		workspaces: workspaces, packages: map[string]*Package{}, files: map[string]*File{},
		byToken: map[*token.File]*File{}, imported: map[string]*types.Package{},
	}
	if err := p.listPackages(ctx); err != nil {
		return nil, err
	}
	changed := map[*Package]bool{}
	for _, file := range files {
		if pkg := p.packages[path.Dir(file)]; pkg != nil && !strings.HasSuffix(file, "_test.go") {
			changed[pkg] = true
		}
	}
	p.choose(changed)
	if err := p.check(ctx); err != nil {
		return nil, err
	}
	for _, pkg := range p.Checked {
		if changed[pkg] && (pkg.HasTypeErrors || pkg.Error != nil) {
			// The type checker may be wrong, as with cgo. The compiler decides, and its message is the familiar one.
			if _, err := tool.Run(ctx, pkg.Workspace, "build", "-o", os.DevNull, pkg.ImportPath); err != nil {
				return nil, errors.Join(ErrBroken, err)
			}
		}
	}
	return p, nil
}

// ErrBroken introduces a compiler's complaint about the code as the user wrote it.
var ErrBroken = errors.New("the project does not build; fix that first, or give it what it needs with go.tags, go.build_flags or run.setup in .kalku.toml")

func (p *Project) listPackages(ctx context.Context) error {
	listings := make([][]*Package, len(p.workspaces))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for i, workspace := range p.workspaces {
		group.Go(func() (err error) {
			listings[i], err = workspace.listPackages(ctx, p.Tool)
			return err
		})
		group.Go(func() (err error) {
			workspace.toolchain, err = p.Tool.Toolchain(ctx, workspace)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for i, workspace := range p.workspaces {
		p.Toolchain = workspace.toolchain
		workspace.packages = map[string]*Package{}
		for _, pkg := range listings[i] {
			p.add(workspace, pkg)
		}
	}
	return nil
}

// add keeps one Package for each folder. If several workspaces list it, the one where its tests run wins.
func (p *Project) add(workspace *Workspace, pkg *Package) {
	dir, err := filepath.Rel(p.Tool.Tree, pkg.Dir)
	if err != nil || !filepath.IsLocal(dir) || pkg.Module == nil || within(dir, path.Join(workspace.Dir, "vendor")) {
		return
	}
	pkg.Dir, pkg.Workspace = dir, workspace
	known := p.packages[dir]
	switch {
	case known == nil:
		known = pkg
		p.packages[dir] = pkg
	case pkg.Module.Main:
		*known = *pkg
	}
	workspace.packages[pkg.ImportPath] = known
}

// choose fills Suites and Checked. A package is checked if it imports a changed one, or is imported by a package that does.
func (p *Project) choose(changed map[*Package]bool) {
	needed := map[*Package]bool{}
	all := slices.SortedFunc(maps.Values(p.packages), func(a, b *Package) int { return strings.Compare(a.Dir, b.Dir) })
	inProgram := false
	for _, pkg := range all {
		if uses := pkg.closure(pkg.Imports); overlap(uses, changed) {
			maps.Copy(needed, uses)
			inProgram = inProgram || pkg.Name == "main"
		}
	}
	for _, pkg := range all {
		if !pkg.Module.Main || pkg.unlisted || len(pkg.TestGoFiles)+len(pkg.XTestGoFiles) == 0 {
			continue
		}
		pkg.Uses = pkg.closure(slices.Concat(pkg.Imports, pkg.TestImports, pkg.XTestImports))
		pkg.mayBuild = inProgram && p.testsMayBuild(pkg)
		if pkg.DependsOn(changed) {
			p.Suites = append(p.Suites, pkg)
			maps.Copy(needed, pkg.Uses)
		}
	}
	for _, pkg := range all {
		if needed[pkg] {
			p.Checked = append(p.Checked, pkg)
		}
	}
}

// DependsOn reports whether a suite's tests can depend on one of the packages.
func (pkg *Package) DependsOn(packages map[*Package]bool) bool {
	return pkg.mayBuild || overlap(pkg.Uses, packages)
}

func (pkg *Package) closure(imports []string) map[*Package]bool {
	seen := map[*Package]bool{pkg: true}
	var visit func([]string)
	visit = func(imports []string) {
		for _, path := range imports {
			if next := pkg.Workspace.packages[path]; next != nil && !seen[next] {
				seen[next] = true
				visit(next.Imports)
			}
		}
	}
	visit(imports)
	return seen
}

// Programs returns the names under which go install would store the repository's main packages.
func (p *Project) Programs() (names []string) {
	for _, pkg := range p.packages {
		if pkg.Name == "main" {
			names = append(names, ProgramName(pkg.ImportPath))
		}
	}
	return names
}

var majorVersion = regexp.MustCompile(`^v([2-9]|[1-9]\d+)$`)

// ProgramName is the name that the go command gives to what it links from a package.
func ProgramName(importPath string) string {
	name := path.Base(importPath)
	if majorVersion.MatchString(name) && name != importPath {
		return path.Base(path.Dir(importPath))
	}
	return name
}

// buildCommand matches a string that names the go command, or a tool or script that may call it.
var buildCommand = regexp.MustCompile(`"(go|make|sh|bash|[^"\s]+\.sh)"|\bgo (build|install|run)\b`)

func (p *Project) testsMayBuild(pkg *Package) bool {
	namesBuildCommand := func(owner *Package, imports, files []string) bool {
		return slices.Contains(imports, "os/exec") && slices.ContainsFunc(files, func(name string) bool {
			source, err := os.ReadFile(filepath.Join(p.Tool.Tree, owner.Dir, name))
			return err == nil && buildCommand.Match(source)
		})
	}
	imports := slices.Concat(pkg.TestImports, pkg.XTestImports)
	return namesBuildCommand(pkg, imports, slices.Concat(pkg.TestGoFiles, pkg.XTestGoFiles)) ||
		slices.ContainsFunc(imports, func(path string) bool {
			helper := pkg.Workspace.packages[path]
			return helper != nil && helper != pkg && namesBuildCommand(helper, helper.Imports, helper.GoFiles)
		})
}

func overlap(a, b map[*Package]bool) bool {
	for pkg := range b {
		if a[pkg] {
			return true
		}
	}
	return false
}
